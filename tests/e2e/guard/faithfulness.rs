//! A provider gets what the client sent, and the client gets what the provider would have sent.

use serde_json::json;
use simulator::{Reply, Request, wire};

use super::rig::{KEY_HEADER, Providers, QUICK, Rig, question, streamed};
use crate::support::Connection;

#[test]
fn only_streaming_is_added_to_a_request() {
    let rig = Rig::quick();
    let mut call = rig.guard.connect();
    let headers = [KEY_HEADER, "x-new: 1", "x-new: 2", "accept-encoding: gzip"];
    call.request(
        "POST /main/chat/completions?v=1",
        &headers,
        r#"{"model":"m","seed":1.50,"new":[null]}"#,
    );
    call.answer().is(200);
    let sent = &rig.main.requests()[0];
    assert_eq!(sent.path, "/v1/chat/completions?v=1");
    assert_eq!(
        sent.body,
        r#"{"model":"m","seed":1.50,"new":[null],"stream":true,"stream_options":{"include_usage":true}}"#
    );
    assert_eq!(sent.header("x-new"), Some("1, 2"));
    assert_eq!(sent.header("accept-encoding"), None);
}

#[test]
fn a_client_gets_the_reply_that_it_would_have_got_directly() {
    let rig = Rig::quick();
    for path in ["chat/completions", "responses"] {
        let mut direct = Connection::to(&format!("127.0.0.1:{}", rig.main.port()));
        direct.request(&format!("POST /v1/{path}"), &[], &question("m").to_string());
        let mut expected = direct.answer().json();
        let mut answer = rig
            .guard
            .post(&format!("/main/{path}"), &[KEY_HEADER], &question("m"))
            .json();
        // The simulator counts the bytes of the request, which asking for a stream adds to.
        assert!(answer["usage"].take().is_object() && expected["usage"].take().is_object());
        assert_eq!(answer, expected);
    }
}

#[test]
fn a_stream_is_replayed_byte_for_byte() {
    const STREAM: &str = ": hello\r\n\r\nid: 7\r\ndata: {\"choices\": [{\"delta\": {\"content\": \"hi\"}, \"finish_reason\": \"stop\"}]}\r\n\r\ndata: [DONE]\r\n\r\n";
    let rig = Providers::scripted(|_| Reply::stream().send(STREAM)).guarded(QUICK);
    let answer = rig.ask("main", &streamed("m"));
    assert_eq!(answer.body, STREAM);
    assert_eq!(answer.header("x-request-id"), Some("simulated-request"));
    assert_eq!(rig.main.requests()[0].body, streamed("m").to_string());
}

#[test]
fn a_request_for_several_choices_goes_whole_and_only_the_total_limits_it() {
    let rig = Rig::quick();
    let body = json!({ "model": "slow-2", "n": 2 });
    rig.ask("main", &body).is(200).came_from("main");
    assert_eq!(rig.main.requests()[0].json, body);
}

#[test]
fn tool_arguments_alone_keep_a_response_alive() {
    let slow_call = |_: &Request| {
        let mut reply = Reply::stream();
        for _ in 0..8 {
            let piece = json!({ "type": "response.function_call_arguments.delta", "delta": " " });
            reply = reply
                .send(wire::event(&piece))
                .pause(std::time::Duration::from_millis(200));
        }
        let call = json!({ "type": "function_call", "name": "f", "arguments": "{}" });
        let response = json!({ "status": "completed", "output": [call] });
        reply.send(wire::event(
            &json!({ "type": "response.completed", "response": response }),
        ))
    };
    let rig = Providers::scripted(slow_call).guarded(QUICK);
    rig.guard
        .post("/alone/responses", &[KEY_HEADER], &question("m"))
        .is(200)
        .says("function_call");
    assert_eq!(rig.counts(), [1, 0]);
}

#[test]
fn a_models_refusal_is_an_answer() {
    let chunk =
        json!({ "choices": [{ "delta": { "refusal": "I will not." }, "finish_reason": "stop" }] });
    let rig =
        Providers::scripted(move |_| Reply::stream().send(wire::event(&chunk))).guarded(QUICK);
    let answer = rig.ask("main", &question("m")).is(200).came_from("main");
    assert_eq!(
        answer.json()["choices"][0]["message"]["refusal"],
        "I will not."
    );
    assert!(!rig.guard.stop().has_stored("I will not"));
}

#[test]
fn a_too_large_error_inside_a_stream_reaches_a_whole_client_as_an_error() {
    let error = json!({ "error": { "code": "context_length_exceeded", "message": "too long" } });
    let script = move |_: &Request| Reply::stream().send(wire::event(&error));
    let rig = Providers::scripted(script).guarded(QUICK);
    rig.ask("main", &question("m"))
        .is(400)
        .says("context_length_exceeded");
}

#[test]
fn other_endpoints_pass_through_and_unknown_paths_go_nowhere() {
    let rig =
        Providers::scripted(|request| Reply::json(200, json!([request.method, request.path])))
            .guarded(QUICK);
    let get = |path: &str| {
        let mut call = rig.guard.connect();
        call.request(&format!("GET {path}"), &[KEY_HEADER], "");
        call.answer()
    };
    assert_eq!(get("/main/models").json(), json!(["GET", "/v1/models"]));
    let embedded = rig
        .guard
        .post("/main/embeddings", &[KEY_HEADER], &json!({ "input": "a" }));
    assert_eq!(embedded.json(), json!(["POST", "/v1/embeddings"]));
    for path in [
        "/api/tags",
        "/main/props",
        "/v1/models",
        "/version",
        "/main/models/../../x",
    ] {
        get(path).is(404);
    }
    get("/mian/models").says("did you mean `main`");
    assert_eq!(rig.counts(), [2, 0]);
    assert_eq!(rig.guard.stop().history().len(), 0);
}
