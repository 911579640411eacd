//! `hermes migrate` moves jobs to another provider, and back.

use serde_json::{Value, json};

use super::home::Execution::Failed;
use super::home::{HUNG, Hermes, JOBS};
use crate::support::text;

const MIGRATE: &str = "hermes migrate --from ark --to deepseek --model d --yes";
const UNDO: &str = "hermes migrate --undo --yes";

/// Only the first of these jobs is an agent's job that is pinned to `ark`.
fn with_four_jobs() -> Hermes {
    let hermes = Hermes::new();
    let url = hermes.server.base_url();
    let pinned = json!({"provider": "custom:ark", "model": "m", "base_url": url});
    hermes.job_with("pinned", &pinned);
    hermes.job("loose");
    hermes.job_with("script", &json!({"no_agent": true, "provider": "ark"}));
    hermes.job_with("other", &json!({"provider": "my-spare", "model": "s"}));
    hermes
}

fn after_a_wave_on_ark() -> Hermes {
    let hermes = Hermes::new();
    for name in ["a", "b", "c"] {
        hermes
            .job_with(name, &json!({"provider": "ark"}))
            .ran(9, Failed(HUNG));
    }
    hermes
}

#[test]
fn without_yes_it_only_shows_the_difference() {
    Hermes::after_a_bad_evening().assert_only_reads(|sandbox| {
        sandbox
            .run("hermes migrate --from ark --to deepseek --model d --pin")
            .exits(0)
            .says("+ provider=deepseek");
    });
}

#[test]
fn nothing_moves_to_a_model_that_fails_its_probe_or_is_left_to_undo() {
    let hermes = with_four_jobs();
    let before = hermes.jobs();
    let sandbox = &hermes.sandbox;
    sandbox
        .run("hermes migrate --from ark --to deepseek --model http-401 --yes")
        .exits(2)
        .says("nothing was changed");
    assert_eq!(hermes.jobs(), before);
    sandbox.run(UNDO).exits(3).says("no migration to undo");
}

#[test]
fn three_fields_of_a_pinned_job_move_together() {
    let hermes = with_four_jobs();
    let mut expected = hermes.jobs();
    expected[0]["provider"] = json!("deepseek");
    expected[0]["model"] = json!("d");
    expected[0]["base_url"] = Value::Null;

    hermes
        .sandbox
        .run(MIGRATE)
        .exits(0)
        .says("Moved 1 job")
        .says("loose: not pinned")
        .says("script: a script job");
    assert_eq!(hermes.jobs(), expected);
}

#[test]
fn undo_restores_those_fields_alone_and_only_once() {
    let hermes = with_four_jobs();
    let sandbox = &hermes.sandbox;
    let mut expected = hermes.jobs();
    sandbox.run(MIGRATE).exits(0);

    // Hermes runs the job in the meantime.
    let mut moved = hermes.jobs();
    moved[0]["last_status"] = json!("ok");
    sandbox.write(JOBS, json!({"jobs": moved}).to_string());
    expected[0]["last_status"] = json!("ok");

    sandbox.run(UNDO).exits(0);
    assert_eq!(hermes.jobs(), expected);
    sandbox.run(UNDO).exits(3).says("no migration to undo");
}

#[test]
fn a_provider_that_hermes_does_not_have_is_refused() {
    let hermes = after_a_wave_on_ark();
    for providers in ["--from arc --to deepseek", "--from ark --to ollama"] {
        let line = format!("hermes migrate {providers} --model d --yes");
        hermes.sandbox.run(&line).exits(3);
    }
}

#[test]
fn a_wave_stays_with_the_provider_that_had_it() {
    let hermes = after_a_wave_on_ark();
    hermes.sandbox.run(MIGRATE).exits(0);
    hermes.sandbox.run("hermes triage").says("Wave on ark");
}

#[test]
fn the_command_that_it_prints_names_only_what_failed() {
    let hermes = after_a_wave_on_ark();
    hermes
        .job_with("well", &json!({"provider": "ark"}))
        .answered(5, "", "done");
    let report = hermes
        .sandbox
        .run(&format!("{MIGRATE} --format json"))
        .exits(0)
        .json();
    let line = text(&report["rerun"]).replace("probe-runner ", "") + " --no-follow";
    hermes.sandbox.run(&line).exits(0).never_says("well");
    assert_eq!(hermes.due_jobs(), ["a", "b", "c"]);
}

#[test]
fn the_probe_goes_with_the_jobs_and_comes_back_with_them() {
    for configuration in [
        "",
        "[providers.ark]\nbase_url = '${URL}'\nmodel = 'main-model'\n",
        "[probes.large-context] # mine\nkind = 'llm'\nprovider = \"ark\" # for now\n",
        "probes.large-context = { kind = 'llm', model = \"main-model\", retries = 0 }\n",
    ] {
        let mut hermes = after_a_wave_on_ark();
        hermes.sandbox.set("URL", hermes.server.base_url());
        let sandbox = &hermes.sandbox;
        sandbox.configure(configuration);
        let probed = || sandbox.expect("run large-context", "ok")["attempts"][0]["model"].take();
        sandbox.run(MIGRATE).exits(0);
        assert_eq!(probed(), "d", "{configuration}");
        sandbox.run(UNDO).exits(0);
        assert_eq!(probed(), "main-model");
        assert_eq!(
            sandbox
                .read(".config/probe-runner/config.toml")
                .replace(" ,", ","),
            configuration
        );
    }
}

#[test]
fn an_undo_waits_until_the_old_provider_passes() {
    let hermes = Hermes::new();
    hermes.job_with("a", &json!({"provider": "ark", "model": "http-503"}));
    hermes.sandbox.run(MIGRATE).exits(0);
    hermes
        .sandbox
        .run(UNDO)
        .exits(2)
        .says("nothing was changed");
    assert_eq!(hermes.jobs()[0]["provider"], "deepseek");
    hermes.sandbox.run(&format!("{UNDO} --skip-probe")).exits(0);
}

#[test]
fn it_says_when_a_pin_costs_the_fallback() {
    for (version, expected) in [("0.19.0", json!([])), ("0.21.3", json!(["loose"]))] {
        let hermes = with_four_jobs();
        hermes.install(version);
        hermes.add_settings("fallback_providers: [{provider: my-spare, model: s}]");
        let plan = hermes
            .sandbox
            .run("hermes migrate --from ark --to deepseek --model d --pin --format json")
            .json();
        assert_eq!(plan["losing_fallback"], expected);
    }
}
