//! The guard lends a key only to a caller that has shown one, and keeps no secret, prompt or answer.

use serde_json::json;
use simulator::{Reply, Request, wire};

use super::rig::{
    ANSWER, CHAT, KEY_HEADER, MAIN_KEY, PROMPT, Providers, QUICK, Rig, SPARE_KEY, question,
};
use crate::support::{Guard, Sandbox, name_case, serve_by_model, text};

const OTHER_KEY: &str = "sk-other-aaaabbbbccccdddd";

#[test]
fn a_fallback_gets_its_own_key_and_model_and_nothing_of_the_callers() {
    let rig = Providers::by_model().guarded(&format!(
        "{QUICK}\nproviders.spare.extra_body = {{ tier = 'low', top_k = 1 }}"
    ));
    let headers = [
        KEY_HEADER,
        "cookie: id=1",
        "openai-organization: ours",
        "x-custom-token: t",
        "anthropic-beta: b",
    ];
    let body = json!({ "model": "http-402", "top_k": 5 });
    rig.guard
        .post("/main/chat/completions?key=q", &headers, &body)
        .is(200);
    let sent = &rig.spare.requests()[0];
    assert_eq!(sent.path, "/v1/chat/completions");
    assert_eq!(
        sent.header("authorization").unwrap(),
        format!("Bearer {SPARE_KEY}")
    );
    assert_eq!(sent.header("anthropic-beta"), Some("b"));
    for name in ["cookie", "openai-organization", "x-custom-token"] {
        assert_eq!(sent.header(name), None, "{name}");
    }
    assert_eq!(
        [&sent.json["model"], &sent.json["tier"], &sent.json["top_k"]],
        [&json!("spare-model"), &json!("low"), &json!(5)]
    );
}

#[test]
fn a_caller_without_the_key_is_forwarded_as_it_came_and_moves_nothing() {
    let rig = Rig::quick();
    let wrong = format!("authorization: Bearer {OTHER_KEY}");
    let of_spare = format!("x-api-key: {SPARE_KEY}");
    let nearly = &KEY_HEADER[..KEY_HEADER.len() - 1];
    for headers in [&[][..], &[&wrong[..]], &[&of_spare[..]], &[nearly]] {
        name_case(headers);
        rig.guard.post(CHAT, headers, &question("http-500")).is(500);
    }
    let sent = rig.main.requests();
    assert_eq!(sent[0].header("authorization"), None);
    assert_eq!(
        sent[1].header("authorization").unwrap(),
        format!("Bearer {OTHER_KEY}")
    );
    assert_eq!(rig.counts(), [4, 0]);
    let sandbox = rig.guard.stop();
    sandbox.run("breaker status").says("No breakers");
    sandbox
        .run("status")
        .exits(0)
        .says("did not show the provider's configured key");
}

#[test]
fn the_key_may_be_shown_in_any_wires_header() {
    let rig = Rig::quick();
    for name in ["x-api-key", "api-key", "Authorization"] {
        rig.guard
            .post(
                CHAT,
                &[&format!("{name}: {MAIN_KEY}")],
                &question("http-402"),
            )
            .is(200);
    }
}

#[test]
fn a_keyless_provider_lends_only_fallbacks_that_have_no_credential() {
    let server = serve_by_model();
    let url = server.base_url();
    let with_password = url.replace("//", "//user:a-long-password@");
    let mut sandbox = Sandbox::with_config(&format!(
        "providers.main = {{ base_url = '{url}', fallback = ['keyed', 'in-header', 'in-url', 'free'] }}
         providers.keyed = {{ base_url = '{url}', model = 'a', api_key_env = 'KEY' }}
         providers.in-header = {{ base_url = '{url}', model = 'b', headers.x-token = 'a-long-token' }}
         providers.in-url = {{ base_url = '{with_password}', model = 'c' }}
         providers.free = {{ base_url = '{url}', model = 'd' }}"
    ));
    sandbox.set("KEY", SPARE_KEY);
    let guard = Guard::start(sandbox);
    guard
        .post(CHAT, &[], &question("http-402"))
        .is(200)
        .came_from("free");
    for provider in ["keyed", "in-header", "in-url"] {
        guard
            .post(
                &format!("/{provider}/chat/completions"),
                &[],
                &question("m"),
            )
            .is(200);
    }
    for sent in server.requests() {
        assert_eq!(
            [sent.header("authorization"), sent.header("x-token")],
            [None, None]
        );
    }
}

#[test]
fn a_key_that_cannot_be_read_is_warned_of_and_lends_nothing() {
    let providers = Providers::by_model();
    let mut sandbox = providers.sandbox(QUICK);
    sandbox.set("MAIN_KEY", "");
    let rig = providers.guarded_in(sandbox);
    rig.guard
        .post(CHAT, &["authorization: Bearer "], &question("http-402"))
        .is(402);
    assert!(
        rig.guard
            .log()
            .contains("warning: calls to main get no fallback")
    );
}

#[test]
fn a_browser_and_a_foreign_host_are_refused() {
    let rig = Rig::quick();
    for header in [
        "origin: http://localhost:3000",
        "host: rebound.example:7762",
        "host: localhost.example",
    ] {
        rig.guard
            .post(CHAT, &[KEY_HEADER, header], &question("m"))
            .is(403);
    }
    rig.guard
        .post(CHAT, &[KEY_HEADER, "host: localhost:7762"], &question("m"))
        .is(200);
    assert_eq!(rig.counts(), [1, 0]);
}

/// Each fault quotes the request and its key, as real providers' errors do.
fn quote_the_request(request: &Request) -> Reply {
    let quoted = format!("{} {:?}", request.body, request.header("authorization"));
    match text(&request.json["model"]) {
        "status" => wire::error(500, &quoted),
        "invalid" => wire::error(400, &format!("bad: {PROMPT}")),
        "inside" => Reply::stream().send(wire::event(&json!({ "error": { "message": quoted } }))),
        "page" => Reply::whole(200, &[], format!("<p>{quoted}")),
        _ => simulator::by_model(request),
    }
}

#[test]
fn no_prompt_answer_or_key_is_stored_or_logged() {
    let providers = Providers::scripted(quote_the_request);
    let guard = Guard::start_after("set -- --listen 0 -v", providers.sandbox(QUICK));
    for key in [MAIN_KEY, OTHER_KEY] {
        for model in ["status", "invalid", "inside", "page", "cut-text", "healthy"] {
            guard.post(
                CHAT,
                &[&format!("authorization: Bearer {key}")],
                &question(model),
            );
        }
    }
    guard.records(12);
    let log = guard.log();
    assert!(log.contains("attempt ended"), "{log}");
    let sandbox = guard.stop();
    for secret in [MAIN_KEY, SPARE_KEY, OTHER_KEY, PROMPT, ANSWER, "Half an"] {
        assert!(
            !sandbox.has_stored(secret) && !log.contains(secret),
            "{secret}"
        );
    }
}
