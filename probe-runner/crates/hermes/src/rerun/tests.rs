use std::assert_matches;

use model::reason::Reason;
use serde_json::json;

use super::{FailureScope, Queued, RerunProgress, WhySkipped, eligibility, queue};
use crate::fixture::{
    BAD_KEY, COMPLETED, OF_UNKNOWN_STATUS, RATE_LIMITED, RUNNING, SCRIPT_TIMED_OUT, STUCK,
    TestHome, ZOMBIE,
};
use crate::rules::JobRules;

fn decide(home: &TestHome, scope: FailureScope) -> Result<Reason, WhySkipped> {
    let snapshot = home.snapshot();
    eligibility(&snapshot, &snapshot.jobs[0], scope).map(|failure| failure.reason)
}

fn home_with_a_failed_job() -> TestHome {
    TestHome::with_job(json!({}), &[RATE_LIMITED.minutes_ago(5)])
}

fn queue_the_job(home: &TestHome) -> Queued {
    let job = &home.snapshot().jobs[0];
    let batch = queue(
        &home.home(),
        || home.try_snapshot(),
        &[job],
        FailureScope::Transient,
    );
    batch.unwrap().queued.remove(0)
}

fn reason_at_end(queued: &Queued, home: &TestHome) -> Reason {
    match queued.progress(&home.snapshot()) {
        RerunProgress::Ended(finding) => finding.reason,
        other => panic!("it has not ended: {other:?}"),
    }
}

#[test]
fn the_latest_run_decides_whether_a_job_is_run_again() {
    let two_days = 48 * 60;
    #[rustfmt::skip]
    let cases = [
        (vec![RATE_LIMITED], Ok(Reason::RateLimit)),
        (vec![ZOMBIE], Ok(Reason::Zombie)),
        (vec![ZOMBIE.minutes_ago(two_days)], Ok(Reason::Zombie)),
        (vec![RATE_LIMITED.minutes_ago(two_days)], Err(WhySkipped::TooOld)),
        (vec![BAD_KEY], Err(WhySkipped::OutOfScope(Reason::Auth))),
        (vec![SCRIPT_TIMED_OUT], Err(WhySkipped::OutOfScope(Reason::Deadline))),
        (vec![], Err(WhySkipped::NeverRan)),
        (vec![COMPLETED], Err(WhySkipped::NeverFailed)),
        (vec![RATE_LIMITED, COMPLETED], Err(WhySkipped::Recovered)),
        (vec![STUCK, RATE_LIMITED], Err(WhySkipped::Running)),
        (vec![OF_UNKNOWN_STATUS], Err(WhySkipped::UnknownStatus)),
    ];
    for (runs, expected) in cases {
        let home = TestHome::with_job(json!({}), &runs);
        assert_eq!(decide(&home, FailureScope::Transient), expected, "{runs:?}");
    }
}

#[test]
fn the_wider_scope_takes_a_failure_that_does_not_pass() {
    let home = TestHome::with_job(json!({}), &[BAD_KEY]);
    assert_eq!(decide(&home, FailureScope::Any), Ok(Reason::Auth));
}

#[test]
fn a_paused_or_limited_job_is_skipped_in_any_scope() {
    #[rustfmt::skip]
    let cases = [
        (json!({"enabled": false}), WhySkipped::Paused),
        (json!({"state": "paused"}), WhySkipped::Paused),
        (json!({"repeat": {"times": 3}}), WhySkipped::RepeatLimited),
        (json!({"schedule": {"kind": "once"}}), WhySkipped::RepeatLimited),
    ];
    for (fields, why) in cases {
        let home = TestHome::with_job(fields.clone(), &[RATE_LIMITED]);
        assert_eq!(decide(&home, FailureScope::Any), Err(why), "{fields}");
    }
}

#[test]
fn a_superseded_job_is_skipped() {
    let mut home = home_with_a_failed_job();
    let rules = JobRules {
        superseded_by: Some("b".into()),
        ..JobRules::default()
    };
    home.rules.insert("a".into(), rules);
    let why = WhySkipped::SupersededBy("b".into());
    assert_eq!(decide(&home, FailureScope::Any), Err(why));
}

#[test]
fn a_queued_job_is_due_and_not_yet_picked_up() {
    let home = home_with_a_failed_job();
    let queued = queue_the_job(&home);
    let snapshot = home.snapshot();
    assert!(snapshot.jobs[0].next_run_at.unwrap() <= snapshot.now);
    assert_eq!(queued.progress(&snapshot), RerunProgress::NotPickedUp);
}

#[test]
fn a_new_run_with_a_living_owner_is_running() {
    let home = home_with_a_failed_job();
    let queued = queue_the_job(&home);
    home.add_run("a", RUNNING);
    assert_eq!(queued.progress(&home.snapshot()), RerunProgress::Running);
}

#[test]
fn a_new_run_with_a_status_that_we_do_not_know_is_not_judged() {
    let home = home_with_a_failed_job();
    let queued = queue_the_job(&home);
    home.add_run("a", OF_UNKNOWN_STATUS);
    let progress = queued.progress(&home.snapshot());
    assert_matches!(progress, RerunProgress::UnknownStatus(_));
}

#[test]
fn a_new_run_that_has_ended_is_judged_by_the_ledger_and_its_output() {
    let cases = [
        (COMPLETED, Some("done"), Reason::Ok),
        (COMPLETED, Some("(No response generated)"), Reason::Empty),
        (COMPLETED, None, Reason::Unverified),
        (BAD_KEY, None, Reason::Auth),
        (ZOMBIE, None, Reason::Zombie),
    ];
    for (run, response, expected) in cases {
        let home = home_with_a_failed_job();
        let queued = queue_the_job(&home);
        let at = home.add_run("a", run);
        if let Some(response) = response {
            home.add_output("a", at, response);
        }
        assert_eq!(reason_at_end(&queued, &home), expected, "{run:?}");
    }
}
