//! `hermes check` flags settings that do not do what they seem to.

use serde_json::json;

use super::home::{ENV, Hermes, SETTINGS};
use crate::support::{Guard, Sandbox, column};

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
        "hermes config set providers.custom.request_timeout_seconds 240"
    );
}

#[test]
fn with_probe_it_ranks_providers() {
    let hermes = Hermes::new();
    let sandbox = &hermes.sandbox;
    let with_timeout = "providers:\n  custom: {request_timeout_seconds: 240}\n  ark";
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

const FALLBACK: &str = "fallback_providers: [{provider: deepseek, model: deepseek-v4-flash}]";

fn flagged(sandbox: &Sandbox) -> Vec<String> {
    let report = sandbox.run("hermes check --format json").json();
    column(&report["problems"], "setting")
        .into_iter()
        .map(str::to_owned)
        .collect()
}

fn with_a_pinned_job(version: &str) -> Hermes {
    let hermes = Hermes::new();
    hermes.install(version);
    hermes.job_with("pinned", &json!({"provider": "ark", "model": "m"}));
    hermes
}

#[test]
fn its_advice_is_for_the_installed_version_and_covers_the_fallbacks() {
    for (version, expected) in [
        (
            "0.19.0",
            [
                "providers.custom.request_timeout_seconds",
                "providers.deepseek.request_timeout_seconds",
                "address of ark",
            ]
            .as_slice(),
        ),
        ("0.20.1", &["providers.deepseek.stale_timeout_seconds"]),
        (
            "0.21.3",
            &["providers.deepseek.stale_timeout_seconds", "pins on ark"],
        ),
    ] {
        let hermes = with_a_pinned_job(version);
        hermes.add_settings(FALLBACK);
        assert_eq!(flagged(&hermes.sandbox), expected, "{version}");
    }
}

#[test]
fn a_timeout_under_the_name_of_a_custom_fallback_works() {
    let hermes = Hermes::new();
    hermes.add_settings("fallback_providers: [{provider: ark, model: other}]");
    replace_in_settings(
        &hermes.sandbox,
        "    key_env",
        "    request_timeout_seconds: 60\n    key_env",
    );
    assert_eq!(
        flagged(&hermes.sandbox),
        ["providers.custom.request_timeout_seconds"]
    );
}

#[test]
fn all_is_well_only_once_the_guard_has_a_fallback_for_a_drip() {
    for version in ["0.19.0", "0.21.3"] {
        let Hermes { sandbox, server } = with_a_pinned_job(version);
        let guard = Guard::start(sandbox);
        guard
            .sandbox
            .run(&format!("hermes guard --listen {} --yes", guard.address))
            .exits(0);
        let hermes = Hermes {
            sandbox: guard.stop(),
            server,
        };
        assert_eq!(flagged(&hermes.sandbox), ["fallback of ark"]);
        hermes.add_settings(FALLBACK);
        let timeouts = "providers:\n  deepseek: {request_timeout_seconds: 180, stale_timeout_seconds: 120}\n  ark";
        replace_in_settings(&hermes.sandbox, "providers:\n  ark", timeouts);
        hermes.sandbox.run("hermes check").exits(0);
    }
}

#[test]
fn a_request_timeout_that_was_right_before_the_guard_is_too_short_behind_it() {
    let Hermes {
        sandbox,
        server: _server,
    } = with_a_pinned_job("0.19.0");
    replace_in_settings(
        &sandbox,
        "  ark:\n",
        "  custom: {request_timeout_seconds: 180}\n  ark:\n",
    );
    let guard = Guard::start(sandbox);
    guard
        .sandbox
        .run(&format!("hermes guard --listen {} --yes", guard.address))
        .exits(0);
    guard
        .sandbox
        .run("hermes check")
        .says("config set providers.custom.request_timeout_seconds 570");
    replace_in_settings(&guard.sandbox, "180", "570");
    assert_eq!(flagged(&guard.sandbox), ["fallback of ark"]);
}

#[test]
fn it_flags_a_comment_after_a_key_and_a_log_that_hides_successes() {
    let hermes = Hermes::new();
    hermes.add_settings("logging: {level: WARNING}");
    hermes.sandbox.write(
        ENV,
        hermes.sandbox.read(ENV) + "\nKIMI_API_KEY=sk-kimi-secret # mine\n",
    );
    hermes
        .sandbox
        .run("hermes check")
        .exits(2)
        .says("KIMI_API_KEY: ")
        .says("logging.level INFO")
        .never_says("sk-kimi");
}
