//! What we tell people to put into Hermes does what we say.

use std::fs;
use std::os::unix::fs::symlink;

use super::agent::Hermes;
use crate::support::{BINARY, LoneGuard, column, read_from_repository};

const SETTINGS: &str = ".hermes/config.yaml";

#[test]
fn the_fixes_that_check_prints_clear_it_and_turn_a_hang_into_a_fallback() {
    let hermes = Hermes::new("fallback_providers: [{provider: spare, model: rescue}]");
    let sandbox = &hermes.sandbox;
    let settings = sandbox.read(SETTINGS).replace(
        "api_max_retries: 1",
        "api_max_retries: 1, provider_call_policy: {retries: 2}",
    );
    sandbox.write(
        SETTINGS,
        settings.replacen(
            "    key_env",
            "    request_timeout_seconds: 5\n    key_env",
            1,
        ),
    );
    hermes.create(&[("hung", "provider='ark', model='hang'")]);
    let check = "hermes check --format json --hermes-home .hermes";
    let report = sandbox.run(check).exits(2).json();
    assert_eq!(report["version"], "0.19.0");
    let fixes = column(&report["problems"], "fix");
    let (to_guard, in_hermes) = fixes.split_last().unwrap();
    assert_eq!(in_hermes.len(), 4, "{report:#}");
    for fix in in_hermes {
        sandbox.sh(fix).exits(0);
    }
    assert_eq!(
        column(&sandbox.run(check).json()["problems"], "setting"),
        ["address of ark"]
    );

    let _scheduler = hermes.start_scheduler();
    hermes.trigger(&["hung"]);
    assert_eq!(hermes.statuses("hung"), ["completed"]);
    let requests = hermes.spare.requests();
    assert!(
        requests
            .iter()
            .any(|request| request.json["model"] == "rescue")
    );

    let guard = LoneGuard::start(sandbox);
    sandbox.configure(&format!("guard.listen = '{}'", guard.address));
    hermes.healed.turn_on();
    sandbox
        .sh(&to_guard.replace("probe-runner ", "\"$PR\" "))
        .exits(0);
    sandbox.run(check).exits(0);
}

#[test]
fn hermes_loads_the_skill() {
    let sandbox = Hermes::new("").sandbox;
    sandbox.run("hermes skill --yes").exits(0);
    let script = "from tools.skills_tool import skill_view; print(skill_view('probe-runner'))";
    sandbox
        .sh(&format!("python -c \"{script}\""))
        .exits(0)
        .says(r#""success": true"#)
        .says("hermes heal --yes");
}

#[test]
fn the_example_script_job_delivers_its_alert_intact() {
    let hermes = Hermes::new("");
    let sandbox = &hermes.sandbox;
    let example = read_from_repository("examples/hermes/large-context.sh");
    sandbox.write(".hermes/scripts/large-context.sh", example);
    fs::create_dir_all(sandbox.path(".cargo/bin")).unwrap();
    symlink(BINARY, sandbox.path(".cargo/bin/probe-runner")).unwrap();
    sandbox.configure("probes.large-context = { model = 'http-429', retries = 0 }");
    hermes.create(&[("probe", "script='large-context.sh', no_agent=True")]);

    let _scheduler = hermes.start_scheduler();
    // The second failure in a row is the one that alerts.
    for _ in 0..2 {
        hermes.trigger(&["probe"]);
    }
    assert_eq!(hermes.statuses("probe"), ["completed"; 2]);
    sandbox
        .sh("cat .hermes/cron/output/*/*.md")
        .says("FAILING  large-context  rate-limit")
        .says("HTTP 429: simulated failure");
}
