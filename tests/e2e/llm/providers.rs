//! A known provider needs only a model and a key, and whatever is missing is named.

use crate::support::{CLOSED_URL, Sandbox, llm_probe, name_case, serve_by_model};

struct KnownProvider {
    name: &'static str,
    model: &'static str,
    key_variable: &'static str,
    url: &'static str,
}

const KNOWN_PROVIDERS: &[KnownProvider] = &[
    KnownProvider {
        name: "ark",
        model: "m",
        key_variable: "ARK_API_KEY",
        url: "https://ark.cn-beijing.volces.com/api/coding/v3/chat/completions",
    },
    KnownProvider {
        name: "opencode-go",
        model: "deepseek-v4-flash",
        key_variable: "OPENCODE_GO_API_KEY",
        url: "https://opencode.ai/zen/go/v1/chat/completions",
    },
    KnownProvider {
        name: "opencode-go",
        model: "minimax-m2",
        key_variable: "OPENCODE_GO_API_KEY",
        url: "https://opencode.ai/zen/go/v1/messages",
    },
    KnownProvider {
        name: "zen",
        model: "gpt-5",
        key_variable: "OPENCODE_ZEN_API_KEY",
        url: "https://opencode.ai/zen/v1/responses",
    },
    KnownProvider {
        name: "minimax",
        model: "m",
        key_variable: "MINIMAX_API_KEY",
        url: "https://api.minimax.io/anthropic/v1/messages",
    },
    KnownProvider {
        name: "deepseek",
        model: "m",
        key_variable: "DEEPSEEK_API_KEY",
        url: "https://api.deepseek.com/v1/chat/completions",
    },
    KnownProvider {
        name: "anthropic",
        model: "m",
        key_variable: "ANTHROPIC_API_KEY",
        url: "https://api.anthropic.com/v1/messages",
    },
    KnownProvider {
        name: "openai",
        model: "m",
        key_variable: "OPENAI_API_KEY",
        url: "https://api.openai.com/v1/responses",
    },
    KnownProvider {
        name: "openrouter",
        model: "m",
        key_variable: "OPENROUTER_API_KEY",
        url: "https://openrouter.ai/api/v1/chat/completions",
    },
    KnownProvider {
        name: "xiaomi",
        model: "m",
        key_variable: "XIAOMI_API_KEY",
        url: "https://api.xiaomimimo.com/v1/chat/completions",
    },
    KnownProvider {
        name: "ollama",
        model: "m",
        key_variable: "none",
        url: "http://127.0.0.1:11434/v1/chat/completions",
    },
];

#[test]
fn known_providers_need_only_a_model_and_a_key() {
    for provider in KNOWN_PROVIDERS {
        let choice = format!("--provider {} --model {}", provider.name, provider.model);
        name_case(&choice);
        let mut sandbox = Sandbox::new();
        sandbox.set(provider.key_variable, "sk-hidden");
        let line = format!("run large-context {choice} --dry-run --format json");
        let plan = sandbox.run(&line).exits(0).never_says("sk-hidden").json();
        assert_eq!(plan["url"], provider.url);
        assert_eq!(plan["key"], provider.key_variable);
        assert_eq!(plan["proxy"], "none");
        assert_eq!(plan["tokens"], "about 20000 (80000 chars)");
    }
}

#[test]
fn opencode_gets_its_session_header() {
    let server = serve_by_model();
    let line = format!("{} --provider opencode-go", llm_probe(&server, "m"));
    Sandbox::new().expect(&line, "ok");
    assert!(server.requests()[0].header("x-opencode-session").is_some());
}

#[test]
fn with_no_provider_it_says_how_to_name_one() {
    Sandbox::new()
        .run("run large-context")
        .exits(3)
        .says("--base-url")
        .says("--api-key-env");
}

#[test]
fn with_no_model_it_says_how_to_name_one() {
    let line = format!("run large-context --base-url {CLOSED_URL}");
    Sandbox::new().run(&line).exits(3).says("--model");
}

#[test]
fn with_no_key_it_names_the_variable() {
    let line = format!("run large-context --base-url {CLOSED_URL} --model m --api-key-env NOPE");
    Sandbox::new().run(&line).exits(3).says("NOPE is not set");
}
