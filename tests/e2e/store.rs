//! Exactly one record a run, whatever happens to us or to the store.

use std::collections::HashSet;
use std::os::unix::fs::{FileExt, PermissionsExt};
use std::time::Duration;

use nix::libc::SIGKILL;
use rusqlite::Connection;
use warden::sys::{ProcessTable, send_signal};

use crate::support::*;

pub fn restore(sandbox: &Sandbox, fixture: &str) {
    std::fs::create_dir_all(sandbox.state()).unwrap();
    let state = format!("{ROOT}/tests/fixtures/{fixture}/state/.");
    sandbox
        .spawn(
            sandbox
                .program("cp")
                .args(["-R", &state])
                .arg(sandbox.state()),
        )
        .finish()
        .exits(0);
}

fn damage(path: &std::path::Path, offset: u64) {
    std::fs::File::options()
        .write(true)
        .open(path)
        .unwrap()
        .write_all_at(&[1; 8], offset)
        .unwrap();
}

#[test]
fn fifty_writers_share_a_new_store() {
    let sandbox = Sandbox::new();
    sandbox
        .sh("for i in $(seq 50); do \"$PR\" timeout 30 true & done; wait")
        .exits(0);
    assert_eq!(sandbox.reasons(), ["ok"; 50]);
    assert_eq!(
        sandbox.state().metadata().unwrap().permissions().mode() & 0o777,
        0o700
    );
}

#[test]
fn a_locked_database_delays_little_and_loses_nothing() {
    let sandbox = Sandbox::new();
    sandbox.run("run -- true").exits(0);
    let other = Connection::open(sandbox.state().join("history.db")).unwrap();
    other.execute_batch("BEGIN EXCLUSIVE").unwrap();
    sandbox
        .run("run -- false")
        .exits(2)
        .says("FAILING")
        .says("warning")
        .bounded_by(0);
    drop(other);
    assert_eq!(sandbox.reasons(), ["ok", "exit-code"]);
}

#[test]
fn a_damaged_or_newer_store_stops_nothing_and_is_left_alone() {
    let sandbox = Sandbox::new();
    sandbox.run("run -- true").exits(0);
    let path = sandbox.state().join("history.db");
    Connection::open(&path)
        .unwrap()
        .execute_batch("PRAGMA user_version = 99")
        .unwrap();
    for (content, complaint) in [
        (std::fs::read(&path).unwrap(), "newer"),
        (b"not a database".repeat(999), "damaged"),
    ] {
        std::fs::write(&path, &content).unwrap();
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
        assert_eq!(std::fs::read(&path).unwrap(), content);
    }
    std::fs::remove_file(path).unwrap();
    assert_eq!(sandbox.reasons(), ["exit-code"; 4]);
}

#[test]
fn a_read_only_or_full_store_stops_nothing() {
    let sandbox = Sandbox::unprivileged();
    sandbox
        .sh("\"$PR\" run -- true; chmod -R a-w .local")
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
    sandbox
        .sh("chmod -R u+w .local; ulimit -f 0; \"$PR\" run -- false")
        .exits(2)
        .says("FAILING")
        .says("warning");
}

#[test]
fn damage_to_the_log_loses_no_run() {
    for has_reader in [false, true] {
        let sandbox = Sandbox::new();
        sandbox.run("run -- true").exits(0);
        // A reader keeps the log from being moved into the file. Killed, it cannot move it on closing either.
        let reads = "import sqlite3, time
database = sqlite3.connect('.local/state/probe-runner/history.db')
database.executescript('BEGIN; SELECT * FROM record;')
open('reading', 'w')
time.sleep(60)";
        let reader =
            has_reader.then(|| sandbox.spawn(sandbox.program("python3").args(["-c", reads])));
        wait_until("the reader", || {
            !has_reader || sandbox.path("reading").exists()
        });
        sandbox
            .sh("for i in 1 2 3 4 5 6 7; do \"$PR\" run -- true; done")
            .exits(0);
        drop(reader);
        damage(&sandbox.state().join("history.db-wal"), 100);
        assert_eq!(sandbox.reasons(), ["ok"; 8]);
    }
}

#[test]
fn damage_to_a_released_stores_log_or_to_a_journal_is_reported_and_the_file_kept() {
    for (file, kept) in [
        ("history.db-wal", "history.db-wal.*"),
        ("journal/1mbat7s9znvx5hk7v4.jsonl", "journal/*.damaged"),
    ] {
        let sandbox = Sandbox::new();
        restore(&sandbox, "format-1");
        damage(&sandbox.state().join(file), 100);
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
    let sandbox = Sandbox::new();
    sandbox.run("run -- true").exits(0);
    let running = sandbox.start(
        "timeout --name job 30 sh -c 'touch ready; until [ -e go ]; do sleep 0.02; done; exit 3'",
    );
    sandbox.await_file("ready");
    wait_until("the folder to go", || {
        std::fs::remove_dir_all(sandbox.state()).is_ok()
    });
    sandbox.write("go", "");
    running.finish().exits(3);
    assert_eq!(sandbox.reasons(), ["exit-code"]);
}

#[test]
fn a_run_whose_log_is_deleted_is_still_recorded() {
    let sandbox = Sandbox::new();
    sandbox.run("run -- true").exits(0);
    let running = sandbox
        .start("timeout 30 sh -c 'touch ready; until [ -e go ]; do sleep 0.02; done; exit 3'");
    sandbox.await_file("ready");
    sandbox.sh(
        "\"$PR\" status; rm .local/state/probe-runner/history.db-*; \"$PR\" run -- true; touch go",
    );
    running.finish().exits(3);
    assert_eq!(sandbox.reasons(), ["ok", "exit-code", "ok"]);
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

#[test]
fn the_spending_ceiling_holds_while_the_database_is_locked() {
    for separator in [";", "&"] {
        let server = serve(simulator::by_model);
        let probes: String = (1..=5)
            .map(|number| format!("probes.p{number}.kind = 'llm'\n"))
            .collect();
        let sandbox = Sandbox::with_config(&format!(
            "{probes}providers.p = {{ base_url = '{}', model = 'm', tokens_per_day = '50k' }}",
            server.base_url()
        ));
        sandbox.run("run -- true").exits(0);
        let other = Connection::open(sandbox.state().join("history.db")).unwrap();
        other.execute_batch("BEGIN EXCLUSIVE").unwrap();
        sandbox.sh(&format!(
            "for i in 1 2 3 4 5; do \"$PR\" run p$i {separator} done; wait"
        ));
        assert_eq!(server.requests().len(), 2);
    }
}

#[test]
fn a_probe_that_is_still_running_is_an_overlap() {
    let sandbox = Sandbox::with_config(
        "probes.p = { kind = 'command', cwd = '~', command = 'touch ready; until [ -e go ]; do sleep 0.02; done' }",
    );
    let first = sandbox.start("run p");
    sandbox.await_file("ready");
    assert!(sandbox.expect("run p", "overlap")["process"].is_null());
    sandbox.write("go", "");
    first.finish().exits(0);
    sandbox.run("status").exits(0);
}

#[test]
fn a_fast_result_is_stored_while_a_slow_probe_still_runs() {
    let sandbox = Sandbox::with_config(
        "probes.fast = { kind = 'command', command = 'true' }\nprobes.slow = { kind = 'command', command = 'sleep 60' }",
    );
    let running = sandbox.start("run --all");
    wait_until("the fast record", || sandbox.reasons() == ["ok"]);
    running.signal(SIGKILL);
    running.finish();
    assert_eq!(sandbox.reasons().len(), 2);
}

#[test]
fn every_released_format_opens_whole() {
    for fixture in std::fs::read_dir(format!("{ROOT}/tests/fixtures"))
        .unwrap()
        .map(|entry| entry.unwrap().path())
    {
        let sandbox =
            Sandbox::with_config(&std::fs::read_to_string(fixture.join("config.toml")).unwrap());
        restore(&sandbox, fixture.file_name().unwrap().to_str().unwrap());
        for (line, file) in [
            ("history --limit 0", "history.jsonl"),
            ("breaker log", "breaker-log.jsonl"),
        ] {
            let expected: Vec<serde_json::Value> = std::fs::read_to_string(fixture.join(file))
                .unwrap()
                .lines()
                .map(|line| line.parse().unwrap())
                .collect();
            assert_eq!(
                sandbox
                    .run(&format!("{line} --format json"))
                    .exits(0)
                    .json_lines(),
                expected
            );
        }
        sandbox.run("run -- true").exits(0).never_says("warning");
    }
}

/// Mixed runs from several callers, with every role killed at random. `SOAK_RUNS` sets how many.
#[test]
fn soak() {
    const CALLERS: u64 = 4;
    let runs: u64 = std::env::var("SOAK_RUNS").map_or(200, |runs| runs.parse().unwrap());
    let (sandbox, server) = (Sandbox::new(), serve(simulator::by_model));
    let caller = |seed| {
        let mut rng = fastrand::Rng::with_seed(seed);
        for index in 0..runs / CALLERS {
            let name = format!("r{seed}-{index}");
            let act = format!(
                "sh -c 'echo {name} >> started; {}'",
                ["true", "exit 3", "sleep 0.02", "sleep 9", "sleep 9 &"][rng.usize(..5)]
            );
            let running = sandbox.start(&match rng.u8(..5) {
                0 | 1 => format!("timeout --name {name} -k 0.1 0.1 {act}"),
                2 | 3 => format!("run --name {name} --timeout 100ms -- {act}"),
                _ => format!(
                    "run --name {name} --url http://127.0.0.1:{}/health",
                    server.port()
                ),
            });
            if rng.bool() {
                // The pause picks the instant of the kill; nothing depends on its length.
                std::thread::sleep(Duration::from_micros(rng.u64(..30_000)));
                let mut victim = warden::sys::Pid::from_raw(running.pid());
                (0..rng.u8(..3)).for_each(|_| {
                    victim = warden::sys::Kernel.children(victim).pop().unwrap_or(victim)
                });
                send_signal(victim.as_raw(), SIGKILL);
            }
            running.finish();
        }
    };
    std::thread::scope(|scope| (0..CALLERS).for_each(|seed| _ = scope.spawn(move || caller(seed))));
    wait_for(PROMISED_SLACK, "the last process", || sandbox.is_deserted());

    let history = sandbox.history();
    let recorded: HashSet<_> = history
        .iter()
        .map(|record| text(&record["probe"]))
        .collect();
    assert_eq!(recorded.len(), history.len(), "a run has two records");
    assert!(
        sandbox
            .read("started")
            .lines()
            .all(|name| recorded.contains(name)),
        "a run that started has no record"
    );
    let database = Connection::open(sandbox.state().join("history.db")).unwrap();
    assert_eq!(
        database
            .query_row("PRAGMA integrity_check", [], |row| row.get::<_, String>(0))
            .unwrap(),
        "ok"
    );
    let files = sandbox
        .sh("cd .local/state/probe-runner; find . -type f | sort")
        .stdout;
    assert_eq!(
        files,
        "./history.db\n./history.db-shm\n./history.db-wal\n./locks\n"
    );
    println!(
        "{runs} runs, {} recorded, {} lost",
        history.len(),
        history
            .iter()
            .filter(|record| record["reason"] == "lost")
            .count()
    );
}
