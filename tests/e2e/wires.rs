//! What providers really send, and the reason for each.

use std::time::Duration;

use serde_json::{Value, json};
use simulator::{Reply, wire};

use crate::llm::probe;
use crate::support::*;

const USAGE: &str =
    "data: {\"choices\":[],\"usage\":{\"prompt_tokens\":100,\"completion_tokens\":9}}\n\n";
const DONE: &str = "data: [DONE]\n\n";

#[track_caller]
fn assert_reason(
    api: &str,
    reason: &str,
    reply: impl Fn() -> Reply + Send + Sync + 'static,
) -> Value {
    let server = serve(move |_| reply());
    Sandbox::with_config("probes.large-context.code_words = 0").expect(
        &format!(
            "{} --api {api} --size 400 --no-record --timeout 20s",
            probe(&server, "m")
        ),
        reason,
    )
}

fn delta(delta: Value, finish: Option<&str>) -> String {
    wire::event(&json!({"choices": [{"index": 0, "delta": delta, "finish_reason": finish}]}))
}

fn assert_streams(api: &str, cases: Vec<(&str, String)>) {
    for (reason, stream) in cases {
        println!("{stream}");
        assert_reason(api, reason, move || Reply::stream().send(stream.clone()));
    }
}

#[test]
fn every_wire_passes_streamed_and_whole() {
    let (mut sandbox, server) = (Sandbox::new(), serve(simulator::by_model));
    sandbox.set("KEY", "sk-test");
    for (api, stream) in ["chat", "messages", "responses"]
        .into_iter()
        .flat_map(|api| [(api, ""), (api, "--no-stream")])
    {
        let record = sandbox.expect(
            &format!(
                "{} --api {api} {stream} --api-key-env KEY",
                probe(&server, "m")
            ),
            "ok",
        );
        assert_eq!(record["metrics"]["code_words"], 3);
        let request = server.requests().pop().unwrap();
        assert_eq!(
            (
                request.json["stream"] == true,
                request.header("x-api-key").is_some()
            ),
            (stream.is_empty(), api == "messages")
        );
    }
}

#[test]
fn errors_are_classified_on_the_body_before_the_status() {
    let coded = |code: &str, message: &str| {
        json!({"error": {"code": code, "message": message}}).to_string()
    };
    let typed = |kind: &str, message: &str| {
        json!({"type": "error", "error": {"type": kind, "message": message}}).to_string()
    };
    let minimax = |code: u32| {
        json!({"choices": null, "base_resp": {"status_code": code, "status_msg": "no"}}).to_string()
    };
    #[rustfmt::skip]
    let cases = [
        (401, coded("AuthenticationError", ""), "auth"), (403, coded("AccessDenied", ""), "auth"), (403, coded("AccountOverdueError", ""), "quota"),
        (404, coded("InvalidEndpointOrModel.NotFound", ""), "config"), (404, coded("ModelNotOpen", ""), "config"), (400, coded("MissingParameter", ""), "config"),
        (429, coded("AccountQuotaExceeded", "It will reset at 2026-08-03 23:59:59 +0800 CST"), "quota"), (429, coded("SetLimitExceeded", ""), "quota"),
        (429, coded("ServerOverloaded", ""), "overloaded"), (429, coded("RequestBurstTooFast", ""), "rate-limit"), (429, coded("ModelAccountTpmRateLimitExceeded", ""), "rate-limit"),
        (400, coded("InvalidSubscription", ""), "quota"), (400, coded("InvalidParameter", "Total tokens exceed max message tokens"), "too-large"),
        (400, typed("MissingSessionID", ""), "config"), (401, typed("AuthError", ""), "auth"), (401, typed("CreditsError", ""), "quota"),
        (401, typed("MonthlyLimitError", ""), "quota"), (401, typed("UserLimitError", ""), "quota"), (401, typed("ModelError", ""), "config"),
        (403, typed("RegionError", ""), "config"), (429, typed("RateLimitError", ""), "rate-limit"), (429, typed("GoUsageLimitError", ""), "quota"),
        (403, String::new(), "http-status"), (400, json!({"detail": "The input is longer than the model's context length"}).to_string(), "too-large"),
        (402, coded("x", ""), "quota"), (500, coded("x", ""), "server-error"), (503, coded("x", ""), "overloaded"), (502, "<html>Bad Gateway</html>".into(), "server-error"),
        (200, minimax(1002), "rate-limit"), (200, minimax(1004), "auth"), (200, minimax(1008), "quota"), (200, minimax(1039), "too-large"), (200, minimax(1000), "server-error"),
        (500, typed("api_error", "insufficient balance (1008)"), "quota"), (429, typed("rate_limit_error", "limit reached, resets later (2056)"), "quota"),
        (400, typed("invalid_request_error", "context window exceeds limit (2013)"), "too-large"), (400, typed("invalid_request_error", "invalid params (2013)"), "config"),
        (429, coded("insufficient_quota", ""), "quota"), (429, coded("rate_limit_exceeded", "Rate limit reached on requests per min. See /account/billing"), "rate-limit"),
        (429, coded("rate_limit_exceeded", "Request too large for gpt on tokens per min"), "too-large"), (400, coded("unsupported_value", "Unsupported value: temperature"), "config"),
        (413, typed("request_too_large", ""), "too-large"), (529, typed("overloaded_error", ""), "overloaded"), (400, typed("invalid_request_error", "Your credit balance is too low"), "quota"),
        (429, json!({"error": {"type": "rate_limit_error", "details": {"error_code": "enforced_spend_limit_reached"}}}).to_string(), "quota"),
        (400, typed("invalid_request_error", "prompt is too long: 9 tokens > 8"), "too-large"), (403, json!({"error": {"code": 403, "message": "Input was flagged"}}).to_string(), "refused"),
        (200, json!({"error": {"code": 402, "message": "pay"}}).to_string(), "quota"), (200, json!({"error": {"code": 502, "message": "down"}}).to_string(), "server-error"),
        (400, json!({"object": "error", "message": "This model's maximum context length is 4096"}).to_string(), "too-large"),
        (422, json!({"detail": [{"msg": "field required", "input": "what is my quota"}]}).to_string(), "config"),
        (200, String::new(), "empty"), (200, "\n\n\n".into(), "empty"), (200, "<html>Welcome</html>".into(), "protocol"), (200, "{\"ok\":true}".into(), "protocol"),
        (200, "{\"choices\":[{\"mess".into(), "cut"), (200, "{\"choices\":[]}".into(), "empty"),
    ];
    for (status, body, reason) in cases {
        println!("{status} {body}");
        assert_reason("chat", reason, move || Reply::json(status, &body));
    }
}

#[test]
fn chat_streams() {
    let (hello, stop) = (
        delta(json!({"content": "hello"}), None),
        delta(json!({}), Some("stop")),
    );
    let ending = |finish| format!("{hello}{}{USAGE}{DONE}", delta(json!({}), Some(finish)));
    assert_streams(
        "chat",
        vec![
            ("ok", format!(": keep-alive\n\n{hello}{stop}{stop}{USAGE}")),
            (
                "ok",
                format!("{hello}{USAGE}{DONE}data: {{\"cost\":1}}\n\n"),
            ),
            (
                "ok",
                format!("{hello}{stop}{USAGE}{DONE}").replace("\n\n", "\n"),
            ),
            (
                "ok",
                format!(
                    "{}{USAGE}{DONE}",
                    delta(
                        json!({"content": "", "reasoning_content": "hm"}),
                        Some("length")
                    )
                ),
            ),
            (
                "ok",
                format!(
                    "{}{USAGE}{DONE}",
                    delta(json!({"reasoning": "hm"}), Some("length"))
                ),
            ),
            (
                "ok",
                format!("{}{USAGE}{DONE}", delta(json!({}), Some("length"))),
            ),
            (
                "ok",
                format!(
                    "{}{}{stop}{USAGE}",
                    delta(json!({"content": "<thi"}), None),
                    delta(json!({"content": "nk>hm"}), None)
                ),
            ),
            (
                "unverified",
                format!(
                    "{}{stop}{DONE}",
                    delta(json!({"content": "[Error] upstream failed"}), None)
                ),
            ),
            (
                "empty",
                format!(
                    "{}{stop}{USAGE}{DONE}",
                    delta(json!({"role": "assistant", "content": null}), None)
                ),
            ),
            ("cut", hello.clone()),
            ("cut", format!("{hello}data: {{\"choi")),
            ("cut", ": keep-alive\n\n".to_owned()),
            ("cut", ending("aborted")),
            ("overloaded", ending("insufficient_system_resource")),
            ("refused", ending("content_filter: PROHIBITED_CONTENT")),
            (
                "ok",
                format!(
                    "data: keep-alive\n\n{}{USAGE}{DONE}",
                    delta(
                        json!({"reasoning_content": "", "reasoning": "hm"}),
                        Some("null")
                    )
                ),
            ),
            (
                "rate-limit",
                format!(
                    ": OPENROUTER PROCESSING\n\n{hello}{}",
                    wire::event(&json!({"error": {"code": 429, "message": "later"}}))
                ),
            ),
            ("protocol", "data: <html>\n\n".to_owned()),
        ],
    );
}

#[test]
fn messages_and_responses_streams() {
    let events = |events: &[Value]| events.iter().map(wire::event).collect::<String>();
    let start = json!({"type": "message_start", "message": {"type": "message", "content": [], "usage": {"input_tokens": 1, "cache_read_input_tokens": 99}}});
    let thought = json!({"type": "content_block_delta", "delta": {"type": "thinking_delta", "thinking": "hm"}});
    let ends = |reason| {
        events(&[
            start.clone(),
            json!({"type": "ping"}),
            thought.clone(),
            json!({"type": "message_delta", "delta": {"stop_reason": reason}}),
            json!({"type": "message_stop"}),
        ])
    };
    let overloaded =
        json!({"type": "error", "error": {"type": "overloaded_error", "message": "Overloaded"}});
    assert_streams(
        "messages",
        vec![
            ("ok", ends("max_tokens")),
            ("refused", ends("refusal")),
            ("too-large", ends("model_context_window_exceeded")),
            ("cut", events(&[start.clone(), thought.clone()])),
            ("overloaded", wire::event(&overloaded)),
            (
                "overloaded",
                events(&[start.clone(), thought.clone(), overloaded]),
            ),
        ],
    );
    let usage = json!({"input_tokens": 100, "output_tokens": 128, "output_tokens_details": {"reasoning_tokens": 128}});
    let incomplete = |reason| {
        wire::event(
            &json!({"type": "response.incomplete", "response": {"status": "incomplete", "incomplete_details": {"reason": reason}, "output": [], "usage": usage}}),
        )
    };
    assert_streams(
        "responses",
        vec![
            ("ok", incomplete("max_output_tokens")),
            ("refused", incomplete("content_filter")),
            (
                "cut",
                wire::event(&json!({"type": "response.output_text.delta", "delta": "hi"})),
            ),
            (
                "rate-limit",
                wire::event(
                    &json!({"type": "error", "code": "rate_limit_exceeded", "message": "later"}),
                ),
            ),
            (
                "too-large",
                wire::event(
                    &json!({"type": "error", "error": {"code": "context_length_exceeded"}}),
                ),
            ),
            (
                "server-error",
                wire::event(
                    &json!({"type": "response.failed", "response": {"error": {"code": "server_error", "message": "oops"}}}),
                ),
            ),
        ],
    );
}

#[test]
fn broken_endless_and_lingering_replies() {
    let hello = || delta(json!({"content": "x".repeat(4000)}), None);
    assert_reason("chat", "cut", move || {
        Reply::head(200, &[("transfer-encoding", "chunked")]).send(format!("ffff\r\n{}", hello()))
    });
    assert_reason("chat", "cut", Reply::default);
    assert_reason("chat", "protocol", || {
        Reply::default().send("SSH-2.0-OpenSSH\r\n")
    });
    assert_mentions(
        &assert_reason("chat", "protocol", move || {
            Reply::stream().repeat(hello(), Duration::ZERO)
        })["summary"],
        "limit of 4 MiB",
    );
    assert_reason("chat", "protocol", || {
        Reply::stream()
            .send("data: ")
            .repeat(vec![b'x'; 1 << 16], Duration::ZERO)
    });
    assert_reason("chat", "ok", move || {
        Reply::stream()
            .send(hello() + USAGE + &delta(json!({}), Some("stop")))
            .hang()
    });
    assert_reason("chat", "auth", || Reply::head(401, &[]).hang());
}

#[test]
fn a_refused_optional_field_is_adapted_once() {
    let server = serve(|request| {
        match ["max_tokens", "stream_options"]
            .into_iter()
            .find(|field| request.json.get(field).is_some())
        {
            Some(field) => wire::error(400, &format!("Unsupported parameter: '{field}'")),
            None if request.json["model"] == "picky" => {
                wire::error(400, "Unsupported parameter: 'max_completion_tokens'")
            }
            None => wire::healthy(request),
        }
    });
    assert_eq!(
        Sandbox::new().expect(&probe(&server, "m"), "ok")["details"]["adapted"],
        json!(["max_tokens", "stream_options"])
    );
    assert!(server.requests()[2].json["max_completion_tokens"].is_u64());
    Sandbox::new().expect(&probe(&server, "picky"), "config");
    assert_eq!(server.requests().len(), 6);
}

#[test]
fn a_redirect_never_carries_the_key_to_another_host() {
    let other = serve(simulator::by_model);
    let elsewhere = other.base_url();
    let server = serve(move |request| {
        match (
            text(&request.json["model"]),
            request.path.starts_with("/moved"),
        ) {
            (_, true) => wire::healthy(request),
            ("near", _) => Reply::whole(308, &[("location", "/moved/chat/completions")], ""),
            _ => Reply::whole(307, &[("location", &elsewhere)], ""),
        }
    });
    Sandbox::new().expect(&probe(&server, "near"), "ok");
    Sandbox::new().expect(&probe(&server, "far"), "config");
    assert!(other.requests().is_empty());
}
