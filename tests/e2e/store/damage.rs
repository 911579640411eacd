//! A store that is damaged, missing or closed to us stops no run, and loses as little as it can.

use std::fs::{self, File};
use std::os::unix::fs::FileExt;

use crate::support::{Sandbox, name_case, wait_until};

/// A reader keeps the log from being moved into the file. If it is killed, it cannot move the log
/// on closing either.
const LINGERING_READER: &str = "\
import sqlite3, time
database = sqlite3.connect('.local/state/probe-runner/history.db')
database.executescript('BEGIN; SELECT * FROM record;')
open('reading', 'w')
time.sleep(60)";

const FAILS_AFTER_GO: &str = "sh -c 'touch ready; until [ -e go ]; do sleep 0.02; done; exit 3'";

fn with_one_record() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.run("run -- true").exits(0);
    sandbox
}

/// Overwrites a few bytes near the start of a file in the state folder.
fn damage(sandbox: &Sandbox, name: &str) {
    let path = sandbox.state().join(name);
    let file = File::options().write(true).open(path).unwrap();
    file.write_all_at(&[1; 8], 100).unwrap();
}

/// Checks that runs go on and complain, that the database is left alone, and that their records
/// appear once it has been removed.
#[track_caller]
fn assert_runs_go_on(sandbox: &Sandbox, complaint: &str) {
    let path = sandbox.state().join("history.db");
    let before = fs::read(&path).unwrap();
    sandbox
        .run("timeout --name job 5 sh -c 'exit 7'")
        .exits(7)
        .says(complaint);
    sandbox
        .run("run -- false")
        .exits(2)
        .says("FAILING")
        .says(complaint);
    sandbox.run("history").exits(3).says(complaint);
    assert_eq!(fs::read(&path).unwrap(), before);

    fs::remove_file(path).unwrap();
    assert_eq!(sandbox.reasons(), ["exit-code"; 2]);
}

fn with_a_newer_store() -> Sandbox {
    let sandbox = with_one_record();
    let newer = "PRAGMA user_version = 99";
    sandbox.database().execute_batch(newer).unwrap();
    sandbox
}

#[test]
fn a_newer_store_stops_nothing_and_is_left_alone() {
    assert_runs_go_on(&with_a_newer_store(), "newer");
}

#[test]
fn a_damaged_store_stops_nothing_and_is_left_alone() {
    let sandbox = with_one_record();
    // The last connection to close empties the log, which would otherwise stand in for the file.
    sandbox.query_text("PRAGMA integrity_check");
    let garbage = b"not a database".repeat(999);
    fs::write(sandbox.state().join("history.db"), garbage).unwrap();
    assert_runs_go_on(&sandbox, "damaged");
}

#[test]
fn a_read_only_store_stops_nothing() {
    let sandbox = Sandbox::unprivileged();
    sandbox
        .sh(r#""$PR" run -- true; chmod -R a-w .local"#)
        .exits(0);
    sandbox
        .run("timeout --name job 5 echo ran")
        .exits(0)
        .says("ran")
        .says("warning");
    sandbox
        .run("run -- false")
        .exits(2)
        .says("FAILING")
        .says("warning");
    assert_eq!(sandbox.reasons(), ["ok"]);
    sandbox.sh("chmod -R u+w .local").exits(0);
}

#[test]
fn a_full_store_stops_nothing() {
    let sandbox = Sandbox::unprivileged();
    sandbox.run("run -- true").exits(0);
    sandbox
        .sh(r#"ulimit -f 0; "$PR" run -- false"#)
        .exits(2)
        .says("FAILING")
        .says("warning");
}

#[test]
fn a_run_that_cannot_be_recorded_says_that_it_is_lost() {
    let sandbox = Sandbox::unprivileged();
    sandbox
        .sh("mkdir -p .local/state/probe-runner; chmod 0 .local/state/probe-runner")
        .exits(0);
    sandbox
        .run("timeout --name job 5 true")
        .exits(0)
        .says("this run is not recorded");
    sandbox.sh("chmod 700 .local/state/probe-runner").exits(0);
}

fn run_seven_times(sandbox: &Sandbox) {
    sandbox
        .sh(r#"for i in 1 2 3 4 5 6 7; do "$PR" run -- true; done"#)
        .exits(0);
}

#[test]
fn damage_to_the_log_loses_no_run() {
    let sandbox = with_one_record();
    run_seven_times(&sandbox);
    damage(&sandbox, "history.db-wal");
    assert_eq!(sandbox.reasons(), ["ok"; 8]);
}

#[test]
fn damage_to_a_log_that_a_reader_held_loses_no_run() {
    let sandbox = with_one_record();
    let reader = sandbox.spawn(sandbox.program("python3").args(["-c", LINGERING_READER]));
    sandbox.await_file("reading");
    run_seven_times(&sandbox);
    drop(reader);
    damage(&sandbox, "history.db-wal");
    assert_eq!(sandbox.reasons(), ["ok"; 8]);
}

#[test]
fn damage_to_a_released_stores_log_or_to_a_journal_is_reported_once_and_the_file_kept() {
    for (file, kept) in [
        ("history.db-wal", "history.db-wal.*"),
        ("journal/1mbat7s9znvx5hk7v4.jsonl", "journal/*.damaged"),
    ] {
        name_case(file);
        let sandbox = Sandbox::new();
        sandbox.restore("format-1");
        damage(&sandbox, file);
        sandbox
            .run("history")
            .exits(0)
            .says("damaged")
            .says("kept as");
        sandbox.run("history").exits(0).never_says("damaged");
        sandbox
            .sh(&format!("test -s .local/state/probe-runner/{kept}"))
            .exits(0);
    }
}

#[test]
fn a_run_whose_state_folder_is_deleted_is_still_recorded() {
    let sandbox = with_one_record();
    let running = sandbox.start(&format!("timeout --name job 30 {FAILS_AFTER_GO}"));
    sandbox.await_file("ready");
    wait_until("the folder to go", || {
        fs::remove_dir_all(sandbox.state()).is_ok()
    });
    sandbox.write("go", "");
    running.finish().exits(3);
    assert_eq!(sandbox.reasons(), ["exit-code"]);
}

#[test]
fn a_run_whose_log_is_deleted_is_still_recorded() {
    let sandbox = with_one_record();
    let running = sandbox.start(&format!("timeout 30 {FAILS_AFTER_GO}"));
    sandbox.await_file("ready");
    sandbox.run("status");
    sandbox.sh("rm .local/state/probe-runner/history.db-*");
    sandbox.run("run -- true");
    sandbox.write("go", "");
    running.finish().exits(3);
    assert_eq!(sandbox.reasons(), ["ok", "exit-code", "ok"]);
}
