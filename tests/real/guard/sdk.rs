//! `client.py` makes calls through the real SDKs of OpenAI and Anthropic.

use std::time::Duration;

use serde_json::{Value, json};

use crate::machine::tool;
use crate::support::{Sandbox, repository_path};

pub const WIRES: [&str; 3] = ["chat", "messages", "responses"];

pub fn client_sandbox(configuration: &str) -> Sandbox {
    let mut sandbox = Sandbox::with_config(configuration);
    sandbox.limit = Duration::from_secs(200);
    sandbox.set("KEY", "test-key");
    sandbox.set("PYTHON", tool("sdks/bin/python").display());
    sandbox.set(
        "CLIENT",
        repository_path("tests/real/guard/client.py").display(),
    );
    sandbox
}

pub fn call(wire: &str, model: &str, stream: bool) -> Value {
    json!({ "wire": wire, "model": model, "stream": stream })
}

/// Makes the calls as a job under `guard --provider`.
pub fn through_guard(sandbox: &Sandbox, provider: &str, calls: &[Value]) -> Vec<Value> {
    run_client(
        sandbox,
        &format!(r#""$PR" guard --provider {provider} --"#),
        calls,
    )
}

pub fn at_address(sandbox: &Sandbox, base_url: &str, calls: &[Value]) -> Vec<Value> {
    let variables = format!(
        "OPENAI_BASE_URL={base_url}/v1 ANTHROPIC_BASE_URL={base_url} OPENAI_API_KEY=$KEY ANTHROPIC_API_KEY=$KEY"
    );
    run_client(sandbox, &variables, calls)
}

fn run_client(sandbox: &Sandbox, prefix: &str, calls: &[Value]) -> Vec<Value> {
    let script = format!(r#"{prefix} "$PYTHON" "$CLIENT" '{}'"#, json!(calls));
    let results = sandbox.sh(&script).exits(0).json_lines();
    assert_eq!(results.len(), calls.len());
    results
}
