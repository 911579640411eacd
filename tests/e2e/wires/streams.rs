//! A stream is judged by what it carries and by how it ends.

use serde_json::{Value, json};
use simulator::{Reply, wire};

use super::canned::{DONE, USAGE, assert_reason, chunk, content_chunk, finish_chunk};
use crate::support::name_case;

#[track_caller]
fn assert_stream(api: &str, stream: String, reason: &str) {
    name_case(&stream);
    assert_reason(api, reason, move || Reply::stream().send(stream.clone()));
}

#[test]
fn a_chat_stream_passes_however_it_is_framed_and_closed() {
    let hello = content_chunk("hello");
    let stop = finish_chunk("stop");
    for stream in [
        format!(": keep-alive\n\n{hello}{stop}{stop}{USAGE}"),
        format!("{hello}{USAGE}{DONE}data: {{\"cost\":1}}\n\n"),
        format!("{hello}{stop}{USAGE}{DONE}").replace("\n\n", "\n"),
    ] {
        assert_stream("chat", stream, "ok");
    }
}

#[test]
fn a_chat_stream_that_spends_its_tokens_on_reasoning_passes() {
    for delta in [
        json!({"content": "", "reasoning_content": "hm"}),
        json!({"reasoning": "hm"}),
        json!({}),
    ] {
        let reasoning = chunk(&delta, Some("length"));
        assert_stream("chat", format!("{reasoning}{USAGE}{DONE}"), "ok");
    }
}

#[test]
fn a_chat_stream_with_a_thinking_tag_in_two_chunks_passes() {
    let thinking = content_chunk("<thi") + &content_chunk("nk>hm");
    let stop = finish_chunk("stop");
    assert_stream("chat", format!("{thinking}{stop}{USAGE}"), "ok");
}

#[test]
fn a_chat_stream_with_a_gateways_oddities_passes() {
    let delta = json!({"reasoning_content": "", "reasoning": "hm"});
    let reasoning = chunk(&delta, Some("null"));
    let stream = format!("data: keep-alive\n\n{reasoning}{USAGE}{DONE}");
    assert_stream("chat", stream, "ok");
}

#[test]
fn a_chat_stream_with_an_error_for_text_and_no_usage_is_unverified() {
    let error = content_chunk("[Error] upstream failed");
    let stop = finish_chunk("stop");
    assert_stream("chat", format!("{error}{stop}{DONE}"), "unverified");
}

#[test]
fn a_chat_stream_with_no_content_is_empty() {
    let role = chunk(&json!({"role": "assistant", "content": null}), None);
    let stop = finish_chunk("stop");
    assert_stream("chat", format!("{role}{stop}{USAGE}{DONE}"), "empty");
}

#[test]
fn a_chat_stream_with_no_ending_is_cut() {
    let hello = content_chunk("hello");
    for stream in [
        hello.clone(),
        format!("{hello}data: {{\"choi"),
        ": keep-alive\n\n".to_owned(),
    ] {
        assert_stream("chat", stream, "cut");
    }
}

#[test]
fn a_chat_streams_finish_reason_can_be_a_failure() {
    let hello = content_chunk("hello");
    for (finish, reason) in [
        ("aborted", "cut"),
        ("insufficient_system_resource", "overloaded"),
        ("content_filter: PROHIBITED_CONTENT", "refused"),
    ] {
        let finish = finish_chunk(finish);
        assert_stream("chat", format!("{hello}{finish}{USAGE}{DONE}"), reason);
    }
}

#[test]
fn an_error_in_the_middle_of_a_chat_stream_counts() {
    let hello = content_chunk("hello");
    let error = wire::event(&json!({"error": {"code": 429, "message": "later"}}));
    let stream = format!(": OPENROUTER PROCESSING\n\n{hello}{error}");
    assert_stream("chat", stream, "rate-limit");
}

#[test]
fn a_chat_stream_of_markup_breaks_the_protocol() {
    assert_stream("chat", "data: <html>\n\n".to_owned(), "protocol");
}

fn message_start() -> Value {
    let usage = json!({"input_tokens": 1, "cache_read_input_tokens": 99});
    json!({"type": "message_start", "message": {"type": "message", "content": [], "usage": usage}})
}

fn thought() -> Value {
    json!({"type": "content_block_delta", "delta": {"type": "thinking_delta", "thinking": "hm"}})
}

#[test]
fn a_messages_stream_is_judged_by_its_stop_reason() {
    for (stop_reason, reason) in [
        ("max_tokens", "ok"),
        ("refusal", "refused"),
        ("model_context_window_exceeded", "too-large"),
    ] {
        let stream = wire::events(&[
            message_start(),
            json!({"type": "ping"}),
            thought(),
            json!({"type": "message_delta", "delta": {"stop_reason": stop_reason}}),
            json!({"type": "message_stop"}),
        ]);
        assert_stream("messages", stream, reason);
    }
}

#[test]
fn a_messages_stream_with_no_ending_is_cut() {
    let stream = wire::events(&[message_start(), thought()]);
    assert_stream("messages", stream, "cut");
}

#[test]
fn an_error_counts_at_the_start_of_a_messages_stream_and_in_its_middle() {
    let error =
        json!({"type": "error", "error": {"type": "overloaded_error", "message": "Overloaded"}});
    assert_stream("messages", wire::event(&error), "overloaded");
    let stream = wire::events(&[message_start(), thought(), error]);
    assert_stream("messages", stream, "overloaded");
}

#[test]
fn an_incomplete_response_is_judged_by_its_cause() {
    let usage = json!({
        "input_tokens": 100,
        "output_tokens": 128,
        "output_tokens_details": {"reasoning_tokens": 128},
    });
    for (cause, reason) in [("max_output_tokens", "ok"), ("content_filter", "refused")] {
        let response = json!({
            "status": "incomplete",
            "incomplete_details": {"reason": cause},
            "output": [],
            "usage": usage,
        });
        let event = json!({"type": "response.incomplete", "response": response});
        assert_stream("responses", wire::event(&event), reason);
    }
}

#[test]
fn a_responses_stream_with_no_ending_is_cut() {
    let event = json!({"type": "response.output_text.delta", "delta": "hi"});
    assert_stream("responses", wire::event(&event), "cut");
}

#[test]
fn an_error_in_a_responses_stream_counts_in_each_of_its_shapes() {
    let flat = json!({"type": "error", "code": "rate_limit_exceeded", "message": "later"});
    let nested = json!({"type": "error", "error": {"code": "context_length_exceeded"}});
    let failed = json!({
        "type": "response.failed",
        "response": {"error": {"code": "server_error", "message": "oops"}},
    });
    for (event, reason) in [
        (flat, "rate-limit"),
        (nested, "too-large"),
        (failed, "server-error"),
    ] {
        assert_stream("responses", wire::event(&event), reason);
    }
}
