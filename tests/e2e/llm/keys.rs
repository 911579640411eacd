//! A key goes to its own provider and nowhere else.

use std::fs;

use serde_json::json;
use simulator::{Reply, Request, Simulator};

use crate::support::{CLOSED_URL, Sandbox, llm_probe, serve, serve_by_model, wait_until};

/// The padding puts the key where a long message is cut.
fn echo_the_key(request: &Request) -> Reply {
    let key = request.header("authorization").unwrap();
    let message = format!("{} bad key {key} {key}", "x".repeat(470));
    let body = json!({"error": {"message": message}});
    Reply::whole(401, &[("x-request-id", key)], body)
}

#[test]
fn an_echoed_key_appears_nowhere() {
    let server = serve(echo_the_key);
    let probe = llm_probe(&server, "m");
    let mut sandbox = Sandbox::new();
    sandbox.set("KEY", "sk-VERYSECRET0123456789");
    for format in ["text", "json", "junit", "nagios"] {
        sandbox
            .run(&format!("{probe} --api-key-env KEY -v --format {format}"))
            .exits(2)
            .says("auth")
            .never_says("sk-V");
    }
    assert!(sandbox.has_stored("[redacted]"));
    assert!(!sandbox.has_stored("sk-V"));
}

#[test]
fn a_key_is_on_no_command_line_and_in_no_environment() {
    let server = serve_by_model();
    let sandbox = Sandbox::with_config("env_file = '.env'");
    sandbox.write(".config/probe-runner/.env", "KEY=sk-from-the-file");
    let _running = sandbox.start(&format!("{} --api-key-env KEY", llm_probe(&server, "hang")));
    wait_until("the request", || !server.requests().is_empty());

    let processes = sandbox.processes();
    assert_eq!(processes.len(), 3, "{processes:?}");
    for process in processes {
        assert!(!process.command_line.contains("sk-from"), "{process:?}");
        // Only Linux shows an environment.
        if let Ok(environment) = fs::read_to_string(format!("/proc/{}/environ", process.pid)) {
            assert!(!environment.contains("sk-from"), "{process:?}");
        }
    }
}

#[test]
fn a_key_that_is_pasted_for_a_variables_name_is_not_shown() {
    let line =
        format!("run large-context --base-url {CLOSED_URL} --model m --api-key-env sk-pasted-key");
    Sandbox::new().run(&line).exits(3).never_says("sk-pasted");
}

/// Configures a key and a header for `own`, and gives what `--base-url` then sends to `target`.
fn request_to(target: &Simulator, own: &Simulator) -> Request {
    let mut sandbox = Sandbox::with_config(&format!(
        "probes.large-context.provider = 'p'
         [providers.p]
         base_url = '{}'
         model = 'm'
         api_key_env = 'KEY'
         headers = {{ x-team = 'ours' }}",
        own.base_url()
    ));
    sandbox.set("KEY", "sk-only-for-p");
    let line = format!("run large-context --base-url {}", target.base_url());
    sandbox.expect(&line, "ok");
    target.requests().remove(0)
}

#[test]
fn base_url_keeps_the_key_and_headers_for_the_providers_own_host() {
    let own = serve_by_model();
    let request = request_to(&own, &own);
    assert_eq!(
        request.header("authorization"),
        Some("Bearer sk-only-for-p")
    );
    assert_eq!(request.header("x-team"), Some("ours"));
}

#[test]
fn base_url_never_inherits_another_hosts_key_or_headers() {
    let own = serve_by_model();
    let other = serve_by_model();
    let request = request_to(&other, &own);
    assert_eq!(request.header("authorization"), None);
    assert_eq!(request.header("x-team"), None);
}
