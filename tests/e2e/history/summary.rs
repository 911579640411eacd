//! `history --summary` has rates, percentiles, causes and waves.

use jiff::tz::TimeZone;
use serde_json::{Value, json};

use crate::support::{Sandbox, column, minutes_ago, past_run};

const LONE_FAILURE_MINUTES: i64 = 900;

/// `a` passed 99 times and once failed together with `b` and `c`. Earlier, `c` failed alone.
fn with_a_wave() -> Sandbox {
    let passes = (1..=99).map(|minutes| past_run("a", "ok", minutes));
    let others = [
        past_run("a", "deadline", 200),
        past_run("b", "deadline", 210),
        past_run("c", "deadline", 225),
        past_run("a", "slept", 300),
        past_run("c", "auth", LONE_FAILURE_MINUTES),
    ];
    let sandbox = Sandbox::new();
    sandbox.import(passes.chain(others));
    sandbox
}

fn summary() -> Value {
    with_a_wave().run("history --summary --format json").json()
}

#[test]
fn each_probe_has_its_rate_and_percentiles() {
    let probe = &summary()["probes"][0];
    assert_eq!(probe["runs"], 101);
    assert_eq!(probe["success_rate"], 0.99);
    assert_eq!(
        probe["duration_ms"],
        json!({"p50": 50, "p95": 95, "p99": 99})
    );
}

#[test]
fn the_commonest_cause_comes_first() {
    assert_eq!(column(&summary()["causes"], "reason"), ["deadline", "auth"]);
}

#[test]
fn failures_at_one_time_are_a_wave() {
    assert_eq!(summary()["waves"][0]["jobs"], json!(["a", "b", "c"]));
}

#[test]
fn failures_are_counted_by_hour() {
    let summary = summary();
    let time = minutes_ago(LONE_FAILURE_MINUTES).to_zoned_datetime(TimeZone::UTC);
    let hour = usize::try_from(time.hour()).unwrap();
    assert_eq!(summary["failures_by_hour"][hour], 1);
}

#[test]
fn the_text_has_the_same_parts() {
    with_a_wave()
        .run("history --summary")
        .says("99%")
        .says("Waves")
        .says("by hour");
}
