//! A stream that may have been cut is never an answer, and one that is merely odd fails no call.

use serde_json::json;
use simulator::{Reply, Request, wire};

use super::rig::{ANSWER, KEY_HEADER, Providers, QUICK, question, streamed};
use crate::support::name_case;

#[test]
fn half_a_tool_call_is_cut_even_if_the_stream_is_closed_properly() {
    let closed = |request: &Request| simulator::by_model(request).send("data: [DONE]\n\n");
    let rig = Providers::scripted(closed).guarded(QUICK);
    for body in [question("cut-tool-call"), streamed("cut-tool-call")] {
        rig.ask("alone", &body).is(424).says("guard: cut");
    }
}

#[test]
fn unfinished_arguments_under_a_finish_reason_pass_only_if_nothing_does_better() {
    let finished = |request: &Request| {
        let finish = json!({ "choices": [{ "finish_reason": "tool_calls" }] });
        simulator::by_model(request).send(wire::event(&finish))
    };
    let rig = Providers::scripted(finished).guarded(QUICK);
    rig.ask("main", &question("cut-tool-call"))
        .is(200)
        .came_from("spare");
    rig.ask("alone", &question("cut-tool-call"))
        .is(200)
        .says("tool_calls");
    assert_eq!(rig.counts(), [4, 1]);
}

#[test]
fn a_provider_whose_stream_makes_no_reply_is_asked_for_a_whole_one() {
    let delta = json!({ "type": "response.output_text.delta", "delta": "hi" });
    let bare_ending = json!({ "type": "response.completed", "response": { "output": [] } });
    let half_a_character = r#"data: {"choices": [{"delta": {"content": "\ud83d"}}]}"#;
    for (path, stream) in [
        (
            "/alone/responses",
            wire::event(&delta) + &wire::event(&bare_ending),
        ),
        ("/alone/chat/completions", format!("{half_a_character}\n\n")),
    ] {
        name_case(path);
        let script = move |request: &Request| match request.json.get("stream") {
            Some(_) => Reply::stream().send(stream.clone()),
            None => wire::healthy(request),
        };
        let rig = Providers::scripted(script).guarded(QUICK);
        rig.guard
            .post(path, &[KEY_HEADER], &question("m"))
            .is(200)
            .says(ANSWER);
    }
}

#[test]
fn a_provider_that_refuses_what_we_added_is_asked_without_it() {
    for (field, expected_requests) in [("stream_options", 2), ("stream", 2)] {
        name_case(field);
        let strict = move |request: &Request| match request.json.get(field) {
            Some(_) => wire::error(400, &format!("unsupported parameter: {field}")),
            None => wire::healthy(request),
        };
        let rig = Providers::scripted(strict).guarded(QUICK);
        rig.ask("main", &question("m"))
            .is(200)
            .came_from("main")
            .says(ANSWER);
        assert_eq!(rig.counts(), [expected_requests, 0]);
    }
}

#[test]
fn a_refusal_to_stream_is_understood_under_any_status() {
    let refusals: [fn() -> Reply; 2] = [
        || wire::error(500, "Cannot use tools with stream"),
        || {
            Reply::json(
                200,
                json!({ "error": { "message": "streaming is not supported" } }),
            )
        },
    ];
    for refusal in refusals {
        let strict = move |request: &Request| match request.json.get("stream") {
            Some(_) => refusal(),
            None => wire::healthy(request),
        };
        let rig = Providers::scripted(strict).guarded(QUICK);
        rig.ask("main", &question("m")).is(200).came_from("main");
        assert_eq!(rig.guard.stop().reasons(), ["ok"]);
    }
}

#[test]
fn a_terminator_with_no_finish_reason_ends_no_answer() {
    let closed = |request: &Request| match request.json.get("stream") {
        Some(_) => simulator::by_model(request).send("data: [DONE]\n\n"),
        None => Reply::default().hang(),
    };
    let rig = Providers::scripted(closed).guarded(QUICK);
    rig.ask("alone", &streamed("cut-text"))
        .is(424)
        .says("guard: cut");
    rig.ask("main", &question("cut-text"))
        .is(200)
        .came_from("spare");
}

#[test]
fn a_streaming_client_gets_events_that_only_a_lenient_parser_reads() {
    const STREAM: &str = concat!(
        r#"data: {"choices": [{"delta": {"content": "\ud83d"}}]}"#,
        "\n\n",
        r#"data: {"choices": [{"delta": {"content": "\ude00"}, "logprob": -Infinity}]}"#,
        "\n\n",
        r#"data: {"choices": [{"finish_reason": "stop"}]}"#,
        "\n\n",
    );
    let rig = Providers::scripted(|_| Reply::stream().send(STREAM)).guarded(QUICK);
    assert_eq!(rig.ask("main", &streamed("m")).is(200).body, STREAM);
}

#[test]
fn a_bare_terminator_is_a_cut_on_the_other_wires_and_under_live() {
    let closed = |request: &Request| {
        let message_stop = wire::event(&json!({ "type": "message_stop" }));
        simulator::by_model(request).send(message_stop + "data: [DONE]\n\n")
    };
    let rig = Providers::scripted(closed).guarded(QUICK);
    for path in [
        "/alone/messages",
        "/alone/responses",
        "/live/alone/messages",
        "/live/alone/responses",
    ] {
        for fault in ["cut-text", "cut-tool-call"] {
            name_case(format!("{path} {fault}"));
            rig.guard
                .post(path, &[KEY_HEADER], &streamed(fault))
                .says("guard: cut");
        }
    }
}
