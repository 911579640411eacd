//! The three signals decide together.

use super::inbox::{backdate, with_inbox};
use crate::support::{Sandbox, minutes_ago, name_case};

const OUTPUT: &str = "output = '~/out/**/*.md'";
const PROCESS_ALIVE: &str = r"process = 'sleep 61\.25'";
const PROCESS_GONE: &str = "process = 'no_such_pipeline'";

#[derive(Clone, Copy, Debug)]
struct Ages {
    /// `None` means that there is no heartbeat file.
    heartbeat_hours: Option<i64>,
    output_hours: u64,
}

const ONLY_HEARTBEAT_FRESH: Ages = Ages {
    heartbeat_hours: Some(0),
    output_hours: 9,
};
const ONLY_OUTPUT_FRESH: Ages = Ages {
    heartbeat_hours: Some(9),
    output_hours: 0,
};
const BOTH_OLD: Ages = Ages {
    heartbeat_hours: Some(9),
    output_hours: 9,
};
const NO_HEARTBEAT: Ages = Ages {
    heartbeat_hours: None,
    output_hours: 0,
};

/// Checks the reason, and that the record describes exactly the signals that `keys` ask for.
#[track_caller]
fn assert_judged(ages: Ages, keys: &[&str], reason: &str) {
    name_case((ages, keys));
    let keys = keys.join("\n");
    let sandbox = with_inbox(&keys);
    if let Some(hours) = ages.heartbeat_hours {
        sandbox.write("beat", minutes_ago(hours * 60).as_second().to_string());
    }
    sandbox.write("out/2027/a.md", "");
    backdate(&sandbox, "out/2027/a.md", ages.output_hours);

    let details = &sandbox.expect("run inbox", reason)["details"];
    assert!(details["heartbeat"].is_string());
    assert_eq!(details["output"].is_string(), keys.contains("output"));
    assert_eq!(details["process"].is_string(), keys.contains("process"));
}

#[test]
fn a_fresh_heartbeat_is_enough() {
    assert_judged(ONLY_HEARTBEAT_FRESH, &[OUTPUT, PROCESS_GONE], "ok");
}

#[test]
fn a_fresh_heartbeat_with_output_past_its_own_age_is_empty() {
    let keys = [OUTPUT, "output_max_age = '3h'"];
    assert_judged(ONLY_HEARTBEAT_FRESH, &keys, "empty");
}

#[test]
fn fresh_output_is_enough() {
    assert_judged(ONLY_OUTPUT_FRESH, &[OUTPUT, PROCESS_GONE], "ok");
}

#[test]
fn a_living_process_with_no_sign_of_work_is_stuck() {
    let worker = Sandbox::new();
    let _alive = worker.spawn(worker.program("sleep").arg("61.25"));
    assert_judged(BOTH_OLD, &[OUTPUT, PROCESS_ALIVE], "stuck");
    assert_judged(ONLY_OUTPUT_FRESH, &[PROCESS_ALIVE], "stuck");
}

#[test]
fn no_process_and_no_sign_of_work_is_a_zombie() {
    assert_judged(BOTH_OLD, &[OUTPUT, PROCESS_GONE], "zombie");
}

#[test]
fn no_sign_of_work_is_only_stale_if_no_process_is_named() {
    assert_judged(BOTH_OLD, &[OUTPUT], "stale");
}

#[test]
fn a_missing_heartbeat_is_stale() {
    assert_judged(NO_HEARTBEAT, &[], "stale");
}
