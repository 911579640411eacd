//! A wave is one incident, which lasts until its re-runs have ended. Any other failing job has its own.

use serde_json::json;

use super::evening::Evening;
use crate::hermes::home::Execution::{Completed, Failed, Running};
use crate::hermes::home::{ANSWERED, FELL_BACK, HEARTBEAT, HUNG, TOOL_RAN, stamp};
use crate::support::minutes_ago;

const SCRIPT_FAILED: &str = "Script exited with code 1";

#[test]
fn a_wave_is_told_while_the_provider_is_down_and_again_with_its_outcome() {
    let evening = Evening::after_a_wave(&["a", "b"]);
    evening
        .hermes
        .job("c")
        .ran_logging(20, Failed(HUNG), &[ANSWERED, TOOL_RAN]);
    evening.heal().exits(2);
    evening.told(&[
        "FAILING 3 Hermes jobs on ark",
        "deadline",
        "To be re-run: a, b",
        "Needs a person, since it had made 1 tool call: c",
    ]);

    evening.healed.turn_on();
    evening.run("run large-context").exits(0);
    evening.heal();
    evening.told_nothing();

    evening.run_due_jobs(Completed);
    evening.heal().exits(2);
    evening.told(&[
        "RECOVERED 2 of 3 Hermes jobs on ark",
        "Re-run and completed: a, b",
        "Needs a person, since it had made 1 tool call: c",
        "hermes rerun",
    ]);
    evening.run("status").exits(2);
}

#[test]
fn the_outcome_does_not_credit_the_provider_with_a_fallbacks_work() {
    let evening = Evening::after_a_wave(&["a", "b"]);
    evening.heal();
    evening.skip_messages();
    let hermes = &evening.hermes;
    hermes
        .job_named("a")
        .ran_logging(2, Completed, &[FELL_BACK, ANSWERED]);
    hermes
        .job_named("b")
        .ran_just_now(Failed("The feed is gone."));
    evening.heal();
    evening.told(&[
        "FAILING b since",
        "RECOVERED 1 of 2 Hermes jobs on ark",
        "Completed on a later run, but on a fallback: a",
        "Failed again for another cause: b",
    ]);
}

#[test]
fn the_outcome_does_not_wait_for_a_probe_that_has_not_run_again() {
    let evening = Evening::after_a_wave(&["a"]);
    evening.configure("probes.large-context.backoff = ['1ms']");
    evening.run("run large-context").exits(2);
    evening.healed.turn_on();
    evening.heal();
    evening.skip_messages();
    evening.run_due_jobs(Completed);
    for _ in 0..2 {
        evening.heal().exits(0);
    }
    evening.told(&[
        "RECOVERED 1 of 1 Hermes job on ark",
        "Re-run and completed: a",
        "STILL FAILING large-context",
    ]);
    evening.run("run large-context").exits(0);
    evening.told(&["RECOVERED large-context"]);
}

#[test]
fn a_bad_key_does_not_hide_in_a_wave_and_each_job_has_its_next_step() {
    let evening = Evening::new();
    let hermes = &evening.hermes;
    hermes
        .job("keyed")
        .ran_logging(30, Failed("RuntimeError: HTTP 401: no"), &[ANSWERED]);
    hermes
        .job("hung")
        .ran_logging(20, Failed(HUNG), &[ANSWERED]);
    evening.heal();
    evening.told(&[
        "hung (deadline), keyed (auth)",
        "rerun id-keyed --any-failure",
        "rerun --wait 2h --yes",
    ]);
}

#[test]
fn a_large_wave_names_every_job() {
    let evening = Evening::new();
    let names: Vec<_> = (0..40)
        .map(|number| format!("wechat-article-job-{number:02}"))
        .collect();
    for (index, name) in names.iter().enumerate() {
        let tools = vec![TOOL_RAN; index.saturating_sub(32)];
        evening
            .hermes
            .job(name)
            .ran_logging(20, Failed(HUNG), &tools);
    }
    evening.heal();
    evening.told(&names.iter().map(String::as_str).collect::<Vec<_>>());
}

#[test]
fn jobs_are_named_though_a_probe_has_told_of_the_outage_and_a_wave_is_told_as_it_grows() {
    let evening = Evening::new();
    evening.configure("probes.large-context.backoff = ['1ms']");
    evening.run("run large-context").exits(2);
    evening.told(&["FAILING large-context"]);
    for (name, news) in [
        ("a", Some("1 Hermes job")),
        ("b", None),
        ("c", Some("To be re-run: a, b, c")),
        ("d", None),
    ] {
        evening.hermes.job(name).ran_just_now(Failed(HUNG));
        evening.heal();
        match news {
            Some(part) => evening.told(&[part]),
            None => evening.told_nothing(),
        }
    }
}

#[test]
fn neither_a_failing_script_nor_an_old_failure_hides_a_wave() {
    let evening = Evening::new();
    evening
        .hermes
        .job_with("script", &json!({"no_agent": true}))
        .ran(300, Failed(SCRIPT_FAILED));
    for name in ["x", "y", "z"] {
        evening
            .hermes
            .job(name)
            .ran_logging(2000, Failed(HUNG), &[]);
    }
    evening.heal();
    evening.told(&["FAILING script", "3 Hermes jobs", "over 24 hours old"]);
    for name in ["a", "b", "c"] {
        evening.hermes.job(name).ran_just_now(Failed(HUNG));
    }
    evening.heal();
    evening.told(&["To be re-run: a, b, c"]);
}

#[test]
fn a_failing_job_counts_until_it_passes_or_is_paused() {
    let evening = Evening::new();
    for name in ["monthly", "paused"] {
        evening
            .hermes
            .job_with(name, &json!({"no_agent": true}))
            .ran(20 * 1440, Failed(SCRIPT_FAILED));
    }
    evening.heal();
    evening.told(&["FAILING monthly", "FAILING paused"]);
    evening.change_job("paused", "enabled", json!(false));
    evening.heal();
    evening.told(&["NO LONGER CHECKED paused"]);
    evening.run("status").exits(2);
    evening.hermes.job_named("monthly").ran_just_now(Completed);
    evening.heal().exits(0);
    evening.told(&["RECOVERED monthly"]);
    evening.run("status").exits(0);
}

#[test]
fn a_dead_scheduler_is_one_incident_and_nothing_is_made_due() {
    let evening = Evening::after_a_wave(&["a"]);
    evening.healed.turn_on();
    evening
        .hermes
        .job_with("late", &json!({"next_run_at": stamp(30)}));
    evening
        .hermes
        .sandbox
        .write(HEARTBEAT, minutes_ago(40).as_second().to_string());
    evening
        .heal()
        .exits(2)
        .says("scheduler is down")
        .never_says("late");
    evening.told(&["FAILING hermes-heal", "ticker is stale"]);
    assert_eq!(evening.probes_sent(), 0);
}

#[test]
fn a_stuck_run_and_a_missed_slot_are_told_once() {
    let evening = Evening::new();
    evening.hermes.job("stuck").ran(45, Running);
    evening
        .hermes
        .job_with("late", &json!({"next_run_at": stamp(30)}));
    for _ in 0..2 {
        evening.heal().exits(2);
    }
    evening.told(&["FAILING stuck", "FAILING late"]);
}

#[test]
fn a_job_that_was_just_resumed_has_skipped_no_slot() {
    let evening = Evening::new();
    let hourly = json!({"schedule": {"kind": "interval", "minutes": 60}});
    evening
        .hermes
        .job_with("resumed", &hourly)
        .ran(300, Completed);
    evening.heal().exits(0);
    evening.told_nothing();
}

#[test]
fn jobs_that_live_on_a_fallback_are_one_warning() {
    let evening = Evening::new();
    evening.heal();
    for name in ["a", "b"] {
        let job = evening.hermes.job(name);
        for minutes in [9, 6, 3] {
            job.ran_logging(minutes, Completed, &[FELL_BACK, ANSWERED]);
        }
        evening.heal().exits(0);
    }
    evening.told(&["DEGRADED a", "on the fallback deepseek"]);
}

#[test]
fn hermes_cron_does_not_repeat_what_heal_has_told() {
    let evening = Evening::after_a_wave(&["a"]);
    evening.heal();
    evening.told(&["To be re-run: a"]);
    evening.run("run hermes-cron").exits(2);
    evening.told_nothing();
}
