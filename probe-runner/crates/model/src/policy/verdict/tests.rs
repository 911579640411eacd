use std::time::Duration;

use serde_json::{Value, json};

use super::{OUTAGE_ADVICE, Subject, WAVE_ADVICE, combine, excuse_sleep};
use crate::finding::Finding;
use crate::metrics::Metric;
use crate::observation::Observation;
use crate::phase::Phase;
use crate::policy::tried::Tried;
use crate::reason::Reason::{
    self, Auth, Blocked, Config, Connect, Cut, Deadline, Fallback, Flaky, Interrupted, Leaked,
    Overloaded, RateLimit, Slept, Slow, TooLarge, Unverified,
};
use crate::record::{Cleanup, Process};

const MAIN: usize = 0;
const SPARE: usize = 1;
const LAST: usize = 2;

fn subject() -> Subject<'static> {
    Subject {
        target_names: vec!["main", "spare", "last"],
        slow_after: Some(Duration::from_secs(10)),
        ..Subject::default()
    }
}

/// The attempt takes a second, and its summary is its reason in brackets.
fn on(target: usize, reason: Reason) -> Tried {
    Tried {
        target,
        seen: Finding::new(reason, format!("[{reason}]")).into(),
        took: Duration::from_secs(1),
        timeout: Duration::from_secs(90),
        index_in_record: Some(0),
    }
}

impl Tried {
    fn taking(mut self, seconds: u64) -> Self {
        self.took = Duration::from_secs(seconds);
        self
    }

    fn leaking(mut self, leaked: u32, cleanup: Cleanup) -> Self {
        self.seen.process = Some(Process {
            exit_code: Some(0),
            signal: None,
            leaked,
            cleanup,
        });
        self
    }
}

fn verdict(tried: impl Into<Vec<Tried>>) -> Observation {
    combine(&subject(), tried.into(), None)
}

fn with_control(large: Reason, small: Reason) -> Observation {
    combine(&subject(), vec![on(MAIN, large)], Some(&on(MAIN, small)))
}

fn evidence(seen: &Observation, name: &str) -> Option<Value> {
    seen.details.to_object().get(name).cloned()
}

#[track_caller]
fn assert_finding(seen: &Observation, reason: Reason, summary: &str) {
    assert_eq!(seen.finding.summary, summary);
    assert_eq!(seen.reason(), reason, "{summary}");
}

#[test]
fn a_lone_attempt_speaks_for_itself() {
    for &reason in Reason::ALL {
        assert_finding(&verdict([on(MAIN, reason)]), reason, &format!("[{reason}]"));
    }
}

#[test]
fn a_pass_on_a_retry_is_flaky() {
    let seen = verdict([on(MAIN, Cut), on(MAIN, Overloaded), on(MAIN, Reason::Ok)]);
    assert_finding(&seen, Flaky, "[ok]; passed on attempt 3 after overloaded");
}

#[test]
fn the_last_of_several_failures_on_one_target_is_the_reason() {
    assert_finding(&verdict([on(MAIN, Cut), on(MAIN, Auth)]), Auth, "[auth]");
}

#[test]
fn a_pass_on_a_fallback_says_how_the_others_ended() {
    let seen = verdict([
        on(MAIN, Cut),
        on(MAIN, Deadline),
        on(SPARE, Auth),
        on(LAST, Reason::Ok),
    ]);
    assert_finding(
        &seen,
        Fallback,
        "[ok]; served by the fallback last after main: deadline, spare: auth",
    );
}

#[test]
fn when_every_target_fails_the_first_real_failure_speaks() {
    for (endings, reason, summary) in [
        ([Deadline, Auth], Deadline, "main: [deadline]; spare: auth"),
        ([Config, Auth], Auth, "spare: [auth]; main: config"),
        ([Blocked, Cut], Cut, "spare: [cut]; main: blocked"),
        ([Config, Blocked], Config, "main: [config]; spare: blocked"),
    ] {
        let [main, spare] = endings;
        assert_finding(
            &verdict([on(MAIN, main), on(SPARE, spare)]),
            reason,
            summary,
        );
    }
}

#[test]
fn an_interrupt_outranks_an_earlier_failure() {
    let in_a_retry = verdict([on(MAIN, Cut), on(MAIN, Interrupted)]);
    assert_finding(&in_a_retry, Interrupted, "[interrupted]");
    let in_a_fallback = verdict([on(MAIN, Cut), on(SPARE, Interrupted)]);
    assert_finding(
        &in_a_fallback,
        Interrupted,
        "spare: [interrupted]; main: cut",
    );
}

#[test]
fn a_blocked_retry_does_not_hide_the_failure_before_it() {
    assert_finding(&verdict([on(MAIN, Cut), on(MAIN, Blocked)]), Cut, "[cut]");
}

#[test]
fn only_a_pass_beyond_the_limit_is_slow() {
    for (ending, seconds, reason, summary) in [
        (Reason::Ok, 10, Reason::Ok, "[ok]"),
        (Reason::Ok, 11, Slow, "[ok]; slower than 10s"),
        (Cut, 11, Cut, "[cut]"),
    ] {
        assert_finding(
            &verdict([on(MAIN, ending).taking(seconds)]),
            reason,
            summary,
        );
    }
}

#[test]
fn a_model_is_slow_by_its_first_token() {
    for (first_token_ms, reason) in [(10_000, Reason::Ok), (10_001, Slow)] {
        let mut pass = on(MAIN, Reason::Ok).taking(60);
        pass.seen.metrics.set(Metric::FirstTokenMs, first_token_ms);
        assert_eq!(verdict([pass]).reason(), reason, "{first_token_ms}");
    }
}

#[test]
fn a_leak_is_told_with_its_fate() {
    for (leaked, cleanup, reason, summary) in [
        (0, Cleanup::Confirmed, Reason::Ok, "[ok]"),
        (
            1,
            Cleanup::Confirmed,
            Leaked,
            "[ok]; left 1 process behind, now killed",
        ),
        (
            2,
            Cleanup::Unconfirmed,
            Leaked,
            "[ok]; left 2 processes behind, and some may still run",
        ),
    ] {
        let seen = verdict([on(MAIN, Reason::Ok).leaking(leaked, cleanup)]);
        assert_finding(&seen, reason, summary);
    }
}

#[test]
fn a_leak_names_what_was_killed() {
    let mut pass = on(MAIN, Reason::Ok).leaking(1, Cleanup::Confirmed);
    pass.seen.details.killed = Some("sleep".to_owned());
    assert_finding(
        &verdict([pass]),
        Leaked,
        "[ok]; left 1 process behind (sleep), now killed",
    );
}

#[test]
fn the_leaks_of_all_attempts_add_up_and_the_worst_cleanup_holds() {
    let tried = vec![
        on(MAIN, Cut).leaking(1, Cleanup::Unconfirmed),
        on(MAIN, Cut).leaking(2, Cleanup::Confirmed),
    ];
    let control = on(MAIN, Reason::Ok).leaking(4, Cleanup::Confirmed);
    let process = combine(&subject(), tried, Some(&control)).process.unwrap();
    assert_eq!(process.leaked, 7);
    assert_eq!(process.cleanup, Cleanup::Unconfirmed);
}

#[test]
fn the_first_listed_warning_is_the_reason_and_the_others_are_evidence() {
    let pass = || on(MAIN, Reason::Ok);
    let leaky = |target, reason| on(target, reason).leaking(1, Cleanup::Confirmed);
    for (tried, reason, others) in [
        (vec![pass().taking(11)], Slow, None),
        (
            vec![on(MAIN, Cut), pass().taking(11)],
            Flaky,
            Some(json!(["slow"])),
        ),
        (
            vec![leaky(MAIN, Cut), pass()],
            Leaked,
            Some(json!(["flaky"])),
        ),
        (
            vec![leaky(MAIN, Unverified)],
            Unverified,
            Some(json!(["leaked"])),
        ),
        (
            vec![
                on(MAIN, Cut),
                leaky(SPARE, Cut),
                on(SPARE, Unverified).taking(11),
            ],
            Fallback,
            Some(json!(["unverified", "leaked", "flaky", "slow"])),
        ),
    ] {
        let seen = verdict(tried);
        assert_eq!(seen.reason(), reason);
        assert_eq!(evidence(&seen, "warnings"), others, "{reason}");
    }
}

#[test]
fn a_failure_outranks_a_warning() {
    let seen = verdict([on(MAIN, Cut).leaking(1, Cleanup::Confirmed)]);
    assert_finding(&seen, Cut, "[cut]; left 1 process behind, now killed");
    assert_eq!(evidence(&seen, "warnings"), Some(json!(["leaked"])));
}

#[test]
fn notes_come_before_warnings() {
    let subject = Subject {
        notes: vec!["a note"],
        ..subject()
    };
    let seen = combine(&subject, vec![on(MAIN, Reason::Ok).taking(11)], None);
    assert_finding(&seen, Slow, "[ok]; a note; slower than 10s");
}

#[test]
fn a_hang_before_the_first_token_is_told_with_the_size() {
    let subject = Subject {
        prompt_chars: Some(80_000),
        ..subject()
    };
    for (phase, summary) in [
        (Phase::WaitingForFirstToken, "no token in 90s for 80k chars"),
        (Phase::Connecting, "[deadline]"),
    ] {
        let mut hang = on(MAIN, Deadline);
        hang.seen.details.phase = Some(phase);
        assert_finding(&combine(&subject, vec![hang], None), Deadline, summary);
    }
}

#[test]
fn a_small_request_that_passes_shows_a_wave() {
    let seen = with_control(Deadline, Reason::Ok);
    let summary = "[deadline]; a small request answered in 1s, so only large requests are degraded";
    assert_finding(&seen, Deadline, summary);
    assert_eq!(seen.finding.advice.as_deref(), Some(WAVE_ADVICE));
}

#[test]
fn a_small_request_that_fails_too_shows_an_outage() {
    for small in [Deadline, Overloaded, Connect] {
        let seen = with_control(Cut, small);
        let clause = format!("a small request failed too ({small} after 1s)");
        assert_finding(
            &seen,
            Cut,
            &format!("[cut]; {clause}, so the provider is down"),
        );
        assert_eq!(seen.finding.advice.as_deref(), Some(OUTAGE_ADVICE));
    }
}

#[test]
fn a_request_that_is_too_large_is_no_wave() {
    let seen = with_control(TooLarge, Reason::Ok);
    assert_finding(
        &seen,
        TooLarge,
        "[too-large]; a small request answered in 1s",
    );
    assert_eq!(seen.finding.advice, None);
}

#[test]
fn a_small_request_that_shows_nothing_is_only_evidence() {
    for (large, small) in [
        (Deadline, RateLimit),
        (Deadline, Interrupted),
        (TooLarge, Cut),
        (Auth, Reason::Ok),
    ] {
        let seen = with_control(large, small);
        assert_eq!(seen.finding, on(MAIN, large).seen.finding);
        assert_eq!(evidence(&seen, "control"), Some(json!(small)));
    }
}

#[test]
fn a_small_request_says_nothing_of_another_target() {
    let tried = vec![on(MAIN, Config), on(SPARE, Cut)];
    let seen = combine(&subject(), tried, Some(&on(MAIN, Reason::Ok)));
    assert_finding(&seen, Cut, "spare: [cut]; main: config");
}

#[test]
fn sleep_withdraws_a_finding_and_keeps_it_as_evidence() {
    for (seconds, has_just_woken, why) in [
        (1, false, "the machine slept for 1s during the run"),
        (300, true, "the machine slept for 5m during the run"),
        (0, true, "the machine had only just woken"),
    ] {
        let mut seen = Observation::from(Finding::new(Cut, "[cut]").advise("Try again."));
        excuse_sleep(&mut seen, Duration::from_secs(seconds), has_just_woken);
        assert_finding(
            &seen,
            Slept,
            &format!("{why}, so this is not judged: [cut]"),
        );
        assert_eq!(seen.finding.advice, None);
        assert_eq!(evidence(&seen, "unjudged_reason"), Some(json!("cut")));
    }
}

#[test]
fn the_drift_of_the_clocks_excuses_nothing() {
    let mut seen = on(MAIN, Cut).seen;
    let has_just_woken = false;
    excuse_sleep(&mut seen, Duration::from_millis(999), has_just_woken);
    assert_finding(&seen, Cut, "[cut]");
}
