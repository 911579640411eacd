use std::assert_matches;
use std::time::Duration;

use serde_json::json;

use super::{Admission, Breaker, Change, Effect, RateRule, Rules, Sample};
use crate::reason::Reason;
use crate::time::{self, Millis};

const MINUTE: Millis = 60_000;

const BY_RATE: Rules = Rules {
    rate: Some(RateRule {
        highest_share: 0.3,
        fewest_runs: 10,
    }),
    window: time::DAY,
    consecutive: None,
    cooldown: Duration::from_mins(30),
};
const TWO_IN_A_ROW: Rules = Rules {
    consecutive: Some(2),
    ..BY_RATE
};

/// There is one result a minute: `.` passes, `x` fails, and `?` is a set-up error.
fn samples(results: &str) -> Vec<Sample> {
    let mut samples = Vec::new();
    for (position, result) in (1..).zip(results.chars()) {
        let reason = match result {
            '.' => Reason::Ok,
            'x' => Reason::ExitCode,
            _ => Reason::Config,
        };
        samples.push(Sample {
            prompt_chars: None,
            position,
            started: position * MINUTE,
            at: position * MINUTE,
            reason,
            effect: Effect::of(reason),
        });
    }
    samples
}

fn after(rules: &Rules, results: &str) -> Breaker {
    let mut breaker = Breaker::default();
    breaker.advance(rules, &samples(results));
    breaker
}

fn changes(rules: &Rules, results: &str) -> Vec<Change> {
    let transitions = Breaker::default().advance(rules, &samples(results));
    transitions
        .iter()
        .map(|transition| transition.event)
        .collect()
}

fn request(position: i64, during: std::ops::Range<Millis>, reason: Reason) -> Sample {
    Sample {
        prompt_chars: None,
        position,
        started: during.start,
        at: during.end,
        reason,
        effect: Effect::of_request(reason, None),
    }
}

#[test]
fn it_opens_above_the_threshold_of_enough_runs() {
    for (results, opens) in [
        ("xxxxxxxxx", false),
        (".......xxx", false),
        ("......xxxx", true),
        ("xxxx......", true),
        ("xxxx?????????", false),
    ] {
        assert_eq!(after(&BY_RATE, results).open.is_some(), opens, "{results}");
    }
}

#[test]
fn recovery_restarts_the_window() {
    assert_eq!(
        changes(&BY_RATE, "xxxxxxxxxx.xx"),
        [Change::Opened, Change::Recovered]
    );
}

#[test]
fn only_a_failure_after_the_cooldown_reopens_it() {
    assert_eq!(changes(&TWO_IN_A_ROW, "xxx"), [Change::Opened]);
    let after_cooldown = format!("xx{}x", "?".repeat(30));
    assert_eq!(
        changes(&TWO_IN_A_ROW, &after_cooldown),
        [Change::Opened, Change::Reopened]
    );
}

#[test]
fn a_success_that_was_sent_before_a_rate_limit_does_not_lift_it() {
    let rules = Rules::for_provider(Duration::ZERO);
    let mut breaker = Breaker::default();
    breaker.advance(
        &rules,
        &[
            request(1, 500..510, Reason::RateLimit),
            request(2, 0..3000, Reason::Ok),
        ],
    );
    assert!(breaker.open.is_some());
    breaker.advance(&rules, &[request(3, 4000..5000, Reason::Ok)]);
    assert!(breaker.open.is_none());
}

#[test]
fn a_failure_does_not_cut_a_longer_pause_short() {
    let samples = [
        request(1, 0..0, Reason::RateLimit),
        request(2, 10..20, Reason::Cut),
    ];
    let mut breaker = Breaker::default();
    breaker.advance(&Rules::for_provider(Duration::from_secs(1)), &samples);
    assert_eq!(breaker.open.unwrap().until, MINUTE);
}

#[test]
fn callers_wait_until_the_cooldown_ends() {
    let breaker = after(&TWO_IN_A_ROW, "x?x");
    assert_eq!(
        breaker.admission(13 * MINUTE),
        Admission::Wait(Duration::from_mins(20))
    );
    assert_eq!(breaker.admission(33 * MINUTE), Admission::Trial);
}

#[test]
fn the_cooldown_ends_if_the_clock_goes_back() {
    let breaker = after(&TWO_IN_A_ROW, "x?x");
    assert_eq!(breaker.admission(-9000 * MINUTE), Admission::Trial);
}

#[test]
fn only_a_listed_exit_code_is_ignored() {
    for (reason, exit_code, effect) in [
        (Reason::ExitCode, 75, Effect::Neutral),
        (Reason::ExitCode, 1, Effect::Failure),
        (Reason::Deadline, 75, Effect::Failure),
        (Reason::Ok, 75, Effect::Success),
    ] {
        assert_eq!(
            Effect::of_job(reason, Some(exit_code), &[75]),
            effect,
            "{reason} {exit_code}"
        );
    }
}

#[test]
fn a_state_is_shown_and_serialised_by_the_same_name() {
    for (admission, name) in [
        (Admission::Closed, "closed"),
        (Admission::Wait(time::HOUR), "open"),
        (Admission::Trial, "half-open"),
    ] {
        assert_eq!(admission.state().to_string(), name);
        assert_eq!(json!(admission.state()), name);
    }
}

#[test]
fn a_stored_breaker_keeps_its_fields_and_may_gain_others() {
    let breaker = after(&TWO_IN_A_ROW, "xx");
    let mut stored = json!({
        "open": {"from": 120_000, "until": 1_920_000, "cause": "2 failures in a row (exit-code)"},
        "since": 120_000,
        "window_after": 0,
        "seen": 2,
        "streak": 2,
    });
    assert_eq!(json!(breaker), stored);
    stored["new"] = json!([1]);
    stored["open"]["new"] = json!([1]);
    assert_eq!(serde_json::from_value::<Breaker>(stored).unwrap(), breaker);
}

/// Each request is a reason and a size, and they come a minute apart.
fn after_requests(requests: &[(Reason, u64)]) -> Breaker {
    let mut samples = samples(&".".repeat(requests.len()));
    for (sample, &(reason, chars)) in samples.iter_mut().zip(requests) {
        sample.reason = reason;
        sample.effect = Effect::of(reason);
        sample.prompt_chars = Some(chars);
    }
    let mut breaker = Breaker::default();
    breaker.advance(&TWO_IN_A_ROW, &samples);
    breaker
}

const LARGE_STALL: (Reason, u64) = (Reason::Deadline, 1000);

#[test]
fn stalls_turn_away_only_requests_of_at_least_half_their_size() {
    let breaker = after_requests(&[LARGE_STALL, LARGE_STALL]);
    assert_eq!(breaker.admission_for(499, 3 * MINUTE), Admission::Closed);
    assert_matches!(breaker.admission_for(500, 3 * MINUTE), Admission::Wait(_));
}

#[test]
fn other_failures_turn_away_requests_of_any_size() {
    let breaker = after_requests(&[LARGE_STALL, (Reason::ServerError, 1000)]);
    assert_matches!(breaker.admission_for(1, 3 * MINUTE), Admission::Wait(_));
}

#[test]
fn a_small_success_neither_breaks_a_streak_of_stalls_nor_closes_the_breaker() {
    let small = (Reason::Ok, 499);
    assert!(
        after_requests(&[LARGE_STALL, small, LARGE_STALL, small])
            .open
            .is_some()
    );
    assert!(after_requests(&[LARGE_STALL, LARGE_STALL, (Reason::Ok, 500)]).is_clear());
}

#[test]
fn among_large_stalls_small_requests_are_turned_away_only_by_a_streak_of_their_own() {
    let passes = (Reason::Ok, 10);
    for reason in [Reason::Deadline, Reason::ServerError] {
        let fails = (reason, 10);
        let scattered = after_requests(&[LARGE_STALL, LARGE_STALL, fails, passes, fails]);
        assert_eq!(scattered.admission_for(10, 6 * MINUTE), Admission::Closed);
        let in_a_row = after_requests(&[LARGE_STALL, passes, fails, fails]);
        assert_matches!(in_a_row.admission_for(10, 5 * MINUTE), Admission::Wait(_));
    }
}

#[test]
fn a_day_after_the_last_stall_any_success_closes_the_breaker() {
    let mut breaker = after_requests(&[LARGE_STALL, LARGE_STALL]);
    let next_day = 2 * MINUTE + time::millis(time::DAY);
    let success = Sample {
        position: 3,
        started: next_day,
        at: next_day,
        reason: Reason::Ok,
        effect: Effect::Success,
        prompt_chars: Some(1),
    };
    breaker.advance(&TWO_IN_A_ROW, &[success]);
    assert!(breaker.is_clear());
}
