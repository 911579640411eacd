//! Hermes rewrites a model's name to suit its provider, so a probe must send the name that a job would.

use super::names;
use crate::version::Generation;

/// These drop a prefix that names themselves, as in `zai/glm-5`.
const DROP_OWN_PREFIX: [&str; 12] = [
    "zai",
    "kimi-coding",
    "kimi-coding-cn",
    "minimax",
    "minimax-cn",
    "alibaba",
    "xiaomi",
    "arcee",
    "ollama-cloud",
    "gemini",
    "xai",
    names::CUSTOM,
];
/// An aggregator needs the maker of a model that starts with one of these.
const MAKERS: [(&str, &str); 18] = [
    ("claude", "anthropic"),
    ("gpt", "openai"),
    ("o1", "openai"),
    ("o3", "openai"),
    ("o4", "openai"),
    ("gemini", "google"),
    ("gemma", "google"),
    ("deepseek", "deepseek"),
    ("glm", "z-ai"),
    ("kimi", "moonshotai"),
    ("minimax", "minimax"),
    ("grok", "x-ai"),
    ("qwen", "qwen"),
    ("mimo", "xiaomi"),
    ("trinity", "arcee-ai"),
    ("nemotron", "nvidia"),
    ("llama", "meta-llama"),
    ("step", "stepfun"),
];
const REASONING_WORDS: [&str; 4] = ["reason", "r1", "think", "cot"];

/// `provider_id` is the id under which Hermes runs the provider.
pub fn as_sent(model: &str, provider_id: &str, generation: Generation) -> String {
    let own = without_own_prefix(model, provider_id);
    let bare = model.split_once('/').map_or(model, |(_, bare)| bare);
    match provider_id {
        "openrouter" | "kilocode" => with_maker(model),
        "opencode-zen" if bare.to_lowercase().starts_with("claude-") => bare.replace('.', "-"),
        "opencode-zen" | "opencode-go" => bare.to_owned(),
        "anthropic" | "deepseek" if own.contains('/') => own.to_owned(),
        "anthropic" => own.replace('.', "-"),
        "deepseek" => on_deepseek(&own.to_lowercase(), generation),
        "xiaomi" => own.to_lowercase(),
        id if DROP_OWN_PREFIX.contains(&id) => own.to_owned(),
        _ => model.to_owned(),
    }
}

fn without_own_prefix<'a>(model: &'a str, provider_id: &str) -> &'a str {
    match model.split_once('/') {
        Some((prefix, bare))
            if names::built_in_id_of_name(prefix).unwrap_or(prefix) == provider_id =>
        {
            bare
        }
        _ => model,
    }
}

fn with_maker(model: &str) -> String {
    let lower_case = model.to_lowercase();
    match MAKERS
        .iter()
        .find(|(start, _)| lower_case.starts_with(start))
    {
        Some((_, maker)) if !model.contains('/') => format!("{maker}/{model}"),
        _ => model.to_owned(),
    }
}

/// Only 0.19 is known to replace every name that has no version by one of two.
fn on_deepseek(model: &str, generation: Generation) -> String {
    let has_version = model
        .strip_prefix("deepseek-v")
        .is_some_and(|rest| rest.starts_with(|letter: char| letter.is_ascii_digit()));
    if has_version || generation != Generation::July {
        model.to_owned()
    } else if REASONING_WORDS.iter().any(|word| model.contains(word)) {
        "deepseek-reasoner".to_owned()
    } else {
        "deepseek-chat".to_owned()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_goes_out_as_hermes_sends_it() {
        for (provider, model, sent) in [
            ("opencode-go", "minimax/minimax-m2.7", "minimax-m2.7"),
            (
                "opencode-zen",
                "anthropic/claude-sonnet-4.6",
                "claude-sonnet-4-6",
            ),
            ("anthropic", "anthropic/claude-opus-4.6", "claude-opus-4-6"),
            ("openrouter", "glm-5.1", "z-ai/glm-5.1"),
            ("zai", "z-ai/glm-5.1", "glm-5.1"),
            ("xiaomi", "xiaomi/MiMo-V2.5", "mimo-v2.5"),
            (
                "deepseek",
                "deepseek/DeepSeek-V4-Flash",
                "deepseek-v4-flash",
            ),
            ("deepseek", "deepseek-r1", "deepseek-reasoner"),
            ("custom", "meta/Llama-4.1", "meta/Llama-4.1"),
            ("huggingface", "Qwen/Qwen3.5", "Qwen/Qwen3.5"),
        ] {
            assert_eq!(as_sent(model, provider, Generation::July), sent);
        }
    }
}
