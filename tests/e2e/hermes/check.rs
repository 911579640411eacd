//! `hermes check` flags settings that do not do what they seem to.

use super::home::{Hermes, SETTINGS};
use crate::support::{Sandbox, column};

const FLAWED_SETTINGS: &str = "\
agent:
  provider_call_policy: {backoff_seconds: '[3, 15]'}
fallback_providers:
- provider: deepseek
- {provider: xiaomi, model: x}
";

fn replace_in_settings(sandbox: &Sandbox, old: &str, new: &str) {
    sandbox.write(SETTINGS, sandbox.read(SETTINGS).replace(old, new));
}

#[test]
fn it_changes_nothing() {
    Hermes::after_a_bad_evening().assert_only_reads(|sandbox| {
        sandbox.run("hermes check").exits(2);
    });
}

#[test]
fn it_flags_settings_that_do_nothing() {
    let hermes = Hermes::new();
    let sandbox = &hermes.sandbox;
    let with_timeout = "    request_timeout_seconds: 60\n    key_env";
    replace_in_settings(sandbox, "    key_env", with_timeout);
    sandbox.write(SETTINGS, sandbox.read(SETTINGS) + FLAWED_SETTINGS);

    let report = sandbox
        .run("hermes check --format json")
        .exits(2)
        .never_says("sk-")
        .says("ARK_API_KEY")
        .json();
    assert_eq!(
        column(&report["problems"], "setting"),
        [
            "fallback_providers[0]",
            "fallback_providers[1]",
            "agent.provider_call_policy.backoff_seconds",
            "agent.provider_call_policy",
            "providers.ark.request_timeout_seconds",
            "providers.custom.request_timeout_seconds",
        ]
    );
    assert_eq!(
        report["problems"][5]["fix"],
        "hermes config set providers.custom.request_timeout_seconds 180"
    );
}

#[test]
fn with_probe_it_ranks_providers() {
    let hermes = Hermes::new();
    let sandbox = &hermes.sandbox;
    let with_timeout = "providers:\n  custom: {request_timeout_seconds: 180}\n  ark";
    replace_in_settings(sandbox, "providers:\n  ark", with_timeout);
    replace_in_settings(sandbox, "main-model", "http-503");

    let report = sandbox
        .run("hermes check --probe --format json")
        .exits(0)
        .json();
    assert_eq!(
        column(&report["providers"], "name"),
        ["my-spare", "deepseek", "ark"]
    );
}

#[test]
fn its_advice_keeps_the_profile() {
    let hermes = Hermes::new();
    let sandbox = &hermes.sandbox;
    sandbox.write(
        ".hermes/profiles/work/config.yaml",
        "model: {default: m, provider: deepseek}",
    );
    sandbox
        .run("hermes check --profile work")
        .says("profiles/work' hermes config set providers.deepseek.");
}
