use model::provider::Api;
use model::reason::Reason;
use serde_json::{Value, json};

use super::outcome::Outcome::{Answer, Calls, Capped, Failed, OnlyReasoning};
use super::outcome::{TOKENS, assert_outcome, stream, tokens_in};

fn start() -> Value {
    json!({"type": "message_start", "message": {"type": "message", "content": []}})
}

fn delta(delta_type: &str, field: &str, value: &str) -> Value {
    json!({"type": "content_block_delta", "delta": {"type": delta_type, field: value}})
}

fn text(text: &str) -> Value {
    delta("text_delta", "text", text)
}

fn arguments(piece: &str) -> Value {
    delta("input_json_delta", "partial_json", piece)
}

fn finish(reason: &str) -> Value {
    json!({"type": "message_delta", "delta": {"stop_reason": reason}})
}

fn stop() -> Value {
    json!({"type": "message_stop"})
}

fn overloaded() -> Value {
    json!({"type": "error", "error": {"type": "overloaded_error", "message": "Overloaded"}})
}

fn whole(block: &Value, stop_reason: &str) -> Value {
    json!({"type": "message", "content": [block], "stop_reason": stop_reason})
}

#[test]
fn a_stream_comes_to_what_its_events_say() {
    let ping = json!({"type": "ping"});
    let block = json!({"type": "tool_use", "id": "a", "name": "look", "input": {}});
    let call = json!({"type": "content_block_start", "content_block": block});
    #[rustfmt::skip]
    let cases = [
        (vec![start(), text("H"), text("i"), finish("end_turn"), stop()], Answer("Hi")),
        (vec![start(), text("Hi"), finish("end_turn")], Answer("Hi")),
        (vec![start(), text("Hi"), stop(), text("!"), overloaded()], Answer("Hi")),
        (vec![start(), text("Hi"), finish("max_tokens"), stop()], Capped("Hi")),
        (vec![start(), delta("thinking_delta", "thinking", "Hmm"), stop()], OnlyReasoning),
        (vec![start(), call, arguments("{"), arguments("}"), stop()], Calls(vec![["a", "look", "{}"]])),
        (vec![start(), text("Hi"), finish("refusal"), stop()], Failed(Reason::Refused)),
        (vec![start(), text("Hi")], Failed(Reason::Cut)),
        (vec![start(), ping, finish("end_turn"), stop()], Failed(Reason::Empty)),
        (vec![start(), text("Hi"), overloaded()], Failed(Reason::Overloaded)),
    ];
    for (events, outcome) in cases {
        assert_outcome(Api::Messages, &stream(&events), &outcome);
    }
}

#[test]
fn a_whole_reply_comes_to_what_it_says() {
    let hi = json!({"type": "text", "text": "Hi"});
    let call = json!({"type": "tool_use", "id": "a", "name": "look", "input": {"at": 1}});
    #[rustfmt::skip]
    let cases = [
        (whole(&hi, "end_turn"), Answer("Hi")),
        (whole(&hi, "max_tokens"), Capped("Hi")),
        (whole(&json!({"type": "redacted_thinking"}), "end_turn"), OnlyReasoning),
        (whole(&call, "tool_use"), Calls(vec![["a", "look", r#"{"at":1}"#]])),
        (whole(&hi, "refusal"), Failed(Reason::Refused)),
        (whole(&hi, "interrupted"), Failed(Reason::Cut)),
        (whole(&hi, "model_context_window_exceeded"), Failed(Reason::TooLarge)),
        (json!({"type": "message", "content": []}), Failed(Reason::Empty)),
        (overloaded(), Failed(Reason::Overloaded)),
        (json!({"choices": []}), Failed(Reason::Protocol)),
    ];
    for (reply, outcome) in cases {
        assert_outcome(Api::Messages, &reply.to_string(), &outcome);
    }
}

#[test]
fn input_that_went_through_the_cache_is_added_to_the_rest() {
    let usage = json!({
        "input_tokens": 10,
        "cache_creation_input_tokens": 30,
        "cache_read_input_tokens": 60,
        "output_tokens": 5,
    });
    let mut reply = whole(&json!({"type": "text", "text": "Hi"}), "end_turn");
    reply["usage"] = usage;
    assert_eq!(tokens_in(Api::Messages, &reply.to_string()), TOKENS);
}

#[test]
fn a_later_report_of_usage_lowers_no_count() {
    let mut first = start();
    first["message"]["usage"] =
        json!({"input_tokens": 40, "cache_read_input_tokens": 60, "output_tokens": 1});
    let mut last = finish("end_turn");
    last["usage"] = json!({"input_tokens": 0, "output_tokens": 5});
    let body = stream(&[first, text("Hi"), last, stop()]);
    assert_eq!(tokens_in(Api::Messages, &body), TOKENS);
}
