use model::provider::Api;
use proptest::prelude::*;
use serde_json::{Value, json};

use super::streams::{
    assembled, assembled_in_chunks, assembled_text, awkward_text, lengths, pieces,
};

fn start() -> Value {
    let usage = json!({ "input_tokens": 5, "output_tokens": 1 });
    let message = json!({ "id": "m1", "type": "message", "role": "assistant", "content": [], "stop_reason": null, "usage": usage, "new_field": 1 });
    json!({ "type": "message_start", "message": message })
}

fn block(index: usize, opening: &Value, deltas: Vec<Value>) -> Vec<Value> {
    let mut events =
        vec![json!({ "type": "content_block_start", "index": index, "content_block": opening })];
    for delta in deltas {
        events.push(json!({ "type": "content_block_delta", "index": index, "delta": delta }));
        events.push(json!({ "type": "ping" }));
    }
    events.push(json!({ "type": "content_block_stop", "index": index }));
    events
}

fn ending(stop_reason: &str) -> Vec<Value> {
    let usage = json!({ "input_tokens": null, "output_tokens": 9 });
    vec![
        json!({ "type": "message_delta", "delta": { "stop_reason": stop_reason }, "usage": usage, "late_field": 2 }),
        json!({ "type": "message_stop" }),
    ]
}

fn tool_use(input: &Value) -> Value {
    json!({ "type": "tool_use", "id": "t1", "name": "f", "input": input })
}

proptest! {
    #[test]
    fn a_message_comes_back_whole_however_it_is_cut(
        thinking in awkward_text(),
        text in awkward_text(),
        argument in awkward_text(),
        lengths in lengths(),
    ) {
        let deltas = |kind: &str, field: &str, whole: &str| -> Vec<Value> {
            pieces(whole, &lengths).iter().map(|piece| json!({ "type": kind, field: piece })).collect()
        };
        let input = json!({ "path": argument });
        let redacted = json!({ "type": "redacted_thinking", "data": "opaque" });
        let mut of_thinking = deltas("thinking_delta", "thinking", &thinking);
        of_thinking.push(json!({ "type": "signature_delta", "signature": "sig" }));
        let mut of_text = deltas("text_delta", "text", &text);
        of_text.push(json!({ "type": "citations_delta", "citation": { "type": "page" } }));
        let events = [
            vec![start()],
            block(0, &json!({ "type": "thinking", "thinking": "", "signature": "" }), of_thinking),
            block(1, &redacted, Vec::new()),
            block(2, &json!({ "type": "text", "text": "" }), of_text),
            block(3, &tool_use(&json!({})), deltas("input_json_delta", "partial_json", &input.to_string())),
            ending("tool_use"),
        ];

        let content = json!([
            { "type": "thinking", "thinking": thinking, "signature": "sig" },
            redacted,
            { "type": "text", "text": text, "citations": [{ "type": "page" }] },
            tool_use(&input),
        ]);
        let expected = json!({
            "id": "m1", "type": "message", "role": "assistant", "content": content, "stop_reason": "tool_use",
            "usage": { "input_tokens": 5, "output_tokens": 9 }, "new_field": 1, "late_field": 2,
        });
        prop_assert_eq!(assembled_in_chunks(Api::Messages, &events.concat(), &lengths), Some(expected));
    }
}

fn calling_with(input: &str, stop_reason: &str) -> Vec<Value> {
    let delta = json!({ "type": "input_json_delta", "partial_json": input });
    let call = block(0, &tool_use(&json!({})), vec![delta]);
    [vec![start()], call, ending(stop_reason)].concat()
}

#[test]
fn input_that_is_no_json_makes_a_reply_only_at_the_output_cap() {
    assert_eq!(
        assembled(Api::Messages, &calling_with("{]", "tool_use")),
        None
    );
    let capped = assembled(Api::Messages, &calling_with("{\"pa", "max_tokens"));
    assert_eq!(capped.unwrap()["content"], json!([tool_use(&json!({}))]));
}

#[test]
fn a_number_in_a_tools_input_keeps_every_digit() {
    let input = r#"{"account": 123456789012345678901234}"#;
    let events = calling_with(input, "tool_use");
    let text = assembled_text(Api::Messages, &events, &[usize::MAX]).unwrap();
    assert!(text.contains(input), "{text}");
}
