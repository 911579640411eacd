//! A real llama.cpp server runs a small model.

use std::time::Duration;

use nix::libc::{SIGCONT, SIGSTOP};

use crate::llama_server::LlamaServer;
use crate::support::{Running, Sandbox, number};

const PROVIDER: &str = "--base-url http://127.0.0.1:18931/v1 --model smol";
const WIRES: [&str; 3] = ["chat", "messages", "responses"];

/// The model is slow to load and the port is fixed, so one server has to do for every check.
#[test]
fn every_wire_passes_and_each_kind_of_failure_is_named() {
    let server = LlamaServer::start(18931, &[]);
    let client = client();

    every_wire_passes_uncached(&client);
    // This comes before the failures, which open the provider's breaker.
    a_call_gets_an_answer(&client);
    a_wrong_key_is_refused_on_every_wire(&client);
    a_prompt_beyond_the_context_is_too_large(&client);
    a_stopped_server_is_a_hang(&client, &server.process);
}

fn client() -> Sandbox {
    // A model this small forgets the code words about as often as not.
    let mut sandbox =
        Sandbox::with_config("probes.large-context = { slow_after = '90s', code_words = 0 }");
    sandbox.limit = Duration::from_secs(200);
    sandbox.set("KEY", "test-key");
    sandbox.set("WRONG", "wrong-key");
    sandbox
}

fn probe(flags: &str) -> String {
    format!("run large-context {PROVIDER} --retries 0 {flags}")
}

fn every_wire_passes_uncached(client: &Sandbox) {
    for api in WIRES {
        for stream in ["", "--no-stream"] {
            let flags = format!("--api-key-env KEY --size 2000 --api {api} {stream}");
            let metrics = &client.expect(&probe(&flags), "ok")["metrics"];
            let read = number(&metrics["prompt_tokens"]);
            let cached = metrics["cached_tokens"].as_u64().unwrap_or(0);
            assert!((450..750).contains(&read), "{api}: {metrics}");
            assert!(cached < 60, "{api}: {metrics}");
        }
    }
}

fn a_wrong_key_is_refused_on_every_wire(client: &Sandbox) {
    for api in WIRES {
        client.expect(&probe(&format!("--api-key-env WRONG --api {api}")), "auth");
    }
}

fn a_prompt_beyond_the_context_is_too_large(client: &Sandbox) {
    let record = client.expect(&probe("--api-key-env KEY"), "too-large");
    println!("{}", record["summary"]);
}

fn a_call_gets_an_answer(client: &Sandbox) {
    let unit = r#"{"messages": [{"role": "user", "content": "Say hello."}], "max_tokens": 16}"#;
    client.write("unit.json", unit);
    let line = format!("call unit.json --out out {PROVIDER} --api-key-env KEY");
    client.expect(&line, "ok");
    assert!(!client.read("out/unit.json.reply").trim().is_empty());
}

fn a_stopped_server_is_a_hang(client: &Sandbox, server: &Running) {
    server.signal(SIGSTOP);
    client
        .run(&probe("--api-key-env KEY --timeout 3s"))
        .exits(2)
        .says("deadline (hang)")
        .says("provider is down")
        .bounded_by(4000);
    server.signal(SIGCONT);
    client.assert_deserted();
}
