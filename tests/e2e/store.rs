//! Exactly one record a run, whatever happens to us or to the store.

use std::collections::HashSet;
use std::os::unix::fs::PermissionsExt;
use std::time::Duration;

use nix::libc::SIGKILL;
use probes::sys::{ProcessTable, send_signal};
use rusqlite::Connection;

use crate::support::*;

#[test]
fn fifty_writers_share_a_new_store() {
    let sandbox = Sandbox::new();
    sandbox.sh("for i in $(seq 50); do \"$PR\" timeout 30 true & done; wait").exits(0);
    assert_eq!(sandbox.reasons(), ["ok"; 50]);
    assert_eq!(sandbox.state().metadata().unwrap().permissions().mode() & 0o777, 0o700);
}

#[test]
fn a_locked_database_delays_little_and_loses_nothing() {
    let sandbox = Sandbox::new();
    sandbox.run("run -- true").exits(0);
    let other = Connection::open(sandbox.state().join("history.db")).unwrap();
    other.execute_batch("BEGIN EXCLUSIVE").unwrap();
    sandbox.run("run -- false").exits(2).says("FAILING").says("warning").bounded_by(0);
    drop(other);
    assert_eq!(sandbox.reasons(), ["ok", "exit-code"]);
}

#[test]
fn a_damaged_or_newer_store_stops_nothing_and_is_left_alone() {
    let sandbox = Sandbox::new();
    sandbox.run("run -- true").exits(0);
    let path = sandbox.state().join("history.db");
    Connection::open(&path).unwrap().execute_batch("PRAGMA user_version = 99").unwrap();
    for (content, complaint) in [(std::fs::read(&path).unwrap(), "newer"), (b"not a database".repeat(999), "damaged")] {
        std::fs::write(&path, &content).unwrap();
        sandbox.run("timeout --name job 5 sh -c 'exit 7'").exits(7).says(complaint);
        sandbox.run("run -- false").exits(2).says("FAILING").says(complaint);
        sandbox.run("history").exits(3).says(complaint);
        assert_eq!(std::fs::read(&path).unwrap(), content);
    }
    std::fs::remove_file(path).unwrap();
    assert_eq!(sandbox.reasons(), ["exit-code"; 4]);
}

#[test]
fn a_read_only_or_full_store_stops_nothing() {
    let sandbox = Sandbox::unprivileged();
    sandbox.sh("\"$PR\" run -- true; chmod -R a-w .local").exits(0);
    sandbox.run("timeout --name job 5 echo ran").exits(0).says("ran").says("warning");
    sandbox.run("run -- false").exits(2).says("FAILING").says("warning");
    assert_eq!(sandbox.reasons(), ["ok"]);
    sandbox.sh("chmod -R u+w .local; ulimit -f 0; \"$PR\" run -- false").exits(2).says("FAILING").says("warning");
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
    for fixture in std::fs::read_dir(format!("{ROOT}/tests/fixtures")).unwrap().map(|entry| entry.unwrap().path()) {
        let sandbox = Sandbox::with_config(&std::fs::read_to_string(fixture.join("config.toml")).unwrap());
        std::fs::create_dir_all(sandbox.state()).unwrap();
        assert!(
            sandbox
                .program("cp")
                .arg("-R")
                .arg(fixture.join("state/."))
                .arg(sandbox.state())
                .status()
                .unwrap()
                .success()
        );
        for (line, file) in [("history --limit 0", "history.jsonl"), ("breaker log", "breaker-log.jsonl")] {
            let expected: Vec<serde_json::Value> = std::fs::read_to_string(fixture.join(file))
                .unwrap()
                .lines()
                .map(|line| line.parse().unwrap())
                .collect();
            assert_eq!(sandbox.run(&format!("{line} --format json")).exits(0).json_lines(), expected);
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
                _ => format!("run --name {name} --url http://127.0.0.1:{}/health", server.port()),
            });
            if rng.bool() {
                // The pause picks the instant of the kill; nothing depends on its length.
                std::thread::sleep(Duration::from_micros(rng.u64(..30_000)));
                let mut victim = probes::sys::Pid::from_raw(running.pid());
                (0..rng.u8(..3)).for_each(|_| victim = probes::sys::Kernel.children(victim).pop().unwrap_or(victim));
                send_signal(victim.as_raw(), SIGKILL);
            }
            running.finish();
        }
    };
    std::thread::scope(|scope| (0..CALLERS).for_each(|seed| _ = scope.spawn(move || caller(seed))));
    wait_for(PROMISED_SLACK, "the last process", || sandbox.is_deserted());

    let history = sandbox.history();
    let recorded: HashSet<_> = history.iter().map(|record| text(&record["probe"])).collect();
    assert_eq!(recorded.len(), history.len(), "a run has two records");
    assert!(sandbox.read("started").lines().all(|name| recorded.contains(name)), "a run that started has no record");
    let database = Connection::open(sandbox.state().join("history.db")).unwrap();
    assert_eq!(database.query_row("PRAGMA integrity_check", [], |row| row.get::<_, String>(0)).unwrap(), "ok");
    let files = sandbox.sh("cd .local/state/probe-runner; find . -type f | sort").stdout;
    assert_eq!(files, "./history.db\n./history.db-shm\n./history.db-wal\n./locks\n");
    println!(
        "{runs} runs, {} recorded, {} lost",
        history.len(),
        history.iter().filter(|record| record["reason"] == "lost").count()
    );
}
