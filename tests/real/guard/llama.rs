//! What the guard gives an SDK is held against what a real llama.cpp server gives it directly.

use nix::libc::{SIGCONT, SIGSTOP};
use serde_json::{Value, json};

use super::sdk::{WIRES, at_address, call, client_sandbox, through_guard};
use crate::llama_server::LlamaServer;
use crate::support::{Running, Sandbox, name_case, repository_path, serve_by_model};

const PORT: u16 = 18932;
/// These differ between two runs of the same request.
const OF_ONE_RUN: [&str; 5] = ["id", "call_id", "created", "created_at", "timings"];

#[test]
fn real_answers_pass_through_whole_and_a_stopped_server_is_left_for_the_fallback() {
    // The model's own template has no tools, and a cache would change the usage from one run to the next.
    let template = repository_path("tests/real/guard/tools.jinja");
    let server = LlamaServer::start(
        PORT,
        &[
            "--no-cache-prompt",
            "--jinja",
            "--chat-template-file",
            template.to_str().unwrap(),
        ],
    );
    for wire in WIRES {
        name_case(wire);
        let spare = serve_by_model();
        let configuration = |first_output: &str| {
            format!(
                "providers.llama = {{ base_url = '{}/v1', api_key_env = 'KEY', fallback = ['spare'], guard.first_output = '{first_output}' }}
                 providers.spare = {{ base_url = '{}', model = 'healthy', api = '{wire}' }}",
                server.origin(),
                spare.base_url()
            )
        };
        let sandbox = client_sandbox(&configuration("100s"));
        answers_are_the_servers_own(&sandbox, &server.origin(), wire);
        assert_eq!(spare.requests().len(), 0);
        sandbox.configure(&configuration("2s"));
        a_stopped_server_is_left(&sandbox, &server.process, wire);
    }
}

fn answers_are_the_servers_own(sandbox: &Sandbox, origin: &str, wire: &str) {
    let calls = [false, true].map(|stream| {
        let mut with_tool = call(wire, "smol", stream);
        with_tool["tool"] = json!(true);
        [call(wire, "smol", stream), with_tool]
    });
    let calls = calls.concat();
    let direct = at_address(sandbox, origin, &calls);
    let guarded = through_guard(sandbox, "llama", &calls);
    for ((call, direct), guarded) in calls.iter().zip(direct).zip(guarded) {
        assert!(direct["error"].is_null(), "{call}: {direct}");
        if call["tool"] == true {
            assert!(guarded.to_string().contains("city"), "{call}: {guarded}");
        }
        assert_eq!(comparable(guarded), comparable(direct), "{call}");
    }
}

fn a_stopped_server_is_left(sandbox: &Sandbox, server: &Running, wire: &str) {
    server.signal(SIGSTOP);
    let results = through_guard(
        sandbox,
        "llama",
        &[call(wire, "smol", false), call(wire, "smol", true)],
    );
    server.signal(SIGCONT);
    for result in results {
        assert!(
            result.to_string().contains("This is a simulated answer."),
            "{result}"
        );
    }
}

fn comparable(mut value: Value) -> Value {
    match &mut value {
        Value::Object(fields) => {
            // llama.cpp has this in a whole response, and never streams it.
            fields.remove("completed_at");
            for (name, field) in fields {
                *field = if OF_ONE_RUN.contains(&name.as_str()) {
                    json!("differs")
                } else if name == "content" && field == "" {
                    // Beside a tool call llama.cpp streams null, as OpenAI does, but has "" in a whole reply.
                    Value::Null
                } else {
                    comparable(field.take())
                };
            }
        }
        Value::Array(items) => {
            for item in items {
                *item = comparable(item.take());
            }
        }
        _ => {}
    }
    value
}
