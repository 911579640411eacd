//! The search closes in on the largest size that works.

use std::rc::Rc;

use model::reason::Reason::{self, Auth, Ok, ServerError, TooLarge};
use model::record::Record;

use super::rig::{plan, run, target};
use super::script::Step::{self, Ends, IsRefused};
use crate::plan::Method;

/// The provider passes up to `limit` characters, and does `above` with more.
async fn search(limit: u64, above: Step) -> Record {
    let mut plan = plan(&[&[above]]);
    plan.method = Method::SizeSearch;
    plan.recipe.prompt_chars = Some(80_000);
    plan.recipe.resize = Some(Rc::new(move |chars| {
        let step = if chars <= limit { Ends(Ok) } else { above };
        target("first", &[step], chars)
    }));
    run(&plan).await.record
}

struct Case {
    limit: u64,
    above: Step,
    verdict: Reason,
    sizes: &'static [u64],
    summary_starts: &'static str,
}

const CASES: &[Case] = &[
    Case {
        limit: 80_000,
        above: Ends(TooLarge),
        verdict: Ok,
        sizes: &[80_000],
        summary_starts: "the full 80k chars work;",
    },
    Case {
        limit: 60_000,
        above: Ends(TooLarge),
        verdict: TooLarge,
        sizes: &[80_000, 20_000, 50_000, 65_000, 57_500, 61_250],
        summary_starts: "57.5k chars work right now and 61.3k do not;",
    },
    Case {
        limit: 60_000,
        above: IsRefused,
        verdict: TooLarge,
        sizes: &[80_000, 80_000, 20_000, 50_000, 65_000, 57_500, 61_250],
        summary_starts: "57.5k chars work right now",
    },
    Case {
        limit: 0,
        above: Ends(ServerError),
        verdict: ServerError,
        sizes: &[80_000, 80_000, 20_000, 5000, 1250, 400],
        summary_starts: "nothing works, down to 400 chars;",
    },
    Case {
        limit: 0,
        above: Ends(Auth),
        verdict: Auth,
        sizes: &[80_000],
        summary_starts: "no limit was found (the search ended early: auth);",
    },
];

#[tokio::test(start_paused = true)]
async fn each_provider_is_searched_in_few_requests() {
    for case in CASES {
        let record = search(case.limit, case.above).await;
        let sizes: Vec<_> = record
            .attempts
            .iter()
            .filter_map(|attempt| attempt.prompt_chars)
            .collect();
        assert_eq!(sizes, case.sizes, "{}", case.summary_starts);
        assert_eq!(record.reason, case.verdict, "{}", case.summary_starts);
        assert!(
            record.summary.starts_with(case.summary_starts),
            "{}",
            record.summary
        );
    }
}
