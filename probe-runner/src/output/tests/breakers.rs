use std::time::Duration;

use engine::workflows::breaker::{Choice, Decision, ResetOutcome, ResetRequest, Resets};
use insta::assert_snapshot;

use super::fixtures::{HOSTILE, breaker_events, clock};
use crate::output::{Palette, breakers, resets};

const DRY_RUN: ResetRequest = ResetRequest {
    choice: Choice { name: None },
    is_forced: false,
    reason: None,
    is_dry_run: true,
    cancels_old_failures: true,
};

fn every_decision() -> Resets {
    let cooldown_left = Duration::from_secs(90);
    let outcome = |breaker: &str, decision| ResetOutcome {
        breaker: breaker.to_owned(),
        decision,
    };
    Resets {
        outcomes: vec![
            outcome("backup", Decision::AlreadyClosed),
            outcome("sync", Decision::CooldownOver),
            outcome("ark/large", Decision::Forced { cooldown_left }),
            outcome(HOSTILE, Decision::StillCooling { cooldown_left }),
        ],
        cancelled: Some(3),
    }
}

#[test]
fn the_log_has_a_row_for_each_event() {
    assert_snapshot!(breakers::log(&breaker_events(), Palette::NONE, &clock()));
}

#[test]
fn a_dry_run_says_what_would_be_reset() {
    assert_snapshot!(resets::text(&every_decision(), &DRY_RUN));
}

#[test]
fn resets_in_json_take_a_line_each() {
    assert_snapshot!(resets::json(&every_decision(), &DRY_RUN));
}
