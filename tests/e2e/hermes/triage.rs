//! `hermes triage`, and the probes and gates that share its view, say which jobs are in trouble.

use serde_json::{Value, json};

use super::home::Execution::{Failed, Running};
use super::home::{HUNG, Hermes, stamp};
use crate::support::{Sandbox, assert_mentions, column, items, minutes_ago};

fn triage(sandbox: &Sandbox) -> Value {
    sandbox
        .run("hermes triage --format json")
        .exits(2)
        .never_says("sk-ark")
        .json()
}

#[test]
fn it_names_each_problem() {
    Hermes::after_a_bad_evening().assert_only_reads(|sandbox| {
        let report = triage(sandbox);
        let jobs = column(&report["problems"], "job");
        let reasons = column(&report["problems"], "reason");
        let problems: Vec<_> = jobs.into_iter().zip(reasons).collect();
        assert_eq!(
            problems,
            [
                ("ancient", "auth"),
                ("limited", "rate-limit"),
                ("hung", "deadline"),
                ("dead", "zombie"),
                ("stuck", "stuck"),
                ("script", "exit-code"),
                ("hollow", "expectation"),
            ]
        );
        assert_eq!(column(&report["running"], "job"), ["long"]);
    });
}

#[test]
fn failures_on_one_provider_at_one_time_are_a_wave() {
    let report = triage(&Hermes::after_a_bad_evening().sandbox);
    let [wave] = items(&report["waves"]) else {
        panic!("not exactly one wave: {report:#}");
    };
    assert_eq!(wave["provider"], "ark");
    assert_eq!(wave["jobs"], json!(["hung", "limited", "recovered"]));
    assert_eq!(wave["scripts_stayed_green"], true);
}

#[test]
fn its_text_ends_with_what_to_type_next() {
    Hermes::after_a_bad_evening().assert_only_reads(|sandbox| {
        let finished = sandbox.run("hermes triage").says("Wave on ark");
        let advice = "probe-runner hermes rerun --wait 2h --yes\n";
        assert!(finished.stdout.ends_with(advice), "{finished:?}");
    });
}

#[test]
fn the_hermes_cron_probe_counts_the_problems() {
    Hermes::after_a_bad_evening().assert_only_reads(|sandbox| {
        let record = sandbox.expect("run hermes-cron", "auth");
        assert_mentions(&record["summary"], "7 problems");
    });
}

/// The number that matters is in the response, and the prompt has a better one.
fn with_an_empty_feed() -> Hermes {
    let hermes = Hermes::new();
    hermes
        .job("feed")
        .answered(5, "say new=9", "30/30 ok, new=0");
    hermes
}

#[test]
fn a_completed_job_of_which_nothing_is_expected_is_no_problem() {
    with_an_empty_feed()
        .sandbox
        .run("hermes triage")
        .exits(0)
        .says("No problems");
}

#[test]
fn a_stale_ticker_a_missed_slot_and_an_unmet_expectation_are_problems() {
    let hermes = with_an_empty_feed();
    let sandbox = &hermes.sandbox;
    sandbox.configure(r"jobs.feed.expect.min.'new=(\d+)' = 1");
    hermes.job_with("late", &json!({"next_run_at": stamp(30)}));
    hermes.job_with(
        "paused",
        &json!({"next_run_at": stamp(30), "enabled": false}),
    );
    let last_tick = minutes_ago(40).as_second().to_string();
    sandbox.write(".hermes/cron/ticker_heartbeat", last_tick);

    let report = triage(sandbox);
    assert_eq!(
        column(&report["problems"], "job"),
        ["(scheduler)", "late", "feed"]
    );
}

#[test]
fn a_run_that_is_queued_behind_a_working_one_is_not_stuck() {
    let hermes = Hermes::new();
    hermes.job("long").ran(60, Running).logged_call(1, 9);
    hermes.job("next").ran(59, Running);
    let enqueue = "UPDATE executions SET status = 'claimed' WHERE job_id = 'id-next'";
    hermes.ledger().execute(enqueue, []).unwrap();

    let report = hermes.sandbox.run("hermes triage --format json").json();
    assert_eq!(report["problems"], json!([]));
    assert_eq!(column(&report["running"], "job"), ["long", "next"]);
    hermes.sandbox.run("hermes rerun").never_says("Add --yes");
}

#[test]
fn a_failure_that_the_ledger_evicted_or_that_is_old_is_not_forgotten() {
    let hermes = Hermes::new();
    let last_run =
        json!({"last_status": "error", "last_error": HUNG, "last_run_at": stamp(18 * 60)});
    hermes.job_with("evicted", &last_run);
    hermes.job("weekly").ran(20 * 1440, Failed(HUNG));

    let sandbox = &hermes.sandbox;
    let report = sandbox.run("hermes triage --format json").json();
    assert_eq!(column(&report["problems"], "job"), ["weekly", "evicted"]);
    assert_eq!(report["running"], json!([]));
    sandbox
        .run("hermes rerun")
        .says("re-run 1 job,")
        .says("older than --since");
}

#[test]
fn a_heartbeat_probe_reads_a_hermes_job() {
    let sandbox = Hermes::after_a_bad_evening().sandbox;
    sandbox.configure(
        "probes.a = { kind = 'heartbeat', file = 'none', hermes_job = 'stuck' }
         probes.b = { kind = 'heartbeat', file = 'none', hermes_job = 'DEAD' }",
    );
    sandbox.expect("run a", "stuck");
    sandbox.expect("run b", "zombie");
}

#[test]
fn preflight_reads_a_hermes_job() {
    let sandbox = Hermes::after_a_bad_evening().sandbox;
    sandbox
        .run("preflight recovered")
        .exits(0)
        .says("completed 10m");
    sandbox.run("preflight dead").exits(2).says("zombie");
    sandbox
        .run("preflight hollow")
        .exits(2)
        .says("NO    script exists")
        .says("its script failed");
}
