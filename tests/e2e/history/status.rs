//! `status` gives the last result of everything, and flags silence.

use crate::support::{Sandbox, past_run};

/// One probe was last run a month ago, and a command with no name has just failed.
fn with_a_one_off_and_a_retired_name() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.import([past_run("renamed", "deadline", 30 * 1440)]);
    sandbox.run("run -- false").exits(2);
    sandbox
}

#[test]
fn a_silent_probe_is_overdue_until_it_runs() {
    let sandbox =
        Sandbox::with_config("probes.a = { kind = 'command', command = 'true', every = '1h' }");
    sandbox.import([
        past_run("a", "deadline", 200),
        past_run("a", "ok", 130),
        past_run("a", "overlap", 125),
    ]);
    sandbox
        .run("status")
        .exits(3)
        .says("overdue")
        .says("2h10m ago")
        .says("X·?");

    sandbox.run("run a").exits(0);
    let status = sandbox.run("status --format json").exits(0).json();
    assert_eq!(status["overdue"], false);
}

#[test]
fn one_offs_and_retired_names_are_listed_but_alarm_nobody() {
    let sandbox = with_a_one_off_and_a_retired_name();
    sandbox
        .run("status")
        .exits(0)
        .says("(command)")
        .says("(renamed)");
    sandbox.run("status --format prometheus").says_nothing();
}

#[test]
fn a_one_off_counts_when_it_is_asked_for_by_name() {
    with_a_one_off_and_a_retired_name()
        .run("status command")
        .exits(2);
}
