//! Several callers start mixed runs, and every role is killed at random. `SOAK_RUNS` sets how many.

use std::collections::HashSet;
use std::thread;
use std::time::Duration;

use fastrand::Rng;
use nix::libc::SIGKILL;
use serde_json::Value;
use simulator::Simulator;
use warden::sys::{Kernel, Pid, ProcessTable, send_signal};

use crate::support::{PROMISED_SLACK, Running, Sandbox, origin, serve_by_model, text, wait_for};

const CALLERS: u64 = 4;
const DEFAULT_RUNS: u64 = 200;
const ENDINGS: [&str; 5] = ["true", "exit 3", "sleep 0.02", "sleep 9", "sleep 9 &"];

struct Caller<'a> {
    sandbox: &'a Sandbox,
    server: &'a Simulator,
    seed: u64,
    rng: Rng,
}

impl Caller<'_> {
    fn call(mut self, runs: u64) {
        for index in 0..runs {
            let line = self.random_line(&format!("r{}-{index}", self.seed));
            let running = self.sandbox.start(&line);
            if self.rng.bool() {
                self.kill_a_random_role(&running);
            }
            running.finish();
        }
    }

    /// A command that gets to start adds its name to the file `started`.
    fn random_line(&mut self, name: &str) -> String {
        let ending = ENDINGS[self.rng.usize(..ENDINGS.len())];
        let command = format!("sh -c 'echo {name} >> started; {ending}'");
        match self.rng.u8(..5) {
            0 | 1 => format!("timeout --name {name} -k 0.1 0.1 {command}"),
            2 | 3 => format!("run --name {name} --timeout 100ms -- {command}"),
            _ => format!("run --name {name} --url {}/health", origin(self.server)),
        }
    }

    /// Kills the supervisor, its warden or the command.
    fn kill_a_random_role(&mut self, running: &Running) {
        // The pause picks the instant of the kill, and nothing depends on its length.
        thread::sleep(Duration::from_micros(self.rng.u64(..30_000)));
        let mut victim = Pid::from_raw(running.pid());
        for _ in 0..self.rng.u8(..3) {
            if let Some(child) = Kernel.children(victim).pop() {
                victim = child;
            }
        }
        send_signal(victim.as_raw(), SIGKILL);
    }
}

fn assert_one_record_for_each_run(sandbox: &Sandbox, history: &[Value]) {
    let recorded: HashSet<_> = history
        .iter()
        .map(|record| text(&record["probe"]))
        .collect();
    assert_eq!(recorded.len(), history.len(), "a run has two records");
    for name in sandbox.read("started").lines() {
        assert!(recorded.contains(name), "{name} started and has no record");
    }
}

fn assert_store_is_sound_and_tidy(sandbox: &Sandbox) {
    // SQLite removes its log when the last connection closes, so this one stays open.
    let database = sandbox.database();
    let integrity = database.query_row("PRAGMA integrity_check", [], |row| row.get::<_, String>(0));
    assert_eq!(integrity.unwrap(), "ok");
    let files = sandbox
        .sh("cd .local/state/probe-runner; find . -type f | sort")
        .stdout;
    assert_eq!(
        files,
        "./history.db\n./history.db-shm\n./history.db-wal\n./locks\n"
    );
}

#[test]
fn a_soak_of_random_kills_leaves_no_process_and_one_record_a_run() {
    let runs = std::env::var("SOAK_RUNS").map_or(DEFAULT_RUNS, |runs| runs.parse().unwrap());
    let sandbox = Sandbox::new();
    let server = serve_by_model();
    thread::scope(|scope| {
        for seed in 0..CALLERS {
            let caller = Caller {
                sandbox: &sandbox,
                server: &server,
                seed,
                rng: Rng::with_seed(seed),
            };
            scope.spawn(move || caller.call(runs / CALLERS));
        }
    });
    wait_for(PROMISED_SLACK, "the last process", || sandbox.is_deserted());

    let history = sandbox.history();
    assert_one_record_for_each_run(&sandbox, &history);
    assert_store_is_sound_and_tidy(&sandbox);
    let lost = history
        .iter()
        .filter(|record| record["reason"] == "lost")
        .count();
    println!("{runs} runs, {} recorded, {lost} lost", history.len());
}
