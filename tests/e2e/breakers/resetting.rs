//! `breaker reset` clears only what it should.

use super::sync_job::{breaker_events, exit_with, run_unhindered};
use crate::support::{Sandbox, number, past_run};

fn with_open_breaker() -> Sandbox {
    let sandbox = Sandbox::with_config("jobs.sync.breaker = { consecutive = 1 }");
    run_unhindered(&sandbox, &[1]);
    sandbox
}

#[track_caller]
fn assert_still_open(sandbox: &Sandbox) {
    exit_with(sandbox, 0).exits(125);
    assert_eq!(breaker_events(sandbox), ["opened"]);
}

fn failures_in_summary(sandbox: &Sandbox) -> u64 {
    let summary = sandbox.run("history --summary --format json").json();
    number(&summary["probes"][0]["failing"])
}

#[test]
fn a_breaker_that_is_cooling_down_needs_force() {
    let sandbox = with_open_breaker();
    sandbox
        .run("breaker reset")
        .exits(0)
        .says("skipped")
        .says("--force");
    assert_still_open(&sandbox);
}

#[test]
fn a_dry_run_resets_nothing() {
    let sandbox = with_open_breaker();
    sandbox
        .run("breaker reset --force --dry-run")
        .exits(0)
        .says("would be reset");
    assert_still_open(&sandbox);
}

#[test]
fn a_misspelt_name_gets_a_suggestion() {
    let sandbox = with_open_breaker();
    sandbox
        .run("breaker reset synk")
        .exits(3)
        .says("did you mean `sync`");
    assert_still_open(&sandbox);
}

#[test]
fn a_forced_reset_lets_the_job_run_and_is_logged_with_its_reason() {
    let sandbox = with_open_breaker();
    assert_still_open(&sandbox);
    sandbox
        .run("breaker reset sync --force --reason 'disk replaced'")
        .exits(0);
    run_unhindered(&sandbox, &[0]);
    sandbox.run("breaker log").says("disk replaced");
    assert_eq!(breaker_events(&sandbox), ["opened", "reset"]);
}

#[test]
fn cleanup_takes_old_failures_out_of_summaries_but_not_out_of_history() {
    let sandbox = Sandbox::new();
    sandbox.import([
        past_run("a", "deadline", 2000),
        past_run("a", "deadline", 20),
    ]);
    sandbox
        .run("breaker reset --cleanup-tasks --dry-run")
        .says("1 failed run");
    assert_eq!(failures_in_summary(&sandbox), 2);

    sandbox.run("breaker reset --cleanup-tasks").exits(0);
    assert_eq!(failures_in_summary(&sandbox), 1);
    assert_eq!(sandbox.history()[1]["details"]["cancelled"], true);
}
