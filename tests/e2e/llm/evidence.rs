//! A pass needs evidence that the whole input was read.

use serde_json::json;
use simulator::{Reply, Request, wire};

use crate::support::{Sandbox, llm_probe, name_case, serve, text};

/// These models give either code words or a count of tokens, but not both.
fn with_partial_evidence(request: &Request) -> Reply {
    let words = request.code_words();
    let repeat = |words: &[&str]| wire::answer(request, &words.join(" ").to_lowercase(), None);
    match text(&request.json["model"]) {
        "all-words" => repeat(&words),
        "two-words" => repeat(&[words[0], words[2]]),
        "count-only" => wire::answer(request, "I forget.", Some(15_000)),
        "16k-window" => wire::answer(request, "I forget.", Some(16_384)),
        _ => simulator::by_model(request),
    }
}

#[test]
fn ok_needs_evidence_that_the_input_was_read() {
    let sandbox = Sandbox::new();
    let server = serve(with_partial_evidence);
    for (model, reason) in [
        ("all-words", "ok"),
        ("count-only", "unverified"),
        ("two-words", "unverified"),
        ("truncates", "truncated"),
        ("16k-window", "truncated"),
        ("empty", "empty"),
    ] {
        sandbox.expect(&llm_probe(&server, model), reason);
    }
}

/// These models all count the whole prompt, and differ in what they say.
fn with_a_full_count(request: &Request) -> Reply {
    let first_word = &request.body.split("code word is ").nth(1).unwrap()[..14];
    let noise = "!".repeat(128);
    let outage = "Service temporarily unavailable";
    let (message, finish) = match text(&request.json["model"]) {
        "noise" => (json!({"content": "!!!!"}), "stop"),
        "endless-noise" => (json!({"content": noise}), "length"),
        "noise-as-reasoning" => (json!({"reasoning_content": noise}), "length"),
        "noise-after-a-thought" => (
            json!({"reasoning_content": "Okay", "content": noise}),
            "length",
        ),
        "gateway" => (json!({"content": outage}), "stop"),
        "reasons" => (json!({"reasoning_content": "Let me look"}), "length"),
        "reasons-in-tags" => (json!({"content": "<think>Let me look"}), "length"),
        _ => (json!({"content": first_word}), "stop"),
    };
    let body = json!({
        "choices": [{"message": message, "finish_reason": finish}],
        "usage": {"prompt_tokens": 20_000, "completion_tokens": 128},
    });
    Reply::json(200, body)
}

#[test]
fn a_finished_answer_must_repeat_a_code_word() {
    let server = serve(with_a_full_count);
    for (model, setting, reason) in [
        ("noise", "", "unverified"),
        ("endless-noise", "", "unverified"),
        ("noise-as-reasoning", "", "unverified"),
        ("noise-after-a-thought", "", "unverified"),
        ("gateway", "", "unverified"),
        ("reasons", "", "ok"),
        ("reasons-in-tags", "code_words = 3", "ok"),
        ("one-word", "", "ok"),
        ("one-word", "code_words = 2", "unverified"),
        ("noise", "code_words = 0", "ok"),
    ] {
        name_case((model, setting));
        let sandbox = Sandbox::with_config(&format!("[probes.large-context]\n{setting}"));
        sandbox.expect(&llm_probe(&server, model), reason);
    }
}
