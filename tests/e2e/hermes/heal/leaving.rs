//! What is not re-run is left to a person, who is told so with a command that works.

use serde_json::json;

use super::evening::Evening;
use crate::hermes::home::Execution::{Failed, Orphaned, Running};
use crate::hermes::home::{ANSWERED, ENV, HEARTBEAT, HUNG, stamp};
use crate::support::{column, minutes_ago, text};

/// Runs the command that a job's latest record advises, without waiting for the re-run.
fn follow_advice(evening: &Evening, job: &str) {
    let records = evening
        .run(&format!("history {job} --format json"))
        .json_lines();
    let (_, command) = text(&records[0]["advice"])
        .split_once("probe-runner ")
        .unwrap();
    let command = command.replace("--wait 2h", "--size 2000");
    evening.run(&format!("{command} --no-follow"));
}

#[test]
fn a_promised_re_run_that_will_not_come_is_told_once_and_costs_nothing() {
    let evening = Evening::after_a_wave(&["a"]);
    evening.heal().exits(1);
    evening.told(&["To be re-run: a"]);
    evening.configure("jobs.a.rerun = 'never'");
    for _ in 0..2 {
        evening.heal().exits(2).says("Recorded 0 new runs");
    }
    evening.told(&[
        "Needs a person, since its table says",
        "Read the output of a",
    ]);
    let summary = evening.run("history --summary --format json").json();
    assert_eq!(summary["hermes_jobs"][0]["runs"], 1);
}

#[test]
fn giving_up_on_a_job_whose_owner_keeps_dying_is_told() {
    let evening = Evening::new();
    evening.healed.turn_on();
    evening.hermes.job("a").ran_logging(20, Orphaned, &[]);
    for minutes in [18, 16] {
        evening.heal().exits(1);
        assert_eq!(evening.hermes.due_jobs(), ["a"]);
        evening.change_job("a", "next_run_at", json!(stamp(-600)));
        evening
            .hermes
            .job_named("a")
            .ran_logging(minutes, Orphaned, &[]);
    }
    evening.told(&["FAILING a since", "To be re-run: zombie"]);
    evening.heal().exits(2);
    evening.told(&[
        "NOW FAILING a",
        "Needs a person, since it has been re-run 2 times",
    ]);
}

#[test]
fn a_provider_that_no_probe_could_pass_needs_a_person_at_once() {
    for (ceiling, keys, why) in [(100, None, "tokens_per_day"), (9000, Some(""), "ARK")] {
        let evening = Evening::after_a_wave(&["a"]);
        evening.configure(&format!("providers.ark.tokens_per_day = {ceiling}"));
        if let Some(keys) = keys {
            evening.hermes.sandbox.write(ENV, keys);
        }
        evening.heal().exits(2);
        evening.told(&["Needs a person, since its provider cannot be probed", why]);
        assert_eq!(evening.probes_sent(), 0);
        evening
            .hermes
            .job("other")
            .ran_logging(20, Failed(HUNG), &[ANSWERED]);
        follow_advice(&evening, "a");
        assert_eq!(evening.hermes.due_jobs(), ["a"]);
    }
}

#[test]
fn the_advised_command_re_runs_an_old_failure_and_one_that_does_not_pass_by_itself() {
    let evening = Evening::new();
    evening.healed.turn_on();
    let hermes = &evening.hermes;
    hermes.job("old").ran_logging(25 * 60, Failed(HUNG), &[]);
    hermes
        .job("unpaid")
        .ran_logging(20, Failed("RuntimeError: HTTP 402: no credit"), &[ANSWERED]);
    hermes
        .job("own-fault")
        .ran_logging(20, Failed("The feed is gone."), &[]);
    evening.heal().exits(2);
    for job in ["old", "unpaid"] {
        follow_advice(&evening, job);
    }
    assert_eq!(hermes.due_jobs(), ["old", "unpaid"]);
}

#[test]
fn a_wave_does_not_hide_how_to_start_the_scheduler() {
    let evening = Evening::after_a_wave(&["a"]);
    let last_tick = minutes_ago(40).as_second().to_string();
    evening.hermes.sandbox.write(HEARTBEAT, last_tick);
    evening.heal();
    evening.told(&["To be re-run: a", "hermes gateway"]);
}

#[test]
fn a_job_that_fails_its_last_run_is_told_as_failing_and_then_stops_counting() {
    let evening = Evening::new();
    let hermes = &evening.hermes;
    evening.heal().exits(0);
    hermes.sandbox.write(
        ".hermes/cron/output/id-deleted/2020-01-01_00-00-00.md",
        "# Cron Job: a reminder (FAILED)\n",
    );
    hermes.job_named("deleted").ran_just_now(Failed(HUNG));
    hermes
        .job_with("finished", &json!({"state": "completed", "enabled": false}))
        .ran_just_now(Failed(HUNG));
    evening.heal().exits(2);
    evening.told(&[
        "FAILING 2 Hermes jobs",
        "must be created again: a reminder, finished",
    ]);
    evening.heal().exits(0);
    evening.told(&["Never completed"]);
    evening.run("status").exits(0);
    evening
        .run("hermes triage")
        .says("a reminder")
        .says("ls -t");
}

#[test]
fn a_run_that_hermes_gave_up_is_not_repeated_while_its_owner_lives() {
    let evening = Evening::new();
    evening.healed.turn_on();
    evening.hermes.job("wedged").ran_logging(50, Running, &[]);
    let give_up = "UPDATE executions SET status = 'unknown', finished_at = ?";
    evening
        .hermes
        .ledger()
        .execute(give_up, [stamp(0)])
        .unwrap();
    evening.heal().exits(2).says("may still be running");
    assert_eq!(evening.hermes.due_jobs(), [""; 0]);
}

#[test]
fn a_failure_is_told_once_its_job_is_resumed_and_again_under_a_new_name() {
    let evening = Evening::new();
    evening
        .hermes
        .job_with("a", &json!({"enabled": false}))
        .ran(5, Failed("The feed is gone."));
    evening.heal().exits(0);
    evening.told_nothing();
    evening.change_job("a", "enabled", json!(true));
    evening.heal().exits(2);
    evening.told(&["FAILING a since"]);
    evening.change_job("a", "name", json!("b"));
    for _ in 0..2 {
        evening.heal().exits(2);
    }
    evening.told(&["FAILING b since", "NO LONGER CHECKED a"]);
}

#[test]
fn a_job_that_awaits_its_re_run_and_has_missed_a_slot_is_listed_once() {
    let evening = Evening::after_a_wave(&["a"]);
    evening.change_job("a", "next_run_at", json!(stamp(10)));
    let report = evening.run("hermes heal --format json").json();
    assert_eq!(column(&report["troubled"], "fate"), ["queued"]);
}
