//! However a command misbehaves, it ends in time, leaves nothing, and has one record.

use std::time::Duration;

use super::stage::{LIMITS_MS, Stage, assert_contained};
use crate::support::{CLEANUP_SLACK, Sandbox};

#[test]
fn a_hang_is_ended() {
    assert_contained("hangs", "deadline");
}

#[test]
fn ignoring_term_is_no_escape() {
    assert_contained("ignores-term", "deadline");
}

#[test]
fn stopping_itself_is_no_escape() {
    assert_contained("stops-itself", "deadline");
}

#[test]
fn blocking_in_c_with_signals_masked_is_no_escape() {
    assert_contained("blocks-in-recv", "deadline");
}

#[test]
fn closing_its_output_is_no_escape() {
    assert_contained("closes-output", "deadline");
}

#[test]
fn flooding_its_output_is_no_escape() {
    assert_contained("floods", "deadline");
}

#[test]
fn two_hundred_children_are_ended() {
    assert_contained("starts-200", "deadline");
}

#[test]
fn a_grandchild_that_ignores_term_is_ended() {
    assert_contained("grandchild-ignores-term", "deadline");
}

#[test]
fn a_grandchild_in_a_new_session_is_ended() {
    assert_contained("grandchild-calls-setsid", "deadline");
}

#[test]
fn a_child_left_behind_is_ended() {
    assert_contained("leaves-a-child", "leaked");
}

#[test]
fn stopping_its_parent_is_no_escape() {
    assert_contained("stops-its-parent", "deadline");
}

#[test]
fn stopping_its_parent_again_and_again_is_no_escape() {
    assert_contained("keeps-stopping-its-parent", "deadline");
}

#[test]
fn killing_its_parent_is_no_escape() {
    assert_contained("kills-its-parent", "probe-error");
}

/// These slip between two looks, so only a subreaper can promise to catch them.
#[cfg(target_os = "linux")]
mod with_a_subreaper {
    use crate::containment::stage::assert_contained;

    #[test]
    fn a_daemon_is_ended() {
        assert_contained("leaves-a-daemon", "leaked");
    }

    #[test]
    fn a_chain_of_forks_is_ended() {
        assert_contained("forks-in-a-chain", "leaked");
    }

    #[test]
    fn a_chain_of_new_sessions_is_ended() {
        assert_contained("forks-into-new-sessions", "leaked");
    }
}

/// Other tests share the cores, so it is enough that one run in three keeps to the bound.
#[track_caller]
fn assert_one_of_three_runs_is_within(bound: Duration, sandbox: &Sandbox, line: &str) {
    let mut times = Vec::new();
    for _ in 0..3 {
        let took = sandbox.run(line).took;
        if took <= bound {
            return;
        }
        times.push(took);
    }
    panic!("{line} took {times:?}");
}

#[test]
fn the_bound_holds_without_the_time_allowed_for_recording() {
    let bound = Duration::from_millis(LIMITS_MS) + CLEANUP_SLACK;
    for act in [
        "ignores-term",
        "grandchild-ignores-term",
        "starts-200",
        "floods",
        "keeps-stopping-its-parent",
    ] {
        for stage in Stage::in_sandboxes(Sandbox::new, act, 1) {
            // The store cannot be opened, so it adds no time.
            let line = format!("--state-dir /dev/null/none {}", stage.line);
            assert_one_of_three_runs_is_within(bound, &stage.sandbox, &line);
        }
    }
}
