//! `hermes rerun` has Hermes run again what a provider fault or a dead owner failed.

use serde_json::{Value, json};

use super::home::Execution::Failed;
use super::home::{ANSWERED, HUNG, Hermes, TOOL_RAN};
use crate::support::{text, wait_until};

#[test]
fn without_yes_it_only_says_what_it_would_do() {
    Hermes::after_a_bad_evening().assert_only_reads(|sandbox| {
        sandbox
            .run("hermes rerun")
            .exits(0)
            .says("Add --yes to re-run 3 jobs");
    });
}

#[test]
fn a_running_job_is_skipped_even_if_it_is_named() {
    Hermes::after_a_bad_evening().assert_only_reads(|sandbox| {
        sandbox.run("hermes rerun long").exits(0).says("skip");
        sandbox.run("hermes rerun long --yes").exits(1).says("skip");
    });
}

/// Adds jobs that failed as the others did, each with a reason of its own not to be run again.
fn add_jobs_to_leave_alone(hermes: &Hermes) {
    for (name, fields) in [
        ("paused", json!({"enabled": false})),
        ("counted", json!({"repeat": {"times": 3}})),
        ("old", json!({})),
        ("down", json!({"model": "http-503"})),
    ] {
        hermes.job_with(name, &fields).ran(15, Failed(HUNG));
    }
    hermes.sandbox.configure("jobs.old.superseded_by = 'hung'");
}

/// Completes each job that falls due, until three have. The job `dead` produces nothing.
fn play_the_scheduler(hermes: &Hermes) {
    let mut played = Vec::new();
    wait_until("three jobs to fall due", || {
        for name in hermes.due_jobs() {
            if !played.contains(&name) {
                hermes.job_named(&name).answered(0, "", response_of(&name));
                played.push(name);
            }
        }
        played.len() == 3
    });
}

fn response_of(job: &str) -> &'static str {
    match job {
        "dead" => "(No response generated)",
        _ => "done",
    }
}

/// Gives the last action that was reported for a job, and its summary.
fn fate_of(job: &str, lines: &[Value]) -> String {
    let last = lines.iter().rfind(|line| line["job"] == job).unwrap();
    format!("{} {}", text(&last["action"]), text(&last["summary"]))
}

#[test]
fn it_takes_what_it_should_probes_first_and_judges_by_the_output() {
    let hermes = Hermes::after_a_bad_evening();
    add_jobs_to_leave_alone(&hermes);
    let running = hermes
        .sandbox
        .start("hermes rerun --yes --batch 2 --format json");
    play_the_scheduler(&hermes);
    let lines = running.finish().exits(2).never_says("sk-ark").json_lines();

    for (job, start) in [
        ("limited", "completed"),
        ("hung", "completed"),
        ("dead", "failed"),
        ("down", "not run"),
        ("paused", "skip paused"),
        ("counted", "skip repeat-limited"),
        ("old", "skip superseded"),
        ("stuck", "skip running"),
        ("recovered", "skip recovered"),
        ("script", "skip exit-code"),
    ] {
        let fate = fate_of(job, &lines);
        assert!(fate.starts_with(start), "{job}: {fate}");
    }

    // Each batch has one probe, which is sent as the jobs' own requests are.
    let mut probes = hermes.server.requests();
    probes.retain(|request| request.json["model"] == "main-model");
    assert_eq!(probes.len(), 2);
    for probe in probes {
        assert_eq!(probe.json["stream"], false);
        assert!(probe.body.len() > 500_000);
    }
}

#[test]
fn it_waits_for_the_wave_to_pass_but_not_for_ever() {
    let hermes = Hermes::new();
    hermes
        .job_with("a", &json!({"model": "http-429"}))
        .ran(5, Failed(HUNG));
    let before = hermes.fingerprint();
    hermes
        .sandbox
        .run("hermes rerun --yes --wait 1s")
        .exits(2)
        .says("not run")
        .bounded_by(2000);
    assert!(hermes.server.requests().len() > 1);
    assert_eq!(hermes.fingerprint(), before);
}

#[test]
fn it_says_which_jobs_had_already_called_tools() {
    let hermes = Hermes::new();
    hermes.job("clean").ran_logging(5, Failed(HUNG), &[]);
    hermes
        .job("busy")
        .ran_logging(5, Failed(HUNG), &[ANSWERED, TOOL_RAN]);
    hermes.job("unlogged").ran(5, Failed(HUNG));
    let lines = hermes
        .sandbox
        .run("hermes rerun --format json")
        .json_lines();
    let called: Vec<_> = lines
        .iter()
        .map(|line| line["called_tools"].as_bool())
        .collect();
    assert_eq!(called, [Some(false), Some(true), None]);
    hermes
        .sandbox
        .run("hermes rerun")
        .says("already made 1 tool call");
}

#[test]
fn it_takes_in_a_job_that_fails_meanwhile() {
    let hermes = Hermes::new();
    hermes.job("first").ran(5, Failed(HUNG));
    hermes.job_with("second", &json!({"model": "another"}));
    let running = hermes.sandbox.start("hermes rerun --yes");
    wait_until("the first job", || hermes.due_jobs() == ["first"]);
    hermes.job_named("second").ran(1, Failed(HUNG));
    hermes.job_named("first").answered(0, "", "done");
    wait_until("the second job", || hermes.due_jobs().len() == 2);
    hermes.job_named("second").answered(0, "", "done");
    running.finish().exits(0).says("2 of 2 jobs completed");
}

#[test]
fn with_no_follow_it_leaves_one_batch_due() {
    let hermes = Hermes::new();
    for name in ["a", "b", "c"] {
        hermes.job(name).ran(5, Failed(HUNG));
    }
    hermes
        .sandbox
        .run("hermes rerun --yes --no-follow --batch 2")
        .exits(0)
        .says("2 of 3 jobs are due");
    assert_eq!(hermes.due_jobs(), ["a", "b"]);
}
