//! Runs share one store, and none holds up or hides another.

use std::os::unix::fs::PermissionsExt;

use nix::libc::SIGKILL;
use rusqlite::Connection;

use crate::support::{Sandbox, serve_by_model, wait_until};

/// Makes a store with one record. It stays locked as long as the connection that this gives.
fn lock_database(sandbox: &Sandbox) -> Connection {
    sandbox.run("run -- true").exits(0);
    let database = sandbox.database();
    database.execute_batch("BEGIN EXCLUSIVE").unwrap();
    database
}

#[test]
fn fifty_writers_share_a_new_private_store() {
    let sandbox = Sandbox::new();
    sandbox
        .sh(r#"for i in $(seq 50); do "$PR" timeout 30 true & done; wait"#)
        .exits(0);
    assert_eq!(sandbox.reasons(), ["ok"; 50]);
    let mode = sandbox.state().metadata().unwrap().permissions().mode();
    assert_eq!(mode & 0o777, 0o700);
}

#[test]
fn a_locked_database_delays_little_and_loses_nothing() {
    let sandbox = Sandbox::new();
    let lock = lock_database(&sandbox);
    sandbox
        .run("run -- false")
        .exits(2)
        .says("FAILING")
        .says("warning")
        .bounded_by(0);
    drop(lock);
    assert_eq!(sandbox.reasons(), ["ok", "exit-code"]);
}

/// The provider's ceiling makes the supervisor wait for the database, for longer than `chatty` may take. Meanwhile
/// `chatty` writes more than a pipe holds.
#[test]
fn a_healthy_probe_stays_ok_while_another_process_holds_the_database() {
    let server = serve_by_model();
    let url = server.base_url();
    let sandbox = Sandbox::with_config(&format!(
        "providers.p = {{ base_url = '{url}', model = 'm', tokens_per_day = '500k' }}
         probes.chatty = {{ kind = 'command', timeout = '1300ms', command = 'sleep 0.1; seq 30000' }}
         probes.first = {{ kind = 'command', command = 'true' }}
         probes.counted.kind = 'llm'"
    ));
    sandbox.run("run first").exits(0);
    let database = sandbox.database();
    let shut_out_readers_too = "PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE";
    database.execute_batch(shut_out_readers_too).unwrap();

    sandbox.run("run --all --jobs 2").exits(0).says("warning");
    drop(database);
    assert_eq!(sandbox.reasons(), ["ok"; 4]);
}

/// The script runs the probes `p1` to `p5`, of which the day's tokens allow two.
#[track_caller]
fn assert_ceiling_holds_while_locked(script: &str) {
    let server = serve_by_model();
    let url = server.base_url();
    let probes = [1, 2, 3, 4, 5].map(|index| format!("probes.p{index}.kind = 'llm'\n"));
    let sandbox = Sandbox::with_config(&format!(
        "{}providers.p = {{ base_url = '{url}', model = 'm', tokens_per_day = '50k' }}",
        probes.concat()
    ));
    let _lock = lock_database(&sandbox);
    sandbox.sh(script);
    assert_eq!(server.requests().len(), 2);
}

#[test]
fn the_spending_ceiling_holds_for_runs_in_turn_while_the_database_is_locked() {
    assert_ceiling_holds_while_locked(r#"for i in 1 2 3 4 5; do "$PR" run p$i; done"#);
}

#[test]
fn the_spending_ceiling_holds_for_runs_at_once_while_the_database_is_locked() {
    assert_ceiling_holds_while_locked(r#"for i in 1 2 3 4 5; do "$PR" run p$i & done; wait"#);
}

#[test]
fn a_probe_that_is_still_running_is_an_overlap() {
    let sandbox = Sandbox::with_config(
        "[probes.p]
         kind = 'command'
         cwd = '~'
         command = 'touch ready; until [ -e go ]; do sleep 0.02; done'",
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
        "probes.fast = { kind = 'command', command = 'true' }
         probes.slow = { kind = 'command', command = 'sleep 60' }",
    );
    let running = sandbox.start("run --all");
    wait_until("the fast record", || sandbox.reasons() == ["ok"]);
    running.signal(SIGKILL);
    running.finish();
    assert_eq!(sandbox.reasons().len(), 2);
}
