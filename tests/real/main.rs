//! Tests against real programs. `scripts/test-real` installs those, and runs this with no network but loopback.

#[path = "../support/mod.rs"]
mod support;

mod docker;
mod examples;
mod hermes;
mod install;
mod llama;
mod monitoring;
mod wechat;

use std::path::PathBuf;

/// A program that `scripts/real/install` provides. A missing one is a failure.
fn tool(path: &str) -> PathBuf {
    let path = PathBuf::from(
        std::env::var("PROBE_RUNNER_TOOLS").unwrap_or("/var/tmp/probe-runner-tools".into()),
    )
    .join(path);
    assert!(
        path.exists(),
        "{} is missing: run scripts/test-real",
        path.display()
    );
    path
}

fn assert_isolated() {
    let interfaces = std::fs::read_to_string("/proc/self/net/route").unwrap();
    assert!(
        interfaces.lines().count() <= 1,
        "this must run with no network but loopback: use scripts/test-real"
    );
}

#[test]
fn no_network_is_offline_and_not_an_outage() {
    assert_isolated();
    for url in ["https://api.example.test/v1", "http://192.0.2.1/v1"] {
        support::Sandbox::new().expect(
            &format!("run large-context --base-url {url} --model m --retries 0"),
            "offline",
        );
    }
}
