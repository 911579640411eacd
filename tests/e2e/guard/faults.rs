//! Every fault under a 200 is rescued, and a slow answer is not taken for one.

use std::thread;

use simulator::FAULTS;

use super::rig::{ANSWER, KEY_HEADER, Providers, QUICK, question, streamed};
use crate::support::name_case;

fn assert_every_fault_is_rescued(api: &str, path: &str) {
    let rig = Providers::by_model().guarded(&format!("{QUICK}\nproviders.spare.api = '{api}'"));
    let bodies = FAULTS
        .iter()
        .flat_map(|fault| [question(fault), streamed(fault)]);
    let calls: Vec<_> = bodies
        .map(|body| (rig.guard.begin(path, &[KEY_HEADER], &body), body))
        .collect();
    for (mut call, body) in calls {
        name_case(&body);
        let answer = call
            .answer()
            .is(200)
            .came_from("spare")
            .says(ANSWER)
            .never_says("Half an");
        let is_stream = answer.header("content-type") == Some("text/event-stream");
        assert_eq!(is_stream, body["stream"] == true);
    }
    assert_eq!(rig.guard.stop().reasons(), ["fallback"; 24]);
}

#[test]
fn all_24_cases_are_rescued_on_the_chat_wire() {
    assert_every_fault_is_rescued("chat", "/main/chat/completions");
}

#[test]
fn all_24_cases_are_rescued_on_the_messages_wire() {
    assert_every_fault_is_rescued("messages", "/main/v1/messages");
}

#[test]
fn all_24_cases_are_rescued_on_the_responses_wire() {
    assert_every_fault_is_rescued("responses", "/main/responses");
}

#[test]
fn an_answer_that_outlasts_the_stall_limits_is_kept() {
    let rig = Providers::by_model().guarded(QUICK);
    let address = &rig.guard.address;
    thread::scope(|scope| {
        for path in [
            "/main/chat/completions",
            "/main/messages",
            "/main/responses",
        ] {
            let mut call = crate::support::Connection::to(address);
            call.request(
                &format!("POST {path}"),
                &[KEY_HEADER],
                &question("slow-3").to_string(),
            );
            scope.spawn(move || {
                call.answer()
                    .is(200)
                    .came_from("main")
                    .says(&"word ".repeat(15))
            });
        }
    });
}

#[test]
fn with_no_fallback_each_fault_is_a_424_in_the_wires_shape() {
    let rig = Providers::by_model().guarded(QUICK);
    let cases = [
        ("drip", "deadline"),
        ("cut-text", "cut"),
        ("cut-tool-call", "cut"),
        ("empty-body", "empty"),
        ("error-in-200", "overloaded"),
    ];
    for (fault, reason) in cases {
        name_case(fault);
        let answer = rig
            .guard
            .post("/alone/messages", &[KEY_HEADER], &streamed(fault))
            .is(424);
        assert_eq!(answer.header("x-should-retry"), Some("false"));
        assert_eq!(answer.json()["type"], "error");
        let message = answer.json()["error"]["message"].to_string();
        assert!(
            message.starts_with(&format!("\"probe-runner guard: {reason}: ")),
            "{message}"
        );
    }
    assert_eq!(rig.counts(), [10, 0]);
}
