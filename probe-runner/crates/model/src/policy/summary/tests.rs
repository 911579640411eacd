use jiff::tz::{self, TimeZone};
use serde_json::json;

use super::{Brief, Summary, Tally, nearest_rank};
use crate::reason::Reason::{self, Auth, Config, Cut, Deadline, Slept, Slow};
use crate::time::Millis;

const HOUR: Millis = 3_600_000;

fn run(probe: &str, reason: Reason) -> Brief<'_> {
    Brief {
        hermes_job: None,
        guard: None,
        position: 0,
        probe,
        reason,
        at: 0,
        duration_ms: 0,
        first_token_ms: None,
    }
}

/// Local time is eight hours ahead of UTC.
fn summarise<'a>(runs: impl IntoIterator<Item = Brief<'a>>) -> Summary {
    let mut tally = Tally::default();
    for run in runs {
        tally.add(&run);
    }
    tally.summarise(&TimeZone::fixed(tz::offset(8)))
}

#[test]
fn each_probe_counts_its_own_runs_by_status() {
    let reasons = [
        Reason::Ok,
        Slow,
        Slow,
        Cut,
        Cut,
        Cut,
        Config,
        Config,
        Slept,
        Slept,
    ];
    let runs = reasons.into_iter().map(|reason| run("api", reason));
    let summary = summarise(runs.chain([run("web", Cut)]));
    let api = &summary.probes[0];
    assert_eq!(api.probe, "api");
    assert_eq!(api.runs, 10);
    assert_eq!(
        [api.ok, api.degraded, api.failing, api.unknown],
        [1, 2, 3, 4]
    );
    assert_eq!(summary.probes[1].runs, 1);
}

#[test]
fn the_success_rate_is_of_the_runs_that_were_judged() {
    for (reasons, rate) in [
        (&[Reason::Ok, Slow][..], Some(1.0)),
        (&[Reason::Ok, Cut], Some(0.5)),
        (&[Reason::Ok, Cut, Config, Slept], Some(0.5)),
        (&[Cut], Some(0.0)),
        (&[Config, Slept], None),
    ] {
        let summary = summarise(reasons.iter().map(|reason| run("api", *reason)));
        assert_eq!(summary.probes[0].success_rate, rate, "{reasons:?}");
    }
}

#[test]
fn only_successes_are_timed() {
    let timed = |reason, duration_ms| Brief {
        duration_ms,
        first_token_ms: Some(duration_ms / 10),
        ..run("api", reason)
    };
    let summary = summarise([
        timed(Slow, 900),
        timed(Reason::Ok, 100),
        timed(Deadline, 60_000),
        timed(Config, 1),
    ]);
    let api = &summary.probes[0];
    assert_eq!(
        json!(api.duration_ms),
        json!({"p50": 100, "p95": 900, "p99": 900})
    );
    assert_eq!(
        json!(api.first_token_ms),
        json!({"p50": 10, "p95": 90, "p99": 90})
    );
}

#[test]
fn causes_come_most_common_first_and_name_each_probe_once() {
    let summary = summarise([
        run("web", Auth),
        run("web", Deadline),
        run("api", Auth),
        run("web", Auth),
        run("api", Config),
    ]);
    assert_eq!(
        json!(summary.causes),
        json!([
            {"reason": "auth", "failures": 3, "probes": ["api", "web"]},
            {"reason": "deadline", "failures": 1, "probes": ["web"]},
        ])
    );
}

#[test]
fn failures_are_counted_by_the_local_hour() {
    let at = |hour, reason| Brief {
        at: hour * HOUR,
        ..run("api", reason)
    };
    let summary = summarise([at(1, Cut), at(25, Cut), at(16, Cut), at(2, Slow)]);
    let mut wanted = [0; 24];
    wanted[9] = 2;
    wanted[0] = 1;
    assert_eq!(summary.failures_by_hour, wanted);
}

#[test]
fn only_failures_make_a_wave() {
    for (third, waves) in [(Cut, 1), (Slow, 0), (Config, 0)] {
        let summary = summarise([run("a", Cut), run("b", Auth), run("c", third)]);
        assert_eq!(summary.waves.len(), waves, "{third}");
    }
}

#[test]
fn a_percentile_is_the_value_at_the_nearest_rank_above() {
    for (values, percent, wanted) in [
        (&[][..], 50, None),
        (&[7], 99, Some(7)),
        (&[1, 2, 3, 4], 50, Some(2)),
        (&[1, 2, 3, 4], 51, Some(3)),
        (&[1, 2, 3, 4], 100, Some(4)),
    ] {
        assert_eq!(
            nearest_rank(values, percent),
            wanted,
            "p{percent} of {values:?}"
        );
    }
}
