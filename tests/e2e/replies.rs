//! These are providers' replies as the public has reported them. `tests/cases` holds most of them.

use serde_json::Value;
use simulator::{Reply, Request, wire};

use crate::support::{
    Sandbox, column, items, llm_probe, number, parse_lines, read_from_repository, serve, text,
};

fn reply_as_in(case: &Value, request: &Request) -> Reply {
    if case["large_only"] == true && request.body.len() < 10_000 {
        return wire::healthy(request);
    }
    if let Some(parts) = case["stream"].as_array() {
        return Reply::stream().send(parts.iter().map(text).collect::<String>());
    }
    let status = u16::try_from(number(&case["status"])).unwrap();
    let mut headers = Vec::new();
    if let Some(listed) = case["headers"].as_object() {
        headers.extend(
            listed
                .iter()
                .map(|(name, value)| (name.as_str(), text(value))),
        );
    }
    match &case["body"] {
        Value::String(body) => Reply::whole(status, &headers, body),
        body => Reply::whole(status, &headers, body),
    }
}

fn record_for(case: &Value, sandbox: &Sandbox) -> Value {
    let script = case.clone();
    let server = serve(move |request| reply_as_in(&script, request));
    let api = case["api"].as_str().unwrap_or("chat");
    let probe = llm_probe(&server, "m");
    sandbox.record(&format!("{probe} --api {api} --no-record"))
}

#[test]
fn each_reply_gets_a_right_reason() {
    let sandbox = Sandbox::new();
    let mut wrong = Vec::new();
    for case in parse_lines(&read_from_repository("tests/cases/replies.jsonl")) {
        let record = record_for(&case, &sandbox);
        if !items(&case["want"]).contains(&record["reason"]) {
            wrong.push(format!(
                "{} is {}, not {}: {}",
                case["name"], record["reason"], case["want"], record["summary"]
            ));
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

/// Two of these models refuse only large requests, and `broken` refuses all.
fn refuse_in_unknown_words(request: &Request) -> Reply {
    let is_large = request.body.len() > 30_000;
    match text(&request.json["model"]) {
        "firewalled" if is_large => Reply::whole(403, &[], "<html>Request blocked</html>"),
        "picky" if is_large => wire::error(400, "That length is not supported by this model"),
        "broken" => wire::error(400, "Eingabe ungültig (E17)"),
        _ => wire::healthy(request),
    }
}

#[test]
fn a_refusal_in_unknown_words_is_too_large_if_a_small_request_passes() {
    let server = serve(refuse_in_unknown_words);
    for model in ["picky", "firewalled"] {
        let record = Sandbox::new().expect(&llm_probe(&server, model), "too-large");
        let reasons = column(&record["attempts"], "reason");
        assert_eq!(reasons, ["too-large", "ok"], "{model}");
    }
}

#[test]
fn the_limit_behind_a_refusal_in_unknown_words_is_found() {
    let server = serve(refuse_in_unknown_words);
    for model in ["picky", "firewalled"] {
        let line = format!("{} --find-limit", llm_probe(&server, model));
        let record = Sandbox::new().expect(&line, "too-large");
        let limit = number(&record["metrics"]["limit_chars"]);
        assert!((20_000..30_000).contains(&limit), "{record:#}");
    }
}

#[test]
fn a_refusal_in_unknown_words_at_every_size_is_a_mistake() {
    let server = serve(refuse_in_unknown_words);
    let sandbox = Sandbox::new();
    let probe = llm_probe(&server, "broken");
    sandbox.expect(&probe, "config");
    sandbox.expect(&format!("{probe} --find-limit"), "config");
}
