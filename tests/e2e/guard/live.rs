//! A stream that has committed can only go on, or end in an error.

use serde_json::json;
use simulator::{Reply, Request, wire};

use super::rig::{ANSWER, CHAT, KEY_HEADER, Providers, QUICK, Rig, question, streamed};
use crate::support::name_case;

const SHORT_TIMEOUT: &str = "x-stainless-read-timeout: 1.0";

#[test]
fn a_live_client_gets_tokens_while_the_answer_is_still_coming() {
    let rig = Providers::by_model().guarded("");
    let mut call = rig.guard.begin(
        "/live/main/chat/completions",
        &[KEY_HEADER],
        &streamed("tokens-then-hang"),
    );
    call.head().is(200).came_from("main");
    assert!(call.chunk().unwrap().contains("Half an"));
}

#[test]
fn before_its_first_output_a_live_call_is_still_rescued() {
    let rig = Rig::quick();
    rig.ask("live/main", &streamed("role-then-drip"))
        .is(200)
        .came_from("spare")
        .says(ANSWER);
}

#[test]
fn a_later_fault_ends_a_live_stream_with_the_wires_error_event() {
    let rig = Rig::quick();
    let cases = [
        (
            "chat/completions",
            "cut-text",
            "\n\ndata: {\"error\":{\"message\":\"probe-runner guard: cut",
        ),
        (
            "messages",
            "tokens-then-drip",
            "\n\nevent: error\ndata: {\"type\":\"error\"",
        ),
        (
            "responses",
            "tokens-then-hang",
            "\n\nevent: error\ndata: {\"error\":{\"message\":\"probe-runner guard: deadline",
        ),
    ];
    for (path, fault, event) in cases {
        name_case(path);
        let answer = rig.guard.post(
            &format!("/live/main/{path}"),
            &[KEY_HEADER],
            &streamed(fault),
        );
        answer
            .is(200)
            .says("Half an")
            .says(event)
            .never_says("[DONE]");
    }
    assert_eq!(rig.counts(), [3, 0]);
}

#[test]
fn neither_half_an_event_nor_a_failed_ending_reaches_a_live_client() {
    for ending in [
        "data: {\"choi",
        "data: {\"choices\":[{\"finish_reason\":\"error\"}]}\n\ndata: [DONE]\n\n",
    ] {
        let script = move |_: &Request| {
            let first = wire::event(&json!({ "choices": [{ "delta": { "content": "Hi" } }] }));
            Reply::stream()
                .send(first)
                .pause(std::time::Duration::from_millis(300))
                .send(ending)
        };
        let rig = Providers::scripted(script).guarded(QUICK);
        let answer = rig.ask("live/main", &streamed("m")).is(200);
        let events: Vec<_> = answer.body.split_terminator("\n\n").collect();
        assert_eq!(events.len(), 2, "{answer:?}");
        assert!(events[1].starts_with("data: {\"error\""), "{answer:?}");
    }
}

#[test]
fn a_flowing_stream_commits_before_its_client_would_give_up() {
    let rig = Providers::by_model().guarded("");
    let answer = rig
        .guard
        .post(CHAT, &[KEY_HEADER, SHORT_TIMEOUT], &streamed("slow-2"))
        .is(200)
        .says("[DONE]");
    assert_eq!(answer.header("transfer-encoding"), Some("chunked"));
    assert_eq!(answer.body.matches("word ").count(), 10);
}

#[test]
fn anything_else_ends_in_424_before_its_client_would_give_up() {
    let rig = Providers::by_model().guarded("");
    for body in [
        question("slow-60"),
        streamed("drip"),
        streamed("tokens-then-hang"),
    ] {
        name_case(&body);
        rig.guard
            .post(CHAT, &[KEY_HEADER, SHORT_TIMEOUT], &body)
            .is(424)
            .says("guard: deadline");
    }
}
