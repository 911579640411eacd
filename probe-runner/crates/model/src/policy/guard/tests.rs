use std::time::Duration;

use serde_json::json;

use super::{GuardCall, failure_text, next, reason_in};
use crate::finding::Finding;
use crate::limits::Limits;
use crate::policy::retry::{Next, Situation};
use crate::policy::tried::Tried;
use crate::reason::Reason;
use crate::record::Record;

const AT_ONCE: Next = Next::Retry(Duration::ZERO);
const AFTER_BACKOFF: Next = Next::Retry(Duration::from_secs(3));

fn ended(reason: Reason) -> Tried {
    Tried {
        index_in_record: Some(0),
        ..Tried::unstarted(0, Finding::new(reason, ""))
    }
}

fn answered(reason: Reason) -> Tried {
    let mut attempt = ended(reason);
    attempt.seen.relayed.has_error_status = true;
    attempt
}

fn asked_to_wait(seconds: u64) -> Tried {
    let mut attempt = answered(Reason::RateLimit);
    attempt.seen.finding.retry_after = Some(Duration::from_secs(seconds));
    attempt
}

/// Gives what follows with a fallback, and then what follows with none.
fn decide(tried: &[Tried]) -> [Next; 2] {
    [true, false].map(|has_fallback| {
        next(&Situation {
            limits: &Limits::once(Duration::from_mins(9)),
            tried,
            time_left: Duration::from_mins(5),
            has_fallback,
        })
    })
}

#[test]
fn each_first_failure_has_its_next_step() {
    let cases = [
        (ended(Reason::Deadline), [Next::Fallback, AT_ONCE]),
        (ended(Reason::Connect), [AT_ONCE, AT_ONCE]),
        (ended(Reason::Cut), [AT_ONCE, AT_ONCE]),
        (ended(Reason::Empty), [AT_ONCE, AT_ONCE]),
        (ended(Reason::Overloaded), [AT_ONCE, AT_ONCE]),
        (ended(Reason::Slept), [AFTER_BACKOFF, AFTER_BACKOFF]),
        (ended(Reason::Interrupted), [Next::Stop, Next::Stop]),
        (answered(Reason::ServerError), [AFTER_BACKOFF, Next::Stop]),
        (answered(Reason::Deadline), [AFTER_BACKOFF, Next::Stop]),
        (
            asked_to_wait(15),
            [Next::Retry(Duration::from_secs(15)), Next::Stop],
        ),
        (asked_to_wait(16), [Next::Fallback, Next::Stop]),
        (answered(Reason::Quota), [Next::Fallback, Next::Stop]),
        (answered(Reason::Auth), [Next::Fallback, Next::Stop]),
        (ended(Reason::Blocked), [Next::Fallback, Next::Stop]),
    ];
    for (attempt, expected) in cases {
        let reason = attempt.reason();
        assert_eq!(decide(&[attempt]), expected, "{reason}");
    }
}

#[test]
fn no_provider_is_asked_a_third_time() {
    for attempt in [
        ended(Reason::Deadline),
        ended(Reason::Cut),
        asked_to_wait(1),
    ] {
        assert_eq!(
            decide(&[attempt.clone(), attempt]),
            [Next::Fallback, Next::Stop]
        );
    }
}

#[test]
fn nothing_follows_a_reply_that_the_client_has() {
    let mut attempt = ended(Reason::Cut);
    attempt.seen.relayed.is_final = true;
    assert_eq!(decide(&[attempt]), [Next::Stop, Next::Stop]);
}

#[test]
fn every_failure_is_read_back_from_a_clients_log() {
    for &reason in Reason::ALL.iter().filter(|reason| !reason.succeeded()) {
        let message = failure_text(reason, "HTTP 429 rate limit");
        let logged = format!("Error code: 424 - {{'error': {{'message': '{message}'}}}}");
        assert_eq!(reason_in(&logged), Some(reason));
    }
    assert_eq!(reason_in("probe-runner guard: ok: says a provider"), None);
}

/// Each attempt is a provider, a reason and whether it skips alerts. The client asked for `own`.
fn call(reason: &str, attempts: &[(&str, &str, bool)]) -> Record {
    let started_at = "2027-01-02T00:00:00Z";
    let attempt = |&(provider, reason, skips_alerts): &(&str, &str, bool)| {
        json!({
            "attempt": 1, "role": "main", "reason": reason, "started_at": started_at, "duration_ms": 1,
            "provider": provider, "model": "m", "tokens": 10, "skips": { "alerts": skips_alerts },
        })
    };
    let record = json!({
        "schema": 1, "id": "1", "probe": "guard:own", "kind": "guard", "reason": reason,
        "started_at": started_at, "duration_ms": 1,
        "attempts": attempts.iter().map(attempt).collect::<Vec<_>>(),
        "details": { "provider": "own", "model": "m" },
    });
    serde_json::from_value(record).unwrap()
}

#[test]
fn a_call_says_how_its_own_provider_did() {
    let stalled = ("own", "deadline", false);
    let saved = ("other", "ok", false);
    let cases = [
        (call("fallback", &[stalled, saved]), Some(Reason::Deadline)),
        (call("fallback", &[saved]), Some(Reason::Blocked)),
        (
            call("flaky", &[stalled, ("own", "ok", false)]),
            Some(Reason::Ok),
        ),
        (
            call("interrupted", &[stalled, ("own", "interrupted", false)]),
            Some(Reason::Deadline),
        ),
        (call("interrupted", &[("own", "interrupted", false)]), None),
        (call("config", &[]), Some(Reason::Config)),
        (call("too-large", &[("own", "too-large", false)]), None),
        (call("auth", &[("own", "auth", true)]), None),
        (call("ok", &[("own", "ok", true)]), None),
    ];
    for (record, expected) in cases {
        let reason = GuardCall::of(&record).unwrap().provider_reason();
        assert_eq!(reason, expected, "{}", record.to_json());
    }
}

#[test]
fn only_an_answers_tokens_count_and_they_go_to_whoever_gave_it() {
    let record = call(
        "fallback",
        &[("own", "deadline", false), ("other", "ok", false)],
    );
    let call = GuardCall::of(&record).unwrap();
    assert_eq!([call.own_tokens(), call.fallback_tokens()], [0, 10]);
}
