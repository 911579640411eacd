//! A failure is bounded, and a small control request tells whether size is its cause.

use std::time::Duration;

use simulator::{Reply, wire};

use crate::support::{Sandbox, assert_mentions, column, llm_probe, serve, serve_by_model};

#[test]
fn a_hung_provider_is_a_deadline_in_time_with_nothing_left() {
    let sandbox = Sandbox::new();
    let server = serve_by_model();
    let line = format!("{} --timeout 2s --format json", llm_probe(&server, "hang"));
    let record = sandbox.run(&line).exits(2).bounded_by(3000).json();
    sandbox.assert_deserted();
    assert_eq!(record["reason"], "deadline");
    assert_eq!(record["details"]["control"], "deadline");
    assert_eq!(record["details"]["phase"], "waiting for the first token");
    assert_mentions(&record["summary"], "the provider is down");
}

#[test]
fn keep_alives_are_not_progress_and_a_small_request_tells_why() {
    let sandbox = Sandbox::with_config("probes.large-context = { backoff = ['10ms'] }");
    let server = serve_by_model();
    let url = server.base_url();
    let line =
        format!("run large-context --base-url {url} --model large-hangs --attempt-timeout 2s");
    let record = sandbox.expect(&line, "deadline");

    let attempts = &record["attempts"];
    assert_eq!(column(attempts, "role"), ["main", "control", "main"]);
    assert_eq!(attempts[0]["provider_request_id"], "simulated-request");
    assert_eq!(record["details"]["control"], "ok");
    assert_mentions(&record["summary"], "only large requests are degraded");
    let are_large: Vec<_> = server
        .requests()
        .iter()
        .map(|request| request.body.len() > 80_000)
        .collect();
    assert_eq!(are_large, [true, false, true]);
}

#[test]
fn the_control_request_goes_out_only_where_size_could_explain() {
    let sandbox = Sandbox::new();
    let server = serve_by_model();
    for (model, reason, attempts) in [
        ("http-401", "auth", 1),
        ("http-429", "rate-limit", 1),
        ("http-413", "too-large", 2),
        ("http-502", "server-error", 2),
    ] {
        let record = sandbox.expect(&llm_probe(&server, model), reason);
        let roles = column(&record["attempts"], "role");
        assert_eq!(roles.len(), attempts, "{model}");
    }
}

#[test]
fn a_late_first_token_is_slow() {
    let server = serve(|request| {
        Reply::default()
            .pause(Duration::from_millis(300))
            .then(wire::healthy(request))
    });
    let sandbox = Sandbox::with_config("probes.large-context = { slow_after = '100ms' }");
    sandbox.expect(&llm_probe(&server, "m"), "slow");
}

#[test]
fn the_demo_tells_its_stories_and_leaves_no_trace() {
    let sandbox = Sandbox::with_config("not even TOML");
    let finished = sandbox
        .run("demo")
        .exits(0)
        .says("SIMULATED")
        .says("OK       large-context")
        .says("only large requests")
        .says("stuck-tree  deadline");
    assert!(finished.took < Duration::from_secs(10), "{finished:?}");
    assert!(!sandbox.state().exists());
    sandbox.assert_deserted();
}
