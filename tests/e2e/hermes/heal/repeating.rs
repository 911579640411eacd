//! Only what is safe is re-run, only once a provider passes, and only so often.

use serde_json::json;
use simulator::{Reply, wire};

use super::evening::{Evening, HEAL};
use crate::hermes::home::Execution::{Completed, Failed, Orphaned};
use crate::hermes::home::{ANSWERED, HUNG, LOG, TOOL_RAN, stamp};
use crate::support::{LoneGuard, items, minutes_ago, serve, text};

#[test]
fn it_repeats_only_a_run_in_which_nothing_can_have_happened() {
    let evening = Evening::new();
    evening.healed.turn_on();
    evening.configure("jobs.always.rerun = 'always'\njobs.always-script.rerun = 'always'\njobs.never.rerun = 'never'");
    let hermes = &evening.hermes;
    for (name, fields, messages) in [
        ("safe", json!({}), [].as_slice()),
        ("always", json!({}), &[ANSWERED, TOOL_RAN]),
        ("never", json!({}), &[]),
        ("tools", json!({}), &[TOOL_RAN]),
        ("answered", json!({}), &[ANSWERED]),
        ("scripted", json!({"script": "pre.py"}), &[]),
        ("counted", json!({"repeat": {"times": 3}}), &[]),
        ("paused", json!({"enabled": false}), &[]),
    ] {
        hermes
            .job_with(name, &fields)
            .ran_logging(20, Failed(HUNG), messages);
    }
    hermes.job("unlogged").ran(20, Failed(HUNG));
    hermes.job("old").ran_logging(25 * 60, Failed(HUNG), &[]);
    hermes
        .job("own-fault")
        .ran_logging(20, Failed("The feed is gone."), &[]);
    hermes.job("zombie").ran_logging(20, Orphaned, &[]);
    hermes
        .job_with("always-script", &json!({"no_agent": true}))
        .ran(20, Failed("Script exited with code 1"));
    let mut expected = hermes.jobs();

    let report = evening
        .run(&format!("{HEAL} --format json"))
        .exits(2)
        .json();
    assert_eq!(
        hermes.due_jobs(),
        ["safe", "always", "zombie", "always-script"]
    );
    for (job, why) in [
        ("never", "never"),
        ("tools", "1 tool call"),
        ("answered", "a model had answered"),
        ("scripted", "script would run again"),
        ("counted", "use up"),
        ("unlogged", "does not show"),
        ("old", "24 hours"),
        ("own-fault", "job's own"),
    ] {
        let line = items(&report["troubled"])
            .iter()
            .find(|line| line["job"] == job)
            .unwrap();
        assert!(text(&line["why"]).contains(why), "{line}");
    }
    for (before, after) in expected
        .as_array_mut()
        .unwrap()
        .iter_mut()
        .zip(items(&hermes.jobs()))
    {
        if after["manual_run_at"].is_string() {
            before["next_run_at"] = after["next_run_at"].clone();
            before["manual_run_at"] = after["manual_run_at"].clone();
        }
    }
    assert_eq!(hermes.jobs(), expected);
}

#[test]
fn an_answer_with_no_usage_is_seen_in_what_follows_it() {
    let (asked, closed) = (
        "OpenAI client created (request)",
        "OpenAI client closed (request_complete)",
    );
    let evening = Evening::new();
    evening.healed.turn_on();
    let hermes = &evening.hermes;
    hermes
        .job("retried")
        .ran_logging(40, Failed(HUNG), &[asked, closed, asked, closed]);
    hermes
        .job("died-asking")
        .ran_logging(30, Orphaned, &[asked]);
    hermes
        .job("died-in-a-tool")
        .ran_logging(30, Orphaned, &[asked, closed]);
    let job = hermes.job("parallel-tools");
    job.ran(5, Failed(HUNG)).logged(6, asked).logged(6, closed);
    let tool = format!(
        "{},500 INFO agent.tool_executor: {TOOL_RAN}\n",
        minutes_ago(6).strftime("%F %T")
    );
    hermes.sandbox.write(LOG, hermes.sandbox.read(LOG) + &tool);
    job.logged(5, asked);
    hermes
        .ledger()
        .execute(
            "UPDATE executions SET started_at = ? WHERE job_id = 'id-parallel-tools'",
            [stamp(7)],
        )
        .unwrap();
    hermes
        .ledger()
        .execute(
            "UPDATE executions SET finished_at = ? WHERE job_id = 'id-parallel-tools'",
            [stamp(4)],
        )
        .unwrap();
    let finished = evening.heal();
    assert_eq!(
        finished.stdout.matches("a model had answered").count(),
        2,
        "{finished:?}"
    );
    assert_eq!(hermes.due_jobs(), ["retried", "died-asking"]);
}

#[test]
fn a_log_that_leaves_out_successes_shows_nothing() {
    let evening = Evening::after_a_wave(&["a"]);
    evening.healed.turn_on();
    evening.hermes.add_settings("logging: {level: WARNING}");
    evening.heal().exits(2).says("does not show");
}

#[test]
fn it_re_runs_in_batches_and_takes_in_what_failed_meanwhile() {
    let evening = Evening::after_a_wave(&["a", "b", "c"]);
    evening.healed.turn_on();
    let step = || evening.run(&format!("{HEAL} --batch 2"));
    step().exits(1);
    step().exits(1).says("the batch is full");
    assert_eq!(evening.probes_sent(), 1);
    assert_eq!(evening.run_due_jobs(Completed), ["a", "b"]);
    evening.hermes.job("d").ran_just_now(Failed(HUNG));
    step();
    assert_eq!(evening.run_due_jobs(Completed), ["c", "d"]);
    step().exits(0).says("repaired");
    assert_eq!(evening.probes_sent(), 2);
}

#[test]
fn it_tries_twice_and_then_says_so() {
    let evening = Evening::after_a_wave(&["a"]);
    evening.healed.turn_on();
    for _ in 0..2 {
        evening.heal().exits(1);
        assert_eq!(evening.run_due_jobs(Failed(HUNG)), ["a"]);
    }
    evening.told(&["To be re-run: a"]);
    evening.heal().exits(2);
    evening.told(&[
        "Needs a person, since it has been re-run 2 times: a",
        "hermes rerun",
    ]);
    assert_eq!(evening.hermes.due_jobs(), [""; 0]);
}

#[test]
fn its_probes_have_the_jobs_size_and_back_off_after_three_failures() {
    let evening = Evening::after_a_wave(&["a", "b"]);
    evening
        .hermes
        .job("well")
        .ran(5, Completed)
        .logged_call(5, 30_000);
    for _ in 0..5 {
        evening
            .run("hermes heal --yes")
            .exits(1)
            .says("does not pass yet");
    }
    assert_eq!(evening.probes_sent(), 3);
    assert!(evening.hermes.server.requests()[0].body.len() > 120_000);
}

#[test]
fn its_probes_keep_to_the_ceiling() {
    let evening = Evening::after_a_wave(&["a"]);
    evening.healed.turn_on();
    evening.configure("providers.ark.tokens_per_day = 700");
    evening.heal().exits(1);
    evening.run_due_jobs(Failed(HUNG));
    evening.heal().exits(1).says("tokens_per_day");
    assert_eq!(evening.probes_sent(), 1);
}

#[test]
fn a_pass_at_one_address_does_not_speak_for_a_job_that_pins_another() {
    let evening = Evening::after_a_wave(&["a", "b"]);
    evening.healed.turn_on();
    let broken = serve(|_| Reply::json(503, json!({})));
    let healthy = serve(wire::healthy);
    for (job, server) in [("a", &healthy), ("b", &broken)] {
        evening.change_job(job, "provider", json!("custom"));
        evening.change_job(job, "model", json!("m"));
        evening.change_job(job, "base_url", json!(server.base_url()));
    }
    evening.heal().exits(1);
    assert_eq!(evening.hermes.due_jobs(), ["a"]);
    assert!(!broken.requests().is_empty());
}

#[test]
fn a_step_whose_repair_fails_is_not_also_recorded_as_a_pass() {
    let evening = Evening::after_a_wave(&["a"]);
    evening.healed.turn_on();
    evening.hermes.sandbox.sh("mkdir .hermes/cron/.jobs.lock");
    evening.heal().exits(3);
    assert_eq!(evening.hermes.sandbox.count_records_of("hermes-heal"), 1);
}

#[test]
fn a_fallback_of_hermes_counts_only_if_the_job_would_reach_it() {
    for (version, model, is_rerun) in [
        ("0.19.0", "main-model", true),
        ("0.21.3", "main-model", false),
        ("0.19.0", "hang", false),
        ("0.20.1", "hang", true),
    ] {
        let evening = Evening::after_a_wave(&["a"]);
        evening.change_job("a", "model", json!(model));
        evening.hermes.install(version);
        evening
            .hermes
            .add_settings("fallback_providers: [{provider: deepseek, model: deepseek-v4-flash}]");
        evening.run(&format!("{HEAL} --timeout 1s")).exits(1);
        assert_eq!(
            evening.hermes.due_jobs().len(),
            usize::from(is_rerun),
            "{version} {model}"
        );
    }
}

#[test]
fn the_guards_fallback_serves_a_pinned_job_and_a_guard_that_is_down_is_told() {
    let evening = Evening::after_a_wave(&["a"]);
    evening.change_job("a", "model", json!("main-model"));
    evening.hermes.install("0.21.3");
    evening
        .hermes
        .add_settings("fallback_providers: [{provider: deepseek, model: d}]");
    let sandbox = &evening.hermes.sandbox;
    let guard = LoneGuard::start(sandbox);
    let listen = format!("--listen {}", guard.address);
    evening
        .run(&format!("hermes guard {listen} --yes"))
        .exits(0);
    drop(guard);
    evening.skip_messages();

    evening
        .hermes
        .job_named("a")
        .ran_just_now(Failed("RuntimeError: Connection error."));
    evening.heal().exits(2);
    evening.told(&[
        "FAILING hermes-heal",
        "does not answer",
        "connect: the guard is down",
        "To be re-run: a",
        "Next: ",
    ]);

    let _guard = LoneGuard::start_after(&format!("set -- {listen}"), sandbox);
    evening.heal().exits(1);
    assert_eq!(evening.hermes.due_jobs(), ["a"]);
    evening.told(&["RECOVERED hermes-heal"]);
}
