//! `large-context` takes its provider from Hermes, and so needs no configuration.

use serde_json::{Value, json};
use simulator::Simulator;

use super::home::Hermes;
use crate::support::{Sandbox, assert_mentions};

fn whose_jobs_send_130k_tokens() -> Hermes {
    let hermes = Hermes::new();
    hermes.job_named("a").logged_call(5, 130_000);
    hermes
}

#[track_caller]
fn assert_one_request(server: &Simulator, path: &str, model: &str, key: &str) {
    let [request] = &server.requests()[..] else {
        panic!("not exactly one request");
    };
    assert_eq!(request.path, path);
    assert_eq!(request.json["model"], model);
    assert_eq!(
        request.header("authorization").unwrap(),
        format!("Bearer {key}")
    );
}

#[test]
fn the_summary_says_when_jobs_send_more_than_was_tested() {
    let hermes = whose_jobs_send_130k_tokens();
    let record = hermes.sandbox.expect("run large-context", "ok");
    assert_mentions(&record["summary"], "tested 20k tokens; your jobs send 130k");
    assert_eq!(hermes.server.requests().len(), 1);
}

#[test]
fn size_auto_sends_the_default_provider_as_much_as_jobs_do() {
    let Hermes { sandbox, server } = whose_jobs_send_130k_tokens();
    let record = sandbox.expect("run large-context --size auto", "ok");
    assert_eq!(record["metrics"]["prompt_chars"], 520_000);
    let path = "/v1/chat/completions";
    assert_one_request(&server, path, "main-model", "sk-ark-secret-key");
}

#[test]
fn a_custom_provider_brings_its_own_wire_model_and_key() {
    let Hermes { sandbox, server } = whose_jobs_send_130k_tokens();
    sandbox.expect("run large-context --provider custom:my-spare", "ok");
    let path = "/v1/spare/anthropic/v1/messages";
    assert_one_request(&server, path, "spare-model", "sk-spare-secret");
}

#[test]
fn a_built_in_provider_takes_its_address_and_key_from_the_env_file() {
    let Hermes { sandbox, server } = whose_jobs_send_130k_tokens();
    sandbox.expect("run large-context --provider deepseek --model d", "ok");
    assert_one_request(&server, "/v1/chat/completions", "d", "sk-deepseek-secret");
}

#[test]
fn with_no_size_in_the_log_auto_goes_by_the_dumps_or_sends_130k_tokens() {
    let Hermes {
        sandbox,
        server: _server,
    } = Hermes::new();
    let chars =
        || sandbox.expect("run large-context --size auto", "ok")["metrics"]["prompt_chars"].take();
    assert_eq!(chars(), 520_000);
    let dump = json!({"request": {"body": {"messages": "x".repeat(300_001)}}});
    sandbox.write(
        ".hermes/sessions/request_dump_cron_a_1.json",
        dump.to_string(),
    );
    assert_eq!(chars(), 300_016);
}

#[test]
fn size_auto_is_streamed_only_if_this_version_streams() {
    for (version, is_streamed) in [("0.19.0", false), ("0.20.1", false), ("0.21.3", true)] {
        let hermes = Hermes::new();
        hermes.install(version);
        hermes.job_named("a").logged_call(5, 1000);
        hermes.sandbox.expect("run large-context --size auto", "ok");
        assert_eq!(
            hermes.server.requests()[0].json["stream"],
            is_streamed,
            "{version}"
        );
    }
}

#[test]
fn an_alias_a_prefixed_model_and_a_later_form_of_variable_are_read_as_hermes_does() {
    let Hermes { sandbox, server } = Hermes::new();
    sandbox.write(
        ".hermes/config.yaml",
        "model: {default: '${env:MODEL}', provider: z-ai}",
    );
    sandbox.write(
        ".hermes/.env",
        format!(
            "MODEL=z-ai/glm-5.1\nGLM_API_KEY=sk-glm-secret\nGLM_BASE_URL={}",
            server.base_url()
        ),
    );
    sandbox.expect("run large-context", "ok");
    assert_one_request(&server, "/v1/chat/completions", "glm-5.1", "sk-glm-secret");
}

fn with_work_profile() -> Sandbox {
    let sandbox = Hermes::new().sandbox;
    sandbox.write(
        ".hermes/profiles/work/config.yaml",
        "model: {default: work-model, provider: custom, base_url: 'http://127.0.0.1:1/v1'}",
    );
    sandbox
}

fn planned_model(sandbox: &Sandbox, flags: &str) -> Value {
    let line = format!("run large-context --dry-run --format json {flags}");
    sandbox.run(&line).json()["model"].take()
}

#[test]
fn a_profile_is_chosen_by_name_or_by_folder() {
    let sandbox = with_work_profile();
    for (flags, model) in [
        ("", "main-model"),
        ("--profile work", "work-model"),
        ("--hermes-home .hermes/profiles/work", "work-model"),
    ] {
        assert_eq!(planned_model(&sandbox, flags), model, "{flags}");
    }
}

#[test]
fn the_active_profile_is_used_unless_another_is_named() {
    let sandbox = with_work_profile();
    sandbox.write(".hermes/active_profile", "work\n");
    assert_eq!(planned_model(&sandbox, ""), "work-model");
    assert_eq!(planned_model(&sandbox, "--profile default"), "main-model");
}
