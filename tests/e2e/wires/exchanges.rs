//! The exchange itself may be sound, broken, endless, refused in part, or sent elsewhere.

use std::time::Duration;

use serde_json::json;
use simulator::{Reply, Request, wire};

use super::canned::{USAGE, assert_reason, content_chunk, finish_chunk};
use crate::support::{Sandbox, assert_mentions, llm_probe, name_case, serve, serve_by_model};

fn long_chunk() -> String {
    content_chunk(&"x".repeat(4000))
}

#[test]
fn every_wire_passes_streamed_and_whole() {
    let server = serve_by_model();
    let probe = llm_probe(&server, "m");
    let mut sandbox = Sandbox::new();
    sandbox.set("KEY", "sk-test");
    for api in ["chat", "messages", "responses"] {
        for (flag, is_streamed) in [("", true), ("--no-stream", false)] {
            name_case((api, flag));
            let line = format!("{probe} --api {api} {flag} --api-key-env KEY");
            assert_eq!(sandbox.expect(&line, "ok")["metrics"]["code_words"], 3);
            let request = server.requests().pop().unwrap();
            assert_eq!(request.json["stream"] == true, is_streamed);
            assert_eq!(request.header("x-api-key").is_some(), api == "messages");
        }
    }
}

#[test]
fn a_close_in_the_middle_of_a_chunk_is_cut() {
    assert_reason("chat", "cut", || {
        Reply::head(200, &[("transfer-encoding", "chunked")])
            .send("ffff\r\n")
            .send(long_chunk())
    });
}

#[test]
fn a_close_with_no_reply_is_cut() {
    assert_reason("chat", "cut", Reply::default);
}

#[test]
fn another_protocols_greeting_breaks_the_protocol() {
    assert_reason("chat", "protocol", || {
        Reply::default().send("SSH-2.0-OpenSSH\r\n")
    });
}

#[test]
fn an_endless_answer_meets_a_limit() {
    let record = assert_reason("chat", "protocol", || {
        Reply::stream().repeat(long_chunk(), Duration::ZERO)
    });
    assert_mentions(&record["summary"], "limit of 4 MiB");
}

#[test]
fn an_endless_line_meets_a_limit() {
    assert_reason("chat", "protocol", || {
        Reply::stream()
            .send("data: ")
            .repeat(vec![b'x'; 1 << 16], Duration::ZERO)
    });
}

#[test]
fn a_finished_answer_passes_even_if_the_connection_lingers() {
    assert_reason("chat", "ok", || {
        Reply::stream()
            .send(long_chunk())
            .send(USAGE)
            .send(finish_chunk("stop"))
            .hang()
    });
}

#[test]
fn an_error_counts_even_if_its_body_never_comes() {
    assert_reason("chat", "auth", || Reply::head(401, &[]).hang());
}

/// Every model refuses two optional fields, and `picky` refuses what replaces one of them too.
fn refuse_optional_fields(request: &Request) -> Reply {
    for field in ["max_tokens", "stream_options"] {
        if request.json.get(field).is_some() {
            return wire::error(400, &format!("Unsupported parameter: '{field}'"));
        }
    }
    if request.json["model"] == "picky" {
        return wire::error(400, "Unsupported parameter: 'max_completion_tokens'");
    }
    wire::healthy(request)
}

#[test]
fn a_refused_optional_field_is_adapted() {
    let server = serve(refuse_optional_fields);
    let record = Sandbox::new().expect(&llm_probe(&server, "m"), "ok");
    assert_eq!(
        record["details"]["adapted"],
        json!(["max_tokens", "stream_options"])
    );
    let requests = server.requests();
    assert_eq!(requests.len(), 3);
    assert!(requests[2].json["max_completion_tokens"].is_u64());
}

#[test]
fn a_field_is_adapted_only_once() {
    let server = serve(refuse_optional_fields);
    Sandbox::new().expect(&llm_probe(&server, "picky"), "config");
    assert_eq!(server.requests().len(), 3);
}

#[test]
fn a_redirect_on_the_same_host_is_followed() {
    let server = serve(|request| {
        if request.path.starts_with("/moved") {
            wire::healthy(request)
        } else {
            Reply::whole(308, &[("location", "/moved/chat/completions")], "")
        }
    });
    Sandbox::new().expect(&llm_probe(&server, "m"), "ok");
}

#[test]
fn a_redirect_never_carries_the_key_to_another_host() {
    let other = serve_by_model();
    let elsewhere = other.base_url();
    let server = serve(move |_| Reply::whole(307, &[("location", &elsewhere)], ""));
    Sandbox::new().expect(&llm_probe(&server, "m"), "config");
    assert!(other.requests().is_empty());
}
