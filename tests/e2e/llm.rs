//! The main job: `run large-context`.

use std::time::Duration;

use serde_json::json;
use simulator::{Reply, Simulator, wire};

use crate::support::*;

pub fn probe(server: &Simulator, model: &str) -> String {
    format!(
        "run large-context --base-url {} --model {model} --retries 0",
        server.base_url()
    )
}

#[test]
fn a_healthy_run_is_one_large_fresh_honest_request() {
    let (mut sandbox, server) = (Sandbox::new(), serve(simulator::by_model));
    sandbox.set("KEY", "sk-test-key");
    let records = [(); 2].map(|()| {
        sandbox.expect(
            &format!("{} --api-key-env KEY", probe(&server, "healthy")),
            "ok",
        )
    });
    let [first, second] = &server.requests()[..] else {
        panic!("not one request a run")
    };
    let prompts = [first, second].map(|request| text(&request.json["messages"][0]["content"]));
    assert!(prompts[0].len() >= 80_000 && prompts[0][..12] != prompts[1][..12]);
    assert_eq!(
        (
            first.path.as_str(),
            &first.json["stream"],
            first.json.get("temperature")
        ),
        ("/v1/chat/completions", &json!(true), None)
    );
    assert_eq!(first.header("authorization"), Some("Bearer sk-test-key"));
    assert!(
        first
            .header("user-agent")
            .unwrap()
            .starts_with("probe-runner/")
    );
    let attempt = &records[0]["attempts"][0];
    assert_eq!(
        first.header("x-client-request-id"),
        attempt["client_request_id"].as_str()
    );
    assert_eq!(
        [&attempt["provider_request_id"], &attempt["model"]],
        ["simulated-request", "healthy"]
    );
    assert!(
        records[0]["metrics"]["prompt_tokens"].as_u64() > Some(19_000)
            && records[0]["metrics"]["first_token_ms"].is_u64()
    );
}

#[test]
fn ok_needs_evidence_that_the_input_was_read() {
    let without_usage = |request: &simulator::Request| {
        let words: Vec<_> = request
            .body
            .split("code word is ")
            .skip(1)
            .map(|rest| rest[..rest.find('.').unwrap()].to_lowercase())
            .collect();
        match text(&request.json["model"]) {
            "all-words" => wire::answer(request, &words.join(" "), None),
            "two-words" => wire::answer(request, &format!("{} {}", words[0], words[2]), None),
            "count-only" => wire::answer(request, "I forget.", Some(15_000)),
            "16k-window" => wire::answer(request, "I forget.", Some(16_384)),
            _ => simulator::by_model(request),
        }
    };
    let (sandbox, server) = (Sandbox::new(), serve(without_usage));
    for (model, reason) in [
        ("all-words", "ok"),
        ("count-only", "unverified"),
        ("two-words", "unverified"),
        ("truncates", "truncated"),
        ("16k-window", "truncated"),
        ("empty", "empty"),
    ] {
        sandbox.expect(&probe(&server, model), reason);
    }
}

#[test]
fn a_finished_answer_must_repeat_a_code_word() {
    let server = serve(|request| {
        let first_word = &request.body.split("code word is ").nth(1).unwrap()[..14];
        let (message, finish) = match text(&request.json["model"]) {
            "noise" => (json!({"content": "!!!!"}), "stop"),
            "endless-noise" => (json!({"content": "!".repeat(128)}), "length"),
            "noise-as-reasoning" => (json!({"reasoning_content": "!".repeat(128)}), "length"),
            "noise-after-a-thought" => (
                json!({"reasoning_content": "Okay", "content": "!".repeat(128)}),
                "length",
            ),
            "gateway" => (
                json!({"content": "Service temporarily unavailable"}),
                "stop",
            ),
            "reasons" => (json!({"reasoning_content": "Let me look"}), "length"),
            "reasons-in-tags" => (json!({"content": "<think>Let me look"}), "length"),
            _ => (json!({"content": first_word}), "stop"),
        };
        let usage = json!({"prompt_tokens": 20_000, "completion_tokens": 128});
        Reply::json(
            200,
            json!({"choices": [{"message": message, "finish_reason": finish}], "usage": usage}),
        )
    });
    for (model, setting, reason) in [
        ("noise", "", "unverified"),
        ("endless-noise", "", "unverified"),
        ("noise-as-reasoning", "", "unverified"),
        ("noise-after-a-thought", "", "unverified"),
        ("gateway", "", "unverified"),
        ("reasons", "", "ok"),
        ("reasons-in-tags", "code_words = 3", "ok"),
        ("one-word", "", "ok"),
        ("one-word", "code_words = 2", "unverified"),
        ("noise", "code_words = 0", "ok"),
    ] {
        Sandbox::with_config(&format!("[probes.large-context]\n{setting}"))
            .expect(&probe(&server, model), reason);
    }
}

#[test]
fn a_hung_provider_is_a_deadline_in_time_with_nothing_left() {
    let (sandbox, server) = (Sandbox::new(), serve(simulator::by_model));
    let record = sandbox
        .run(&format!(
            "{} --timeout 2s --format json",
            probe(&server, "hang")
        ))
        .exits(2)
        .bounded_by(3000)
        .json();
    sandbox.assert_deserted();
    assert_eq!(
        [
            &record["reason"],
            &record["details"]["control"],
            &record["details"]["phase"]
        ],
        ["deadline", "deadline", "waiting for the first token"]
    );
    assert_mentions(&record["summary"], "the provider is down");
}

#[test]
fn keep_alives_are_not_progress_and_a_small_request_tells_why() {
    let (sandbox, server) = (Sandbox::new(), serve(simulator::by_model));
    let line = format!(
        "run large-context --base-url {} --model large-hangs --attempt-timeout 2s",
        server.base_url()
    );
    sandbox.configure("probes.large-context = { backoff = ['10ms'] }");
    let record = sandbox.expect(&line, "deadline");
    assert_eq!(
        column(&record["attempts"], "role"),
        ["main", "control", "main"]
    );
    assert_eq!(
        [
            &record["details"]["control"],
            &record["attempts"][0]["provider_request_id"]
        ],
        ["ok", "simulated-request"]
    );
    assert_mentions(&record["summary"], "only large requests are degraded");
    assert_eq!(
        server
            .requests()
            .iter()
            .map(|request| request.body.len() > 80_000)
            .collect::<Vec<_>>(),
        [true, false, true]
    );
}

#[test]
fn the_control_request_goes_out_only_where_size_could_explain() {
    let (sandbox, server) = (Sandbox::new(), serve(simulator::by_model));
    for (model, reason, attempts) in [
        ("http-401", "auth", 1),
        ("http-429", "rate-limit", 1),
        ("http-413", "too-large", 2),
        ("http-502", "server-error", 2),
    ] {
        assert_eq!(
            column(
                &sandbox.expect(&probe(&server, model), reason)["attempts"],
                "role"
            )
            .len(),
            attempts
        );
    }
}

#[test]
fn a_late_first_token_is_slow() {
    let server = serve(|request| {
        Reply::default()
            .pause(Duration::from_millis(300))
            .then(wire::healthy(request))
    });
    Sandbox::with_config("probes.large-context = { slow_after = '100ms' }")
        .expect(&probe(&server, "m"), "slow");
}

#[test]
fn an_echoed_key_appears_nowhere() {
    let server = serve(|request| {
        let key = request.header("authorization").unwrap();
        Reply::whole(
            401,
            &[("x-request-id", key)],
            json!({"error": {"message": format!("{} bad key {key} {key}", "x".repeat(470))}}),
        )
    });
    let mut sandbox = Sandbox::new();
    sandbox.set("KEY", "sk-VERYSECRET0123456789");
    for format in ["text", "json", "junit", "nagios"] {
        sandbox
            .run(&format!(
                "{} --api-key-env KEY -v --format {format}",
                probe(&server, "m")
            ))
            .exits(2)
            .says("auth")
            .never_says("sk-V");
    }
    assert!(sandbox.has_stored("[redacted]") && !sandbox.has_stored("sk-V"));
}

#[test]
fn a_key_is_on_no_command_line_and_in_no_environment() {
    let server = serve(simulator::by_model);
    let sandbox = Sandbox::with_config("env_file = '.env'");
    sandbox.write(".config/probe-runner/.env", "KEY=sk-from-the-file");
    let _running = sandbox.start(&format!("{} --api-key-env KEY", probe(&server, "hang")));
    wait_until("the request", || !server.requests().is_empty());
    let processes = sandbox.processes();
    assert!(
        processes.len() == 3 && processes.iter().all(|(_, line)| !line.contains("sk-from")),
        "{processes:?}"
    );
}

#[test]
fn a_missing_provider_model_or_key_says_how_to_name_one() {
    let sandbox = Sandbox::new();
    sandbox
        .run("run large-context")
        .exits(3)
        .says("--base-url")
        .says("--api-key-env");
    sandbox
        .run(&format!("run large-context --base-url {CLOSED_URL}"))
        .exits(3)
        .says("--model");
    sandbox
        .run(&format!(
            "run large-context --base-url {CLOSED_URL} --model m --api-key-env NOPE"
        ))
        .exits(3)
        .says("NOPE is not set");
    sandbox
        .run(&format!(
            "run large-context --base-url {CLOSED_URL} --model m --api-key-env sk-pasted-key"
        ))
        .exits(3)
        .never_says("sk-pasted");
}

#[test]
fn base_url_never_inherits_another_hosts_key() {
    let (own, other) = (serve(simulator::by_model), serve(simulator::by_model));
    let mut sandbox = Sandbox::with_config(&format!(
        "providers.p = {{ base_url = '{}', model = 'm', api_key_env = 'KEY', headers = {{ x-team = 'ours' }} }}\nprobes.large-context.provider = 'p'",
        own.base_url()
    ));
    sandbox.set("KEY", "sk-only-for-p");
    for (server, expected) in [
        (&own, [Some("Bearer sk-only-for-p"), Some("ours")]),
        (&other, [None, None]),
    ] {
        sandbox.expect(
            &format!("run large-context --base-url {}", server.base_url()),
            "ok",
        );
        assert_eq!(
            ["authorization", "x-team"]
                .map(|name| server.requests()[0].header(name).map(str::to_owned)),
            expected.map(|value| value.map(str::to_owned))
        );
    }
}

#[test]
fn known_providers_need_only_a_model_and_a_key() {
    for (provider, model, key, url) in [
        (
            "ark",
            "m",
            "ARK_API_KEY",
            "https://ark.cn-beijing.volces.com/api/coding/v3/chat/completions",
        ),
        (
            "opencode-go",
            "deepseek-v4-flash",
            "OPENCODE_GO_API_KEY",
            "https://opencode.ai/zen/go/v1/chat/completions",
        ),
        (
            "opencode-go",
            "minimax-m2",
            "OPENCODE_GO_API_KEY",
            "https://opencode.ai/zen/go/v1/messages",
        ),
        (
            "zen",
            "gpt-5",
            "OPENCODE_ZEN_API_KEY",
            "https://opencode.ai/zen/v1/responses",
        ),
        (
            "minimax",
            "m",
            "MINIMAX_API_KEY",
            "https://api.minimax.io/anthropic/v1/messages",
        ),
        (
            "deepseek",
            "m",
            "DEEPSEEK_API_KEY",
            "https://api.deepseek.com/v1/chat/completions",
        ),
        (
            "anthropic",
            "m",
            "ANTHROPIC_API_KEY",
            "https://api.anthropic.com/v1/messages",
        ),
        (
            "openai",
            "m",
            "OPENAI_API_KEY",
            "https://api.openai.com/v1/responses",
        ),
        (
            "openrouter",
            "m",
            "OPENROUTER_API_KEY",
            "https://openrouter.ai/api/v1/chat/completions",
        ),
        (
            "xiaomi",
            "m",
            "XIAOMI_API_KEY",
            "https://api.xiaomimimo.com/v1/chat/completions",
        ),
        (
            "ollama",
            "m",
            "none",
            "http://127.0.0.1:11434/v1/chat/completions",
        ),
    ] {
        let mut sandbox = Sandbox::new();
        sandbox.set(key, "sk-hidden");
        let plan = sandbox
            .run(&format!(
                "run large-context --provider {provider} --model {model} --dry-run --format json"
            ))
            .exits(0)
            .never_says("sk-hidden")
            .json();
        assert_eq!(
            [&plan["url"], &plan["key"], &plan["proxy"], &plan["tokens"]],
            [url, key, "none", "about 20000 (80000 chars)"]
        );
    }
}

#[test]
fn opencode_gets_its_session_header() {
    let server = serve(simulator::by_model);
    Sandbox::new().expect(
        &format!("{} --provider opencode-go", probe(&server, "m")),
        "ok",
    );
    assert!(server.requests()[0].header("x-opencode-session").is_some());
}

#[test]
fn the_demo_tells_its_stories_and_leaves_no_trace() {
    let sandbox = Sandbox::with_config("not even TOML");
    let finished = sandbox
        .run("demo")
        .exits(0)
        .says("SIMULATED")
        .says("OK       large-context")
        .says("only large requests")
        .says("stuck-tree  deadline");
    assert!(finished.took < Duration::from_secs(10) && !sandbox.state().exists());
    sandbox.assert_deserted();
}
