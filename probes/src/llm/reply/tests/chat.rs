use model::provider::Api;
use model::reason::Reason;
use serde_json::{Value, json};

use super::outcome::Outcome::{Answer, Calls, Capped, Failed, OnlyReasoning};
use super::outcome::{TOKENS, assert_outcome, stream, tokens_in};

fn delta(field: &str, value: impl Into<Value>) -> Value {
    json!({"choices": [{"delta": {field: value.into()}}]})
}

fn text(content: &str) -> Value {
    delta("content", content)
}

fn finish(reason: &str) -> Value {
    json!({"choices": [{"delta": {}, "finish_reason": reason}]})
}

fn call_start(index: u64, id: &str, name: &str) -> Value {
    delta(
        "tool_calls",
        json!([{"index": index, "id": id, "function": {"name": name}}]),
    )
}

fn call_piece(index: u64, arguments: &str) -> Value {
    delta(
        "tool_calls",
        json!([{"index": index, "function": {"arguments": arguments}}]),
    )
}

fn whole(field: &str, value: impl Into<Value>, finish_reason: &str) -> Value {
    json!({"choices": [{"message": {field: value.into()}, "finish_reason": finish_reason}]})
}

#[test]
fn a_stream_comes_to_what_its_events_say() {
    let second_choice = json!({"choices": [{"index": 1, "delta": {"content": "No"}}]});
    let overloaded = json!({"error": {"code": 503, "message": "try later"}});
    let relayed = json!({"error": {"code": 429, "message": "slow down"}}).to_string();
    #[rustfmt::skip]
    let cases = [
        (vec![text("H"), text("i"), finish("stop")], Answer("Hi")),
        (vec![text("Hi"), second_choice, finish("stop")], Answer("Hi")),
        (vec![text("Hi"), whole("content", "Hi", "stop")], Answer("Hi")),
        (vec![text("Hi"), finish("length")], Capped("Hi")),
        (vec![delta("reasoning_content", "Hmm"), finish("stop")], OnlyReasoning),
        (vec![delta("refusal", "No"), finish("stop")], Failed(Reason::Refused)),
        (vec![text("Hi"), finish("content_filter")], Failed(Reason::Refused)),
        (vec![text("Hi")], Failed(Reason::Cut)),
        (vec![text("Hi"), finish("null")], Failed(Reason::Cut)),
        (vec![delta("role", "assistant"), text(" "), finish("stop")], Failed(Reason::Empty)),
        (vec![text("Hi"), overloaded], Failed(Reason::Overloaded)),
        (vec![text("Hi"), finish("error"), finish("stop")], Failed(Reason::ServerError)),
        (vec![text(&relayed), finish("error")], Failed(Reason::RateLimit)),
        (vec![text(&relayed), finish("stop")], Answer(&relayed)),
    ];
    for (events, outcome) in cases {
        assert_outcome(Api::Chat, &stream(&events), &outcome);
    }
}

#[test]
fn the_pieces_of_tool_calls_are_joined_by_their_index() {
    let events = [
        call_start(0, "a", "first"),
        call_start(1, "b", "second"),
        call_piece(0, "["),
        call_piece(1, "{}"),
        call_piece(0, "1]"),
        finish("tool_calls"),
    ];
    let calls = Calls(vec![["a", "first", "[1]"], ["b", "second", "{}"]]);
    assert_outcome(Api::Chat, &stream(&events), &calls);
}

#[test]
fn a_whole_reply_comes_to_what_it_says() {
    let calls = json!([{"id": "a", "function": {"name": "look", "arguments": "{}"}}]);
    let blocks = json!([{"type": "text", "text": "Hi"}]);
    #[rustfmt::skip]
    let cases = [
        (whole("content", "Hi", "stop"), Answer("Hi")),
        (whole("content", "Hi", ""), Answer("Hi")),
        (whole("content", blocks, "stop"), Answer("Hi")),
        (whole("content", "Hi", "length"), Capped("Hi")),
        (whole("reasoning", "Hmm", "stop"), OnlyReasoning),
        (whole("tool_calls", calls, "tool_calls"), Calls(vec![["a", "look", "{}"]])),
        (whole("refusal", "No", "stop"), Failed(Reason::Refused)),
        (whole("content", "Hi", "abort"), Failed(Reason::Cut)),
        (whole("content", Value::Null, "stop"), Failed(Reason::Empty)),
        (whole("content", "", "length"), Failed(Reason::Empty)),
        (json!({"choices": []}), Failed(Reason::Empty)),
        (json!({"error": {"code": "401", "message": "no"}}), Failed(Reason::Auth)),
        (json!({"base_resp": {"status_code": 1008}}), Failed(Reason::Quota)),
        (json!({"hello": "world"}), Failed(Reason::Protocol)),
    ];
    for (reply, outcome) in cases {
        assert_outcome(Api::Chat, &reply.to_string(), &outcome);
    }
}

#[test]
fn usage_is_read_under_each_providers_names() {
    for usage in [
        json!({"prompt_tokens": 100, "completion_tokens": 5, "prompt_tokens_details": {"cached_tokens": 60}}),
        json!({"prompt_tokens": 100, "completion_tokens": 5, "prompt_cache_hit_tokens": 60}),
        json!({"prompt_tokens": 100, "completion_tokens": 5, "cache_read_input_tokens": 60}),
    ] {
        let last = json!({"choices": [], "usage": usage});
        let streamed = stream(&[text("Hi"), finish("stop"), last]);
        assert_eq!(tokens_in(Api::Chat, &streamed), TOKENS, "{usage}");

        let mut reply = whole("content", "Hi", "stop");
        reply["usage"] = usage;
        assert_eq!(tokens_in(Api::Chat, &reply.to_string()), TOKENS, "{reply}");
    }
}

#[test]
fn usage_may_be_the_only_sign_of_output() {
    #[rustfmt::skip]
    let cases = [
        (json!({"completion_tokens_details": {"reasoning_tokens": 9}}), "stop", OnlyReasoning),
        (json!({"prompt_tokens": 9, "completion_tokens": 0, "total_tokens": 20}), "stop", OnlyReasoning),
        (json!({"completion_tokens": 128}), "length", Capped("")),
        (json!({"prompt_tokens": 9, "completion_tokens": 1, "total_tokens": 10}), "stop", Failed(Reason::Empty)),
    ];
    for (usage, finish_reason, outcome) in cases {
        let mut reply = whole("content", "", finish_reason);
        reply["usage"] = usage;
        assert_outcome(Api::Chat, &reply.to_string(), &outcome);
    }
}
