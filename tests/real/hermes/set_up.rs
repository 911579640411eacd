//! What we tell people to put into Hermes does what we say.

use std::fs;
use std::os::unix::fs::symlink;

use super::agent::Hermes;
use crate::support::{BINARY, column, read_from_repository};

#[test]
fn the_fix_that_check_prints_turns_a_hang_into_a_fallback() {
    let hermes = Hermes::new("fallback_providers: [{provider: spare, model: rescue}]");
    let sandbox = &hermes.sandbox;
    hermes.create(&[("hung", "provider='ark', model='hang'")]);
    let report = sandbox
        .run("hermes check --format json --hermes-home .hermes")
        .exits(2)
        .json();
    let [fix] = column(&report["problems"], "fix")[..] else {
        panic!("not exactly one problem: {report:#}");
    };
    sandbox.sh(fix).exits(0);
    sandbox.run("hermes check").exits(0);

    let _scheduler = hermes.start_scheduler();
    hermes.trigger(&["hung"]);
    assert_eq!(hermes.statuses("hung"), ["completed"]);
    let requests = hermes.spare.requests();
    assert!(
        requests
            .iter()
            .any(|request| request.json["model"] == "rescue")
    );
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
