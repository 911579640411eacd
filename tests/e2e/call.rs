//! `call`.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use serde_json::json;
use simulator::{Reply, Request, wire};

use crate::call_policy::chain;
use crate::support::*;

fn prompt(request: &Request) -> &str {
    text(&request.json["messages"][0]["content"])
}

fn echo(request: &Request) -> Reply {
    wire::answer(
        request,
        &format!("<think>hm</think>\nre: {}", prompt(request)),
        Some(9),
    )
}

fn with_units(configuration: &str) -> Sandbox {
    let sandbox = Sandbox::with_config(configuration);
    ["a", "b", "c"]
        .into_iter()
        .for_each(|name| _ = sandbox.write(name, name));
    sandbox
}

#[test]
fn a_killed_call_resumes_without_repeating_or_losing_a_unit() {
    let healed = Arc::new(AtomicBool::new(false));
    let is_healed = healed.clone();
    let server = serve(move |request| {
        if prompt(request) == "b" && !is_healed.load(Ordering::Relaxed) {
            Reply::stream().hang()
        } else {
            echo(request)
        }
    });
    let sandbox = with_units(&chain(&server, &["m"]));
    let running = sandbox.start("call a b c --out out");
    wait_until("the second request", || server.requests().len() == 2);
    assert_eq!(sandbox.read("out/b.request.json"), r#"{"prompt":"b"}"#);
    sandbox
        .run("call a b c --out out")
        .exits(3)
        .says("another `call`");
    running.signal(nix::libc::SIGKILL);
    running.finish();
    healed.store(true, Ordering::Relaxed);
    sandbox
        .run("call a b c --out out")
        .exits(0)
        .says("3 of 3 units done (1 skipped");
    assert_eq!(
        server.requests().iter().map(prompt).collect::<Vec<_>>(),
        ["a", "b", "b", "c"]
    );
    assert_eq!(
        ["a", "b", "c"].map(|name| sandbox.read(&format!("out/{name}.reply"))),
        ["re: a", "re: b", "re: c"]
    );
    assert_eq!(sandbox.reasons(), ["ok", "lost", "ok", "ok"]);

    sandbox.write("a", "changed");
    assert_eq!(sandbox.record("call a b c --out out")["kind"], "call");
    assert_eq!(
        [
            sandbox.read("out/a.reply"),
            sandbox.read("out/a.reply.previous")
        ],
        ["re: changed", "re: a"]
    );
}

#[test]
fn a_unit_that_keeps_timing_out_ends_in_a_partial_report() {
    let server = serve(|request| {
        if prompt(request) == "b" {
            Reply::stream().hang()
        } else {
            echo(request)
        }
    });
    let sandbox = with_units(&chain(&server, &["m"]));
    sandbox
        .run("call a b c --out out --attempt-timeout 1s")
        .exits(2)
        .says("Partial result: 2 of 3")
        .says("done  c")
        .says("left  b: deadline; split it");
    assert!(server.requests().len() == 4 && !sandbox.path("out/b.reply").exists());
}

#[test]
fn an_open_breaker_sends_calls_straight_to_the_fallback_until_a_probe_passes() {
    let server = serve(|request| {
        if request.index == 0 {
            wire::error(429, "slow down")
        } else {
            wire::healthy(request)
        }
    });
    let sandbox = with_units(&chain(&server, &["first", "second"]));
    let records = sandbox
        .run("call a b --out out --retries 0 --format json")
        .exits(1)
        .json_lines();
    assert_eq!(
        records
            .iter()
            .map(|record| column(&record["attempts"], "model"))
            .collect::<Vec<_>>(),
        [vec!["first", "second"], vec!["second"]]
    );
    let state = sandbox.run("breaker status p0 --format json").json();
    assert!(
        state["state"] == "open"
            && (30_000..=60_000).contains(&state["cooldown_left_ms"].as_u64().unwrap())
    );
    sandbox.expect("run large-context", "ok");
    sandbox.expect("call c --out out", "ok");
    assert_eq!(
        column(
            &sandbox.run("breaker log --format json").json_lines().into(),
            "event"
        ),
        ["recovered", "opened"]
    );
}

#[test]
fn a_json_body_is_sent_as_written_and_tool_calls_are_kept() {
    let part = |call| wire::event(&json!({"choices": [{"delta": {"tool_calls": [call]}}]}));
    let stream =
        part(json!({"index": 0, "id": "c1", "function": {"name": "look", "arguments": "{\"q\""}}))
            + &part(json!({"index": 0, "function": {"arguments": ":1}"}}));
    let server = serve(move |_| Reply::stream().send(stream.clone() + "data: [DONE]\n\n"));
    let sandbox = Sandbox::with_config(&chain(&server, &["m"]));
    sandbox.write(
        "unit.json",
        format!(
            "\u{feff}{}\r\n",
            json!({"messages": [{"role": "user", "content": "hi"}], "temperature": 0.2})
        ),
    );
    sandbox.expect("call unit.json --out out", "ok");
    assert_eq!(server.requests()[0].json["temperature"], 0.2);
    assert_eq!(
        sandbox
            .read("out/unit.json.tool-calls.json")
            .parse::<serde_json::Value>()
            .unwrap(),
        json!([{"id": "c1", "name": "look", "arguments": "{\"q\":1}"}])
    );
}

#[test]
fn bad_units_and_empty_answers_are_never_done() {
    let server = serve(|request| wire::answer(request, "<think>out of room", Some(9)));
    let sandbox = with_units(&chain(&server, &["m"]));
    sandbox.write("broken.json", "{\"messages\": [");
    sandbox.write("folder/a", "another a");
    sandbox.expect("call a --out out --retries 0", "empty");
    assert_mentions(
        &sandbox.expect("call broken.json --out out", "config")["summary"],
        "not a JSON request",
    );
    sandbox
        .run("call a folder/a --out out")
        .exits(3)
        .says("same name");
    sandbox
        .run("call missing --out out")
        .exits(3)
        .says("cannot read missing");
    assert!(!sandbox.path("out/a.reply").exists());
}

#[test]
fn units_that_hang_do_not_starve_the_rest_on_a_rerun() {
    let server = serve(|request| {
        if prompt(request) == "c" {
            echo(request)
        } else {
            Reply::stream().hang()
        }
    });
    let sandbox =
        with_units(&chain(&server, &["m"]).replace("fallback", "cooldown = '200ms', fallback"));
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

#[test]
fn an_answer_that_keeps_coming_may_use_the_whole_limit_and_a_stalled_one_may_not() {
    let token = || wire::event(&json!({"choices": [{"delta": {"content": "x"}}]}));
    let server = serve(move |request| match text(&request.json["model"]) {
        "stalls" => Reply::stream()
            .send(token())
            .repeat(": keep-alive\n\n", Duration::from_millis(50)),
        _ => (0..20)
            .fold(Reply::stream(), |reply, _| {
                reply.send(token()).pause(Duration::from_millis(100))
            })
            .send("data: [DONE]\n\n"),
    });
    let record = with_units(&chain(&server, &["stalls", "steady"]))
        .expect("call a --out out --timeout 5s", "fallback");
    assert_eq!(column(&record["attempts"], "reason"), ["deadline", "ok"]);
}

#[test]
fn work_that_was_only_partly_read_or_answered_is_not_done_and_an_answer_is_kept_as_it_is() {
    let half_call = wire::event(
        &json!({"choices": [{"finish_reason": "length", "delta": {"tool_calls": [{"index": 1, "function": {"arguments": "{"}}]}}]}),
    );
    let server = serve(move |request| {
        if prompt(request) == "b" {
            Reply::stream().send(half_call.clone())
        } else {
            wire::answer(request, "run ollama", Some(2050))
        }
    });
    let mut sandbox = with_units(&chain(&server, &["m"]));
    sandbox.set("KEY", "ollama");
    sandbox.write("long", "word ".repeat(50_000));
    for (unit, reason) in [("long", "truncated"), ("b", "cut"), ("a", "ok")] {
        sandbox.expect(
            &format!("call {unit} --out out --retries 0 --api-key-env KEY"),
            reason,
        );
    }
    assert_eq!(sandbox.read("out/a.reply"), "run ollama");
}

#[test]
fn a_unit_of_which_only_a_window_was_read_is_truncated() {
    let server = serve(|request| wire::answer(request, "A summary.", Some(2050)));
    let sandbox = with_units(&chain(&server, &["m"]));
    let prose = "The committee considered several alternatives before it decided. ".repeat(345);
    let image = json!({"type": "image_url", "image_url": {"url": format!("data:image/png;base64,{}", "AAAA".repeat(99_000))}});
    let with_content =
        |content| json!({"messages": [{"role": "user", "content": content}]}).to_string();
    for (name, content, reason) in [
        ("prose", prose.clone(), "truncated"),
        ("text.json", with_content(json!(prose)), "truncated"),
        (
            "parts.json",
            with_content(json!([{"type": "text", "text": prose}, image])),
            "truncated",
        ),
        (
            "system.json",
            json!({"instructions": prose, "input": "Sum up."}).to_string(),
            "truncated",
        ),
        (
            "image.json",
            with_content(json!([{"type": "text", "text": "What is this?"}, image])),
            "ok",
        ),
    ] {
        sandbox.write(name, content);
        sandbox.expect(
            &format!("call {name} --out out --retries 0 --state-dir state-{name}"),
            reason,
        );
        assert_eq!(
            sandbox.path(&format!("out/{name}.reply")).exists(),
            reason == "ok"
        );
    }
}

#[test]
fn an_answer_that_ends_in_an_error_is_not_kept() {
    let server = serve(|request| {
        let choice = json!({"delta": {"content": "Upstream said no"}, "finish_reason": request.json["model"]});
        let gateways_own = json!({"delta": {}, "finish_reason": "stop"});
        Reply::stream().send(
            [choice, gateways_own]
                .map(|choice| wire::event(&json!({"choices": [choice]})))
                .concat(),
        )
    });
    let sandbox = with_units(&chain(&server, &["m"]));
    for (ending, reason) in [
        ("error_finish", "server-error"),
        ("MALFORMED_FUNCTION_CALL", "server-error"),
        ("timeout", "deadline"),
        ("content-filter", "refused"),
    ] {
        sandbox.expect(
            &format!("call a --out out --retries 0 --model {ending}"),
            reason,
        );
        assert!(!sandbox.path("out/a.reply").exists());
    }
}

#[test]
fn a_reply_by_another_model_is_called_so_and_can_be_asked_again() {
    let server = serve(|request| wire::answer(request, text(&request.json["model"]), Some(9)));
    let sandbox = with_units(&chain(&server, &["old"]));
    sandbox.run("call a --out out").exits(0);
    sandbox
        .run("call a --out out")
        .exits(0)
        .never_says("answered by");
    sandbox
        .run("call a b --out out --model new")
        .exits(0)
        .says("a was answered by p0 old")
        .says("add --again");
    sandbox
        .run("call a b --out out --model new --again")
        .exits(0)
        .says("1 skipped")
        .never_says("answered by");
    assert_eq!(
        [
            sandbox.read("out/a.reply"),
            sandbox.read("out/a.reply.previous")
        ],
        ["new", "old"]
    );
    assert_eq!(server.requests().len(), 3);
}

#[test]
fn no_reply_is_ever_overwritten() {
    let server = serve(echo);
    let sandbox = Sandbox::with_config(&chain(&server, &["m"]));
    for folder in ["w", "x", "y", "z"] {
        sandbox.write(&format!("{folder}/01.txt"), folder);
        sandbox
            .run(&format!("call {folder}/01.txt --out out"))
            .exits(0);
    }
    let replies = [".previous.1", ".previous.2", ".previous", ""]
        .map(|ending| sandbox.read(&format!("out/01.txt.reply{ending}")));
    assert_eq!(replies, ["re: w", "re: x", "re: y", "re: z"]);
}

#[test]
fn an_answer_that_only_mentions_the_thinking_tag_is_kept_whole() {
    let server = serve(|request| wire::answer(request, prompt(request), Some(9)));
    let sandbox = Sandbox::with_config(&chain(&server, &["m"]));
    for answer in [
        "It ends with </think>\nand goes on.",
        "So: </think>\n\nMore.",
        "Write:\n```\n</think>\n\n```\nDone.",
    ] {
        sandbox.write("unit", answer);
        sandbox.run("call unit --out out").exits(0);
        assert_eq!(sandbox.read("out/unit.reply"), answer);
    }
    sandbox.write("unit", "Let me see.\n</think>\n\nForty.");
    sandbox.run("call unit --out out").exits(0);
    assert_eq!(
        [
            sandbox.read("out/unit.thinking"),
            sandbox.read("out/unit.reply")
        ],
        ["Let me see.", "Forty."]
    );
    sandbox.write("unit", "<think> opens, and </think> closes.");
    sandbox.run("call unit --out out").exits(0);
    assert_eq!(sandbox.read("out/unit.thinking"), " opens, and ");
}
