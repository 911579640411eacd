//! The small request is sent when size could be the trouble, and only then.

use std::rc::Rc;

use model::reason::Reason::{self, Auth, Config, Deadline, Interrupted, Ok, ServerError, TooLarge};

use super::rig::{Ran, plan, run, target};
use super::script::Step::{self, Ends, EndsAfter, Hangs, IsRefused, Streams};

struct Case {
    name: &'static str,
    large: Step,
    small: Step,
    attempts: &'static [Reason],
    starts: &'static [u64],
    summary_ends: &'static str,
}

const CASES: &[Case] = &[
    Case {
        name: "a quick pass",
        large: Ends(Ok),
        small: Ends(Ok),
        attempts: &[Ok],
        starts: &[0],
        summary_ends: "it said ok",
    },
    Case {
        name: "a long answer",
        large: Streams(80),
        small: Ends(Ok),
        attempts: &[Ok],
        starts: &[0],
        summary_ends: "it said ok",
    },
    Case {
        name: "a failure that size cannot explain",
        large: Ends(Auth),
        small: Ends(Ok),
        attempts: &[Auth],
        starts: &[0],
        summary_ends: "it said auth",
    },
    Case {
        name: "a hang of large requests",
        large: Hangs,
        small: Ends(Ok),
        attempts: &[Deadline, Ok],
        starts: &[0, 45],
        summary_ends: "only large requests are degraded",
    },
    Case {
        name: "a hang of all requests",
        large: Hangs,
        small: Hangs,
        attempts: &[Deadline, Deadline],
        starts: &[0, 45],
        summary_ends: "the provider is down",
    },
    Case {
        name: "an early error",
        large: Ends(ServerError),
        small: Ends(Ok),
        attempts: &[ServerError, Ok],
        starts: &[0, 1],
        summary_ends: "only large requests are degraded",
    },
    Case {
        name: "a late pass",
        large: EndsAfter(47, Ok),
        small: Hangs,
        attempts: &[Ok, Interrupted],
        starts: &[0, 45],
        summary_ends: "it said ok",
    },
    Case {
        name: "a refusal of the size",
        large: IsRefused,
        small: Ends(Ok),
        attempts: &[TooLarge, Ok],
        starts: &[0, 1],
        summary_ends: "a small request answered in 1s",
    },
    Case {
        name: "a refusal of every size",
        large: IsRefused,
        small: IsRefused,
        attempts: &[Config, Config],
        starts: &[0, 1],
        summary_ends: "it said config",
    },
];

async fn run_with_control(large: Step, small: Step, retries: u32) -> Ran {
    let mut plan = plan(&[&[large]]);
    plan.recipe.limits.retries = retries;
    plan.recipe.prompt_chars = Some(80_000);
    plan.recipe.resize = Some(Rc::new(move |chars| target("first", &[small], chars)));
    run(&plan).await
}

#[tokio::test(start_paused = true)]
async fn each_pair_of_sizes_comes_to_its_verdict() {
    for case in CASES {
        let ran = run_with_control(case.large, case.small, 0).await;
        assert_eq!(ran.attempts(), case.attempts, "{}", case.name);
        assert_eq!(ran.starts, case.starts, "{}", case.name);
        assert_eq!(ran.record.reason, case.attempts[0], "{}", case.name);
        let summary = &ran.record.summary;
        assert!(
            summary.ends_with(case.summary_ends),
            "{}: {summary}",
            case.name
        );
    }
}

#[tokio::test(start_paused = true)]
async fn a_run_sends_one_however_often_it_retries() {
    let ran = run_with_control(Ends(ServerError), Ends(Ok), 2).await;
    assert_eq!(ran.attempts(), [ServerError, Ok, ServerError, ServerError]);
}
