//! Providers' replies as the public has reported them, from `tests/cases`.

use serde_json::Value;
use simulator::{Reply, Request, wire};

use crate::llm::probe;
use crate::support::*;

fn reply(case: &Value, request: &Request) -> Reply {
    if case["large_only"] == true && request.body.len() < 10_000 {
        return wire::healthy(request);
    }
    if let Some(parts) = case["stream"].as_array() {
        return Reply::stream().send(parts.iter().map(text).collect::<String>());
    }
    let headers = case["headers"].as_object().into_iter().flatten();
    let headers: Vec<_> = headers
        .map(|(name, value)| (name.as_str(), text(value)))
        .collect();
    let body = case["body"]
        .as_str()
        .map_or(case["body"].to_string(), str::to_owned);
    Reply::whole(case["status"].as_u64().unwrap() as u16, &headers, body)
}

#[test]
fn each_reply_gets_a_right_reason() {
    let cases = std::fs::read_to_string(format!("{ROOT}/tests/cases/replies.jsonl")).unwrap();
    let sandbox = Sandbox::new();
    let mut wrong = Vec::new();
    for line in cases.lines() {
        let case: Value = line.parse().unwrap();
        let served = case.clone();
        let server = serve(move |request| reply(&served, request));
        let api = case["api"].as_str().unwrap_or("chat");
        let record = sandbox.record(&format!("{} --api {api} --no-record", probe(&server, "m")));
        if !case["want"].as_array().unwrap().contains(&record["reason"]) {
            wrong.push(format!(
                "{} is {}, not {}: {}",
                case["name"], record["reason"], case["want"], record["summary"]
            ));
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn a_refusal_in_unknown_words_is_too_large_if_a_small_request_passes() {
    let server = serve(|request| match text(&request.json["model"]) {
        "firewalled" if request.body.len() > 30_000 => {
            Reply::whole(403, &[], "<html>Request blocked</html>")
        }
        "picky" if request.body.len() > 30_000 => {
            wire::error(400, "That length is not supported by this model")
        }
        "broken" => wire::error(400, "Eingabe ungültig (E17)"),
        _ => wire::healthy(request),
    });
    let sandbox = Sandbox::new();
    for model in ["picky", "firewalled"] {
        let record = sandbox.expect(&probe(&server, model), "too-large");
        assert_eq!(column(&record["attempts"], "reason"), ["too-large", "ok"]);
        let record = sandbox.expect(
            &format!("{} --find-limit", probe(&server, model)),
            "too-large",
        );
        assert!(
            (20_000..30_000).contains(&record["metrics"]["limit_chars"].as_u64().unwrap()),
            "{record:#}"
        );
    }
    sandbox.expect(&probe(&server, "broken"), "config");
    sandbox.expect(
        &format!("{} --find-limit", probe(&server, "broken")),
        "config",
    );
}
