//! A healthy run is one large, fresh and honest request.

use serde_json::Value;
use simulator::Simulator;

use crate::support::{Sandbox, llm_probe, number, serve_by_model, text};

/// Probes a healthy model with a key, and gives the record.
fn run_healthy(server: &Simulator, sandbox: &mut Sandbox) -> Value {
    sandbox.set("KEY", "sk-test-key");
    let line = format!("{} --api-key-env KEY", llm_probe(server, "healthy"));
    sandbox.expect(&line, "ok")
}

#[test]
fn each_run_sends_one_large_prompt_that_no_cache_has_seen() {
    let server = serve_by_model();
    let mut sandbox = Sandbox::new();
    for _ in 0..2 {
        run_healthy(&server, &mut sandbox);
    }
    let [first, second] = &server.requests()[..] else {
        panic!("not one request a run");
    };
    let first = text(&first.json["messages"][0]["content"]);
    let second = text(&second.json["messages"][0]["content"]);
    assert!(first.len() >= 80_000);
    assert_ne!(first[..12], second[..12]);
}

#[test]
fn the_request_is_a_plain_stream_that_says_who_sends_it() {
    let server = serve_by_model();
    run_healthy(&server, &mut Sandbox::new());
    let request = &server.requests()[0];
    assert_eq!(request.path, "/v1/chat/completions");
    assert_eq!(request.json["stream"], true);
    assert_eq!(request.json.get("temperature"), None);
    assert_eq!(request.header("authorization"), Some("Bearer sk-test-key"));
    let agent = request.header("user-agent").unwrap();
    assert!(agent.starts_with("probe-runner/"), "{agent}");
}

#[test]
fn the_record_identifies_the_request() {
    let server = serve_by_model();
    let record = run_healthy(&server, &mut Sandbox::new());
    let attempt = &record["attempts"][0];
    assert_eq!(
        server.requests()[0].header("x-client-request-id"),
        attempt["client_request_id"].as_str()
    );
    assert_eq!(attempt["provider_request_id"], "simulated-request");
    assert_eq!(attempt["model"], "healthy");
}

#[test]
fn the_record_has_the_size_and_the_time_to_the_first_token() {
    let record = run_healthy(&serve_by_model(), &mut Sandbox::new());
    assert!(number(&record["metrics"]["prompt_tokens"]) > 19_000);
    assert!(record["metrics"]["first_token_ms"].is_u64());
}
