use serde_json::json;

use super::report;
use crate::cron::ticker::{HEARTBEAT_FILE, LAST_SUCCESS_FILE};
use crate::fixture::{
    BAD_KEY, COMPLETED, RATE_LIMITED, RUNNING, SCRIPT_TIMED_OUT, STUCK, TestHome, TestRun, ZOMBIE,
    minutes_ago,
};

const CHECK_GATEWAY: &str = "gateway status";
const RERUN: &str = "hermes rerun --wait 2h --yes";
const RESTART_GATEWAY: &str = "gateway restart";
const CHANGE_PROVIDER: &str = "hermes check --probe";
const READ_OUTPUT: &str = "ls -t";

const ENDED_BY_WATCHDOG: TestRun = TestRun::failed(
    "TimeoutError: Cron job 'a' idle for 23s (limit 20s) — last activity: initializing",
);

/// Each run belongs to a job of its own.
fn home_with_jobs_that_ran(runs: &[TestRun]) -> TestHome {
    let jobs: Vec<_> = (0..runs.len())
        .map(|index| json!({"id": index.to_string(), "provider": "deepseek"}))
        .collect();
    let home = TestHome::with_jobs(&jobs);
    for (index, run) in runs.iter().enumerate() {
        home.add_run(&index.to_string(), *run);
    }
    home
}

#[track_caller]
fn assert_next_step(home: &TestHome, words: &str) {
    let command = report(&home.snapshot()).next.unwrap().command;
    assert!(command.contains(words), "`{command}` lacks `{words}`");
}

#[test]
fn the_next_step_is_the_remedy_for_the_most_pressing_problem() {
    let cases = [
        (vec![SCRIPT_TIMED_OUT], READ_OUTPUT),
        (vec![ENDED_BY_WATCHDOG], READ_OUTPUT),
        (vec![SCRIPT_TIMED_OUT, BAD_KEY], CHANGE_PROVIDER),
        (vec![BAD_KEY, STUCK], RESTART_GATEWAY),
        (vec![STUCK, RATE_LIMITED], RERUN),
        (vec![ZOMBIE], RERUN),
    ];
    for (runs, words) in cases {
        assert_next_step(&home_with_jobs_that_ran(&runs), words);
    }
}

#[test]
fn a_ticker_in_trouble_comes_before_any_failed_run() {
    for old_file in [HEARTBEAT_FILE, LAST_SUCCESS_FILE] {
        let home = home_with_jobs_that_ran(&[RATE_LIMITED]);
        home.write(HEARTBEAT_FILE, &minutes_ago(0).as_second().to_string());
        home.write(old_file, &minutes_ago(60).as_second().to_string());
        assert_next_step(&home, CHECK_GATEWAY);
    }
}

#[test]
fn a_missed_slot_points_at_the_gateway() {
    let home = TestHome::with_job(json!({"next_run_at": minutes_ago(60)}), &[]);
    assert_next_step(&home, CHECK_GATEWAY);
}

#[test]
fn healthy_jobs_need_no_next_step() {
    let triage = report(&home_with_jobs_that_ran(&[COMPLETED, RUNNING]).snapshot());
    assert!(triage.problems.is_empty());
    assert!(triage.next.is_none());
}

#[test]
fn a_failure_that_a_later_run_cleared_is_history() {
    let home = TestHome::with_job(json!({}), &[RATE_LIMITED, COMPLETED]);
    let triage = report(&home.snapshot());
    assert!(triage.problems.is_empty());
    assert_eq!(triage.cleared, 1);
}

#[test]
fn three_jobs_that_fail_on_one_provider_are_a_wave() {
    let triage = report(&home_with_jobs_that_ran(&[RATE_LIMITED; 3]).snapshot());
    assert_eq!(triage.waves.len(), 1);
    assert_eq!(triage.waves[0].provider, "deepseek");
}
