//! Hermes's ledger calls many a failure completed, or has no row for it.

use serde_json::json;

use super::home::Execution::{Completed, Failed, Running};
use super::home::{ANSWERED, FELL_BACK, HUNG, Hermes, stamp};
use crate::support::{assert_mentions, column, minutes_ago, text};

const ASKED: &str = "OpenAI client created (chat_completion_request, shared=False)";

#[test]
fn a_run_that_only_retries_is_waiting_and_then_stuck_on_its_provider() {
    let hermes = Hermes::new();
    for (name, minutes) in [("hung", 11), ("slow", 5)] {
        hermes
            .job(name)
            .ran_logging(minutes, Running, &[ASKED])
            .logged(1, "OpenAI client closed")
            .logged(1, ASKED);
    }
    assert_eq!(hermes.problems(), ["hung stuck"]);
    assert_eq!(hermes.triage()["problems"][0]["provider"], "ark");
    hermes
        .sandbox
        .run("hermes triage")
        .says("Waiting: slow")
        .never_says("Healthy");
}

#[test]
fn a_skipped_slot_is_a_problem_though_the_next_run_has_moved_on() {
    let hermes = Hermes::new();
    let hourly = json!({"kind": "cron", "expr": "0 * * * *"});
    let every = |minutes: u32| json!({"kind": "interval", "minutes": minutes});
    for (name, schedule, next_run_at) in [
        ("cron", &hourly, json!(stamp(-30))),
        ("interval", &every(60), json!(stamp(-30))),
        ("never-again", &every(600), json!(null)),
        ("on-time", &every(600), json!(stamp(-30))),
        ("catching-up", &hourly, json!(stamp(1))),
    ] {
        hermes
            .job_with(
                name,
                &json!({"schedule": schedule, "next_run_at": next_run_at}),
            )
            .ran(130, Completed);
    }
    let mut problems = hermes.problems();
    problems.sort();
    assert_eq!(
        problems,
        ["cron stale", "interval stale", "never-again stale"]
    );
}

#[test]
fn an_iteration_limit_and_an_error_for_an_answer_are_failures() {
    let hermes = Hermes::new();
    hermes.job("looping").ran_logging(
        9,
        Completed,
        &[ANSWERED, "Turn ended: reason=max_iterations_reached(6/6)"],
    );
    hermes.job("relayed").answered(
        8,
        "",
        "API call failed after 3 retries: HTTP 429: slow down",
    );
    hermes
        .job("confessed")
        .answered(7, "", "[CRON_FAILURE] The feed gave HTTP 429.");
    assert_eq!(
        hermes.problems(),
        [
            "looping truncated",
            "relayed rate-limit",
            "confessed exit-code"
        ]
    );
    let report = hermes.triage();
    assert_eq!(report["problems"][1]["provider"], "ark");
    assert_eq!(report["problems"][2]["provider"], json!(null));
}

#[test]
fn a_blocked_job_and_a_failed_delivery_are_failures_with_or_without_a_row() {
    let hermes = Hermes::new();
    let last = |minutes, status: &str, error: Option<&str>| json!({"last_run_at": stamp(minutes), "last_status": status, "last_delivery_error": error});
    hermes
        .job_with("blocked", &last(9, "blocked_config", None))
        .ran(9, Completed);
    hermes
        .job_with("blocked-since", &last(8, "blocked_config", None))
        .ran(90, Completed);
    hermes
        .job_with("lost", &last(7, "ok", Some("chat not found")))
        .ran(7, Completed);
    hermes
        .job_with("lost-later", &last(6, "delivery_failed", None))
        .ran(6, Completed);
    hermes
        .job_with("queued", &last(5, "delivery_queued", None))
        .ran(5, Completed);
    assert_eq!(
        hermes.problems(),
        [
            "blocked config",
            "blocked-since config",
            "lost connect",
            "lost-later connect"
        ]
    );
    hermes.sandbox.run("hermes rerun").says("nothing to re-run");
}

#[test]
fn a_paused_job_and_one_that_ran_on_a_fallback_are_notes() {
    let hermes = Hermes::new();
    hermes
        .job_with("off", &json!({"enabled": false, "state": "paused"}))
        .ran(9, Failed(HUNG));
    hermes
        .job("saved")
        .ran_logging(5, Completed, &[FELL_BACK, ANSWERED]);
    hermes
        .job("half")
        .ran_logging(5, Completed, &[ANSWERED, FELL_BACK, ANSWERED]);
    hermes
        .sandbox
        .run("hermes triage")
        .exits(0)
        .says("off is paused")
        .never_says("half");
    let record = hermes.sandbox.expect("run hermes-cron", "ok");
    assert_mentions(
        &record["summary"],
        "saved ran wholly on the fallback deepseek",
    );
}

#[test]
fn a_quiet_monitor_is_held_to_no_expectation() {
    let hermes = Hermes::new();
    hermes
        .sandbox
        .configure("jobs.watch.expect.matches = 'changed'");
    hermes.job("watch").answered(5, "", "");
    let rewrite = r"for f in .hermes/cron/output/*/*; do printf '# Cron Job\n\n**Mode:** monitor\n**Status:** no_change\n' > $f; done";
    hermes.sandbox.sh(rewrite).exits(0);
    hermes.sandbox.run("hermes triage").exits(0);
}

#[test]
fn a_log_in_another_zone_still_shows_a_runs_progress() {
    let hermes = Hermes::new();
    let job = hermes.job("long");
    job.ran(40, Running);
    let session = super::home::in_shanghai(40, "%Y%m%d_%H%M%S");
    for minutes in [40, 1] {
        let eight_hours_behind = minutes_ago(minutes + 8 * 60)
            .strftime("%F %T,000")
            .to_string();
        job.log_line(&eight_hours_behind, &session, ANSWERED);
    }
    let report = hermes.triage();
    assert_eq!(column(&report["running"], "job"), ["long"]);
    assert_eq!(report["running"][0]["progressing"], true);
}

#[test]
fn neither_a_skipped_slot_nor_age_hides_the_command_that_re_runs_a_job() {
    let hermes = Hermes::new();
    hermes
        .job_with(
            "skipped",
            &json!({"schedule": {"kind": "interval", "minutes": 60}}),
        )
        .ran(130, Completed);
    hermes.job("old").ran(50 * 60, Failed(HUNG));
    hermes.job("never").ran(5, Failed(HUNG));
    hermes.sandbox.configure("jobs.never.rerun = 'never'");
    let report = hermes.triage();
    let line = text(&report["next"]["command"])
        .replace("probe-runner ", "")
        .replace("--wait 2h", "--no-follow");
    hermes
        .sandbox
        .run(&line)
        .exits(0)
        .says("only if you name it");
    assert_eq!(hermes.due_jobs(), ["old"]);
}
