//! A bad unit or a failing provider holds up as little work as it can.

use std::time::Duration;

use serde_json::json;
use simulator::{Reply, Request, wire};

use super::units::{calling, echo, prompt, with_units};
use crate::support::{assert_mentions, column, number, provider_chain, serve, wait_until};

#[test]
fn a_unit_of_broken_json_is_a_mistake() {
    let server = serve(echo);
    let sandbox = calling(&server);
    sandbox.write("broken.json", "{\"messages\": [");
    let record = sandbox.expect("call broken.json --out out", "config");
    assert_mentions(&record["summary"], "not a JSON request");
}

#[test]
fn two_units_of_one_name_are_refused() {
    let server = serve(echo);
    let sandbox = calling(&server);
    sandbox.write("folder/a", "another a");
    sandbox
        .run("call a folder/a --out out")
        .exits(3)
        .says("same name");
    assert!(!sandbox.has("out/a.reply"));
}

#[test]
fn a_missing_unit_is_named() {
    let server = serve(echo);
    calling(&server)
        .run("call missing --out out")
        .exits(3)
        .says("cannot read missing");
}

#[test]
fn an_open_breaker_sends_calls_straight_to_the_fallback_until_a_probe_passes() {
    let server = serve(|request| match request.index {
        0 => wire::error(429, "slow down"),
        _ => wire::healthy(request),
    });
    let sandbox = with_units(&provider_chain(&server, &["first", "second"]));
    let records = sandbox
        .run("call a b --out out --retries 0 --format json")
        .exits(1)
        .json_lines();
    assert_eq!(records.len(), 2);
    assert_eq!(
        column(&records[0]["attempts"], "model"),
        ["first", "second"]
    );
    assert_eq!(column(&records[1]["attempts"], "model"), ["second"]);

    let breaker = sandbox.run("breaker status p0 --format json").json();
    assert_eq!(breaker["state"], "open");
    let left = number(&breaker["cooldown_left_ms"]);
    assert!((30_000..=60_000).contains(&left), "{left}");

    sandbox.expect("run large-context", "ok");
    sandbox.expect("call c --out out", "ok");
    let log = sandbox.run("breaker log --format json").json_lines();
    assert_eq!(column(&log.into(), "event"), ["recovered", "opened"]);
}

#[test]
fn units_that_hang_do_not_starve_the_rest_on_a_rerun() {
    let server = serve(|request| match prompt(request) {
        "c" => echo(request),
        _ => Reply::stream().hang(),
    });
    let provider = provider_chain(&server, &["m"]);
    let sandbox = with_units(&provider.replace("fallback", "cooldown = '200ms', fallback"));
    let line = "call a b c --out out --attempt-timeout 500ms";
    sandbox
        .run(line)
        .exits(2)
        .says("left  c: blocked; the breaker");
    wait_until("the cooldown", || {
        sandbox.run("breaker status --format json").json()["state"] == "half-open"
    });
    sandbox
        .run(&format!("{line} --retries 0"))
        .exits(2)
        .says("done  c");
}

/// The model `stalls` stops after one token. Any other sends tokens for two seconds.
fn stall_or_trickle(request: &Request) -> Reply {
    let token = wire::event(&json!({"choices": [{"delta": {"content": "x"}}]}));
    let mut reply = Reply::stream();
    if request.json["model"] == "stalls" {
        return reply
            .send(token)
            .repeat(": keep-alive\n\n", Duration::from_millis(50));
    }
    for _ in 0..20 {
        reply = reply.send(token.clone()).pause(Duration::from_millis(100));
    }
    reply.send("data: [DONE]\n\n")
}

#[test]
fn an_answer_that_keeps_coming_may_use_the_whole_limit_and_a_stalled_one_may_not() {
    let server = serve(stall_or_trickle);
    let sandbox = with_units(&provider_chain(&server, &["stalls", "steady"]));
    let record = sandbox.expect("call a --out out --timeout 5s", "fallback");
    assert_eq!(column(&record["attempts"], "reason"), ["deadline", "ok"]);
}
