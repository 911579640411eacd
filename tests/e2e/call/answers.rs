//! A whole answer is kept as it is, and any other does not count as done.

use serde_json::{Value, json};
use simulator::{Reply, Request, Simulator, wire};

use super::units::{calling, prompt};
use crate::support::{Sandbox, serve};

/// Starts a provider that always says this, and says that it read only 2050 tokens.
fn with_small_window(answer: &'static str) -> Simulator {
    serve(move |request| wire::answer(request, answer, Some(2050)))
}

/// Starts a provider that answers with the prompt itself.
fn repeating_the_prompt() -> Simulator {
    serve(|request| wire::answer(request, prompt(request), Some(9)))
}

fn call_unit(sandbox: &Sandbox, content: &str) {
    sandbox.write("unit", content);
    sandbox.run("call unit --out out").exits(0);
}

fn request_with(content: &Value) -> String {
    json!({"messages": [{"role": "user", "content": content}]}).to_string()
}

/// Streams one tool call in two parts.
fn call_a_tool(_: &Request) -> Reply {
    let parts = [
        json!({"index": 0, "id": "c1", "function": {"name": "look", "arguments": "{\"q\""}}),
        json!({"index": 0, "function": {"arguments": ":1}"}}),
    ];
    let chunks = parts.map(|part| json!({"choices": [{"delta": {"tool_calls": [part]}}]}));
    Reply::stream()
        .send(wire::events(&chunks))
        .send("data: [DONE]\n\n")
}

#[test]
fn a_json_body_is_sent_as_written_and_tool_calls_are_kept() {
    let server = serve(call_a_tool);
    let sandbox = calling(&server);
    let body = json!({"messages": [{"role": "user", "content": "hi"}], "temperature": 0.2});
    sandbox.write("unit.json", format!("\u{feff}{body}\r\n"));
    sandbox.expect("call unit.json --out out", "ok");

    assert_eq!(server.requests()[0].json["temperature"], 0.2);
    let calls = sandbox.read("out/unit.json.tool-calls.json");
    assert_eq!(
        calls.parse::<Value>().unwrap(),
        json!([{"id": "c1", "name": "look", "arguments": "{\"q\":1}"}])
    );
}

#[test]
fn an_answer_of_thinking_alone_is_empty() {
    let server = serve(|request| wire::answer(request, "<think>out of room", Some(9)));
    let sandbox = calling(&server);
    sandbox.expect("call a --out out --retries 0", "empty");
    assert!(!sandbox.has("out/a.reply"));
}

#[test]
fn half_a_tool_call_is_cut() {
    let delta = json!({"tool_calls": [{"index": 1, "function": {"arguments": "{"}}]});
    let chunk = json!({"choices": [{"finish_reason": "length", "delta": delta}]});
    let server = serve(move |_| Reply::stream().send(wire::event(&chunk)));
    calling(&server).expect("call b --out out --retries 0", "cut");
}

#[test]
fn an_answer_that_holds_the_key_is_kept_as_it_is() {
    let server = with_small_window("run ollama");
    let mut sandbox = calling(&server);
    sandbox.set("KEY", "ollama");
    sandbox.expect("call a --out out --retries 0 --api-key-env KEY", "ok");
    assert_eq!(sandbox.read("out/a.reply"), "run ollama");
}

#[test]
fn a_unit_of_which_only_a_window_was_read_is_truncated() {
    let server = with_small_window("A summary.");
    let prose = "The committee considered several alternatives before it decided. ".repeat(345);
    let image_url = format!("data:image/png;base64,{}", "AAAA".repeat(99_000));
    let image = json!({"type": "image_url", "image_url": {"url": image_url}});
    let prose_and_image = json!([{"type": "text", "text": prose}, image]);
    let question_and_image = json!([{"type": "text", "text": "What is this?"}, image]);
    let instructions = json!({"instructions": prose, "input": "Sum up."});
    for (name, content, reason) in [
        ("long", "word ".repeat(50_000), "truncated"),
        ("prose", prose.clone(), "truncated"),
        ("text.json", request_with(&json!(prose)), "truncated"),
        ("parts.json", request_with(&prose_and_image), "truncated"),
        ("system.json", instructions.to_string(), "truncated"),
        ("image.json", request_with(&question_and_image), "ok"),
    ] {
        let sandbox = calling(&server);
        sandbox.write(name, content);
        sandbox.expect(&format!("call {name} --out out --retries 0"), reason);
        let is_kept = sandbox.has(&format!("out/{name}.reply"));
        assert_eq!(is_kept, reason == "ok", "{name}");
    }
}

/// Ends the answer as the model is named. A gateway then adds an ordinary ending of its own.
fn end_as_named(request: &Request) -> Reply {
    let ending = &request.json["model"];
    let upstream = json!({"delta": {"content": "Upstream said no"}, "finish_reason": ending});
    let gateway = json!({"delta": {}, "finish_reason": "stop"});
    let chunks = [upstream, gateway].map(|choice| json!({"choices": [choice]}));
    Reply::stream().send(wire::events(&chunks))
}

#[test]
fn an_answer_that_ends_in_an_error_is_not_kept() {
    let server = serve(end_as_named);
    let sandbox = calling(&server);
    for (ending, reason) in [
        ("error_finish", "server-error"),
        ("MALFORMED_FUNCTION_CALL", "server-error"),
        ("timeout", "deadline"),
        ("content-filter", "refused"),
    ] {
        let line = format!("call a --out out --retries 0 --model {ending}");
        sandbox.expect(&line, reason);
        assert!(!sandbox.has("out/a.reply"), "{ending}");
    }
}

#[test]
fn an_answer_that_only_mentions_the_thinking_tag_is_kept_whole() {
    let server = repeating_the_prompt();
    let sandbox = calling(&server);
    for answer in [
        "It ends with </think>\nand goes on.",
        "So: </think>\n\nMore.",
        "Write:\n```\n</think>\n\n```\nDone.",
    ] {
        call_unit(&sandbox, answer);
        assert_eq!(sandbox.read("out/unit.reply"), answer);
    }
}

#[test]
fn thinking_is_kept_apart_whether_or_not_a_tag_opens_it() {
    let server = repeating_the_prompt();
    let sandbox = calling(&server);
    call_unit(&sandbox, "Let me see.\n</think>\n\nForty.");
    assert_eq!(sandbox.read("out/unit.thinking"), "Let me see.");
    assert_eq!(sandbox.read("out/unit.reply"), "Forty.");

    call_unit(&sandbox, "<think> opens, and </think> closes.");
    assert_eq!(sandbox.read("out/unit.thinking"), " opens, and ");
}
