//! Each of Hermes's runs is recorded once, under its job's name.

use serde_json::json;

use super::evening::{Evening, HEAL};
use crate::hermes::home::Execution::{Completed, Failed, Orphaned};
use crate::hermes::home::{ANSWERED, FELL_BACK, HUNG, Hermes, JOBS, RATE_LIMITED, stamp};
use crate::support::column;

#[test]
fn without_yes_it_changes_nothing() {
    Hermes::after_a_bad_evening().assert_only_reads(|sandbox| {
        sandbox
            .run("hermes heal")
            .exits(2)
            .says("Add --yes to record 10 new runs of 9 jobs")
            .never_says("sk-ark");
        assert!(!sandbox.has(".local/state"));
    });
}

#[test]
fn while_all_is_well_it_records_and_sends_no_token_and_no_word() {
    let evening = Evening::new();
    evening
        .hermes
        .job("每日 digest")
        .ran_logging(30, Completed, &[ANSWERED, ANSWERED])
        .ran_logging(5, Completed, &[FELL_BACK, ANSWERED]);
    evening.hermes.assert_only_reads(|sandbox| {
        for _ in 0..2 {
            assert_eq!(sandbox.run(&format!("{HEAL} --quiet")).exits(0).stdout, "");
        }
    });
    evening.told_nothing();
}

#[test]
fn a_record_has_its_provider_its_tokens_and_its_fallback() {
    let evening = Evening::new();
    evening
        .hermes
        .job("digest")
        .ran_logging(30, Completed, &[ANSWERED, ANSWERED])
        .ran_logging(5, Completed, &[FELL_BACK, ANSWERED]);
    for _ in 0..2 {
        evening.heal().exits(0);
    }
    let records = evening.run("history digest --format json").json_lines();
    let [on_fallback, direct] = &records[..] else {
        panic!("{records:#?}")
    };
    assert_eq!(direct["kind"], "hermes-job");
    assert_eq!(direct["details"]["provider"], "ark");
    assert_eq!(
        direct["metrics"],
        json!({"prompt_tokens": 2000, "output_tokens": 10})
    );
    assert_eq!(on_fallback["reason"], "fallback");
    assert_eq!(
        column(&on_fallback["attempts"], "provider"),
        ["ark", "deepseek"]
    );

    let cost = json!({"job": "digest", "runs": 2, "failed": 0, "saved": 1, "tokens": 2010, "fallback_tokens": 1005});
    assert_eq!(
        evening.run("history --summary --format json").json()["hermes_jobs"],
        json!([cost])
    );
    assert_eq!(
        evening.run("status digest --format json").json()["last_24h"],
        cost
    );
    evening
        .run("status")
        .says("HERMES JOB, LAST 24H")
        .never_says("Probes spent")
        .never_says("breaker");
    evening.run("report --out report.html").exits(0);
    assert!(
        evening
            .hermes
            .sandbox
            .read("report.html")
            .contains("In all: 2 runs")
    );
}

#[test]
fn history_outlasts_the_ledger_and_shows_its_waves() {
    let evening = Evening::new();
    for name in ["a", "b", "c"] {
        let last = json!({"last_run_at": stamp(60), "last_status": "ok"});
        evening
            .hermes
            .job_with(name, &last)
            .ran(120, Failed(RATE_LIMITED))
            .ran(60, Completed);
    }
    evening.heal().exits(0);
    evening.told_nothing();
    evening
        .hermes
        .ledger()
        .execute("DELETE FROM executions", [])
        .unwrap();
    evening.heal().says("Recorded 0 new runs");
    let summary = evening
        .run("history --summary --format json")
        .never_says("sk-ark")
        .json();
    assert_eq!(summary["waves"][0]["jobs"], json!(["a", "b", "c"]));
    assert!(!evening.hermes.sandbox.has_stored("sk-ark"));
}

#[test]
fn a_zombie_is_not_recorded_again_when_hermes_gives_it_up() {
    let evening = Evening::new();
    evening.hermes.job("a").ran(50, Orphaned);
    evening.heal().exits(2);
    evening
        .hermes
        .ledger()
        .execute(
            "UPDATE executions SET status = 'unknown', finished_at = ?",
            [stamp(0)],
        )
        .unwrap();
    evening.heal().exits(2);
    assert_eq!(evening.hermes.sandbox.count_records_of("a"), 1);
}

#[test]
fn a_run_that_seemed_lost_is_recorded_again_if_it_ends() {
    let evening = Evening::new();
    evening.hermes.job("a").ran(50, Orphaned);
    evening.heal().exits(2);
    evening.skip_messages();
    let complete = "UPDATE executions SET status = 'completed', finished_at = ?";
    evening
        .hermes
        .ledger()
        .execute(complete, [stamp(0)])
        .unwrap();
    evening.heal().exits(0);
    evening.told(&["RECOVERED a"]);
}

#[test]
fn two_profiles_do_not_replace_each_other() {
    let evening = Evening::new();
    let sandbox = &evening.hermes.sandbox;
    sandbox.sh("cp -R .hermes other");
    sandbox.write(JOBS, "{");
    for _ in 0..2 {
        evening.heal().exits(3);
        evening.run(&format!("{HEAL} --hermes-home other")).exits(0);
    }
    evening.told(&["UNKNOWN hermes-heal"]);
}

#[test]
fn status_tells_two_jobs_of_one_name_apart_by_their_ids() {
    let evening = Evening::new();
    for id in ["one", "two"] {
        evening
            .hermes
            .job_with(id, &json!({"name": "twin"}))
            .ran(5, Completed);
    }
    evening.configure("jobs.id-one.rerun = 'never'");
    evening.heal();
    evening
        .run("status")
        .says("id-one")
        .says("id-two")
        .never_says("never");
}

#[test]
fn steps_that_are_killed_or_run_together_record_and_queue_once() {
    let evening = Evening::after_a_wave(&["a", "b"]);
    evening.healed.turn_on();
    let script = format!(
        r#"for delay in 0.005 0.01 0.02 0.03 0.05 0.08; do timeout -s KILL $delay "$PR" {HEAL} & done; wait; "$PR" {HEAL} & "$PR" {HEAL}; wait"#
    );
    evening.hermes.sandbox.sh(&script);
    evening.heal();
    for name in ["a", "b"] {
        assert_eq!(evening.hermes.sandbox.count_records_of(name), 1);
    }
    let report = evening.run("hermes heal --format json").json();
    assert_eq!(column(&report["troubled"], "fate"), ["queued"; 2]);
}

#[test]
fn a_job_with_the_name_of_a_probe_is_kept_apart_from_it() {
    let evening = Evening::new();
    evening.hermes.job("large-context").ran(5, Failed(HUNG));
    evening.heal();
    assert_eq!(
        evening
            .hermes
            .sandbox
            .count_records_of("Hermes job large-context"),
        1
    );
}

#[test]
fn a_home_that_cannot_be_read_is_told() {
    let evening = Evening::new();
    evening.hermes.sandbox.write(JOBS, "{");
    evening.heal().exits(3).says("half-written");
    evening.told(&["UNKNOWN hermes-heal", "half-written"]);
}

#[test]
fn schedule_prints_its_line() {
    Evening::new()
        .run("schedule --heal")
        .exits(0)
        .says("*/5 * * * * ")
        .says("hermes heal --yes --quiet --config")
        .never_says("no channel");
    Hermes::new()
        .sandbox
        .run("schedule --heal")
        .exits(0)
        .says("no channel will be told");
}
