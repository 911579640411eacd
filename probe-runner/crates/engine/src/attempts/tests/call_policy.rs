//! Retries, fallbacks and limits come to the right verdict at the right times.

use model::finding::Failure;
use model::limits::{AttemptClock, Limits, NO_DEADLINE};
use model::reason::Reason::{
    self, Auth, Config, Cut, Deadline, Fallback, Flaky, Interrupted, Ok, Overlap, Overloaded,
    Quota, RateLimit, Slow,
};
use tokio::time::sleep;
use warden::Interrupt;

use super::rig::{Rig, plan, run};
use super::script::Step::{self, AsksToWait, Ends, EndsAfter, Hangs, Streams};
use super::script::seconds;

struct Case {
    name: &'static str,
    providers: &'static [&'static [Step]],
    verdict: Reason,
    attempts: &'static [Reason],
    starts: &'static [u64],
}

const CASES: &[Case] = &[
    Case {
        name: "a pass",
        providers: &[&[Ends(Ok)]],
        verdict: Ok,
        attempts: &[Ok],
        starts: &[0],
    },
    Case {
        name: "a pass on a retry",
        providers: &[&[Ends(Cut), Ends(Ok)]],
        verdict: Flaky,
        attempts: &[Cut, Ok],
        starts: &[0, 4],
    },
    Case {
        name: "retries that run out",
        providers: &[&[Ends(Overloaded)]],
        verdict: Overloaded,
        attempts: &[Overloaded; 3],
        starts: &[0, 4, 20],
    },
    Case {
        name: "a failure that cannot clear",
        providers: &[&[Ends(Auth)]],
        verdict: Auth,
        attempts: &[Auth],
        starts: &[0],
    },
    Case {
        name: "two hangs",
        providers: &[&[Hangs]],
        verdict: Deadline,
        attempts: &[Deadline; 2],
        starts: &[0, 93],
    },
    Case {
        name: "a stated wait that fits",
        providers: &[&[AsksToWait(40), Ends(Ok)]],
        verdict: Flaky,
        attempts: &[RateLimit, Ok],
        starts: &[0, 41],
    },
    Case {
        name: "a stated wait that does not fit",
        providers: &[&[AsksToWait(250)]],
        verdict: RateLimit,
        attempts: &[RateLimit],
        starts: &[0],
    },
    Case {
        name: "a fallback after two hangs",
        providers: &[&[Hangs], &[Ends(Ok)]],
        verdict: Fallback,
        attempts: &[Deadline, Deadline, Ok],
        starts: &[0, 93, 183],
    },
    Case {
        name: "a fallback at once",
        providers: &[&[Ends(Quota)], &[Ends(Ok)]],
        verdict: Fallback,
        attempts: &[Quota, Ok],
        starts: &[0, 1],
    },
    Case {
        name: "a fallback with retries of its own",
        providers: &[&[Ends(Auth)], &[Ends(Cut), Ends(Ok)]],
        verdict: Fallback,
        attempts: &[Auth, Cut, Ok],
        starts: &[0, 1, 5],
    },
    Case {
        name: "every provider failing",
        providers: &[&[Ends(Config)], &[Ends(Quota)], &[Ends(Auth)]],
        verdict: Quota,
        attempts: &[Config, Quota, Auth],
        starts: &[0, 1, 2],
    },
];

#[tokio::test(start_paused = true)]
async fn each_script_comes_to_its_verdict() {
    for case in CASES {
        let ran = run(&plan(case.providers)).await;
        assert_eq!(ran.record.reason, case.verdict, "{}", case.name);
        assert_eq!(ran.attempts(), case.attempts, "{}", case.name);
        assert_eq!(ran.starts, case.starts, "{}", case.name);
    }
}

#[tokio::test(start_paused = true)]
async fn the_last_attempt_gets_only_the_time_that_is_left() {
    let mut plan = plan(&[&[Hangs], &[Hangs]]);
    plan.recipe.limits.timeout = seconds(100);
    let record = run(&plan).await.record;
    assert_eq!(record.attempts[1].timeout_ms, Some(10_000));
    assert_eq!(record.duration_ms, 100_000);
}

#[tokio::test(start_paused = true)]
async fn work_with_no_deadline_has_none_on_record() {
    let mut plan = plan(&[&[EndsAfter(100_000, Ok)]]);
    plan.recipe.limits = Limits::once(NO_DEADLINE);
    let record = run(&plan).await.record;
    assert_eq!(record.reason, Ok);
    assert_eq!(record.attempts[0].timeout_ms, None);
}

#[tokio::test(start_paused = true)]
async fn slowness_is_the_wait_for_the_first_token() {
    for (step, verdict) in [(EndsAfter(31, Ok), Slow), (Streams(31), Ok)] {
        let mut plan = plan(&[&[step]]);
        plan.recipe.limits.slow_after = Some(seconds(30));
        assert_eq!(run(&plan).await.record.reason, verdict);
    }
}

#[tokio::test(start_paused = true)]
async fn an_answer_that_keeps_coming_outlives_a_limit_on_silence() {
    let mut plan = plan(&[&[Hangs, Streams(200)]]);
    plan.recipe.limits.attempt_clock = AttemptClock::SinceLastOutput;
    let ran = run(&plan).await;
    assert_eq!(ran.attempts(), [Deadline, Ok]);
    assert_eq!(ran.starts, [0, 93]);
}

#[tokio::test(start_paused = true)]
async fn an_answer_that_outlives_the_run_is_told_from_a_hang() {
    let mut plan = plan(&[&[Streams(1000)]]);
    plan.recipe.limits.attempt_clock = AttemptClock::SinceLastOutput;
    let record = run(&plan).await.record;
    assert_eq!(record.reason, Deadline);
    assert!(
        record
            .advice
            .unwrap()
            .starts_with("The answer was still coming")
    );
}

#[tokio::test(start_paused = true)]
async fn a_target_that_could_not_be_resolved_makes_no_attempt() {
    let mut plan = plan(&[&[Ends(Ok)]]);
    plan.recipe.targets[0].work = Err(Failure::config("no key"));
    let ran = run(&plan).await;
    assert_eq!(ran.record.reason, Config);
    assert_eq!(ran.attempts(), []);
}

#[tokio::test(start_paused = true)]
async fn an_interrupt_ends_the_wait_for_a_retry() {
    let rig = Rig::new();
    let plan = plan(&[&[AsksToWait(60)]]);
    let interrupt = async {
        sleep(seconds(10)).await;
        rig.interrupts.raise(Interrupt::Signal(nix::libc::SIGINT));
    };
    let (ran, ()) = tokio::join!(rig.run(&plan), interrupt);
    assert_eq!(ran.record.reason, Interrupted);
    assert_eq!(ran.record.duration_ms, 10_000);
}

#[tokio::test(start_paused = true)]
async fn a_second_run_of_one_name_is_an_overlap() {
    let rig = Rig::new();
    let plan = plan(&[&[Ends(Ok)]]);
    let (first, second) = tokio::join!(biased; rig.run(&plan), rig.run(&plan));
    assert_eq!(first.record.reason, Ok);
    assert_eq!(second.record.reason, Overlap);
}

#[tokio::test(start_paused = true)]
async fn a_secret_in_a_finding_is_not_in_the_record() {
    let mut rig = Rig::new();
    rig.redactor.add("said");
    let record = rig.run(&plan(&[&[Ends(Auth)]])).await.record;
    assert_eq!(record.summary, "it [redacted] auth");
}

#[tokio::test(start_paused = true)]
async fn observers_hear_of_each_step_in_order() {
    let rig = Rig::new();
    rig.run(&plan(&[&[Ends(Cut), Ends(Ok)]])).await;
    let expected = [
        "started",
        "attempt 1 starting",
        "waiting for the first token",
        "attempt ended: cut",
        "retrying in 3s",
        "attempt 2 starting",
        "waiting for the first token",
        "attempt ended: ok",
        "finished: flaky",
    ];
    assert_eq!(rig.events(), expected);
}
