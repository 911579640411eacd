//! One provider can go by several names, and one name can be both built in and custom.

use model::provider::known::{self, Known};

use crate::profile::Profile;
use crate::profile::entries::{CustomProvider, normal_name};

/// At run time Hermes calls every custom provider this.
pub const CUSTOM: &str = "custom";
const CUSTOM_PREFIX: &str = "custom:";

/// These sign in with OAuth or with cloud credentials.
const NEED_MORE_THAN_A_KEY: [&str; 9] = [
    "nous",
    "openai-codex",
    "xai-oauth",
    "qwen-oauth",
    "minimax-oauth",
    "copilot",
    "copilot-acp",
    "bedrock",
    "vertex",
];

/// Gives one spelling for each provider, whichever alias or prefix was used.
pub fn canonical(profile: &Profile, name: &str) -> String {
    let name = normal_name(name);
    if let Some(custom) = custom_named(profile, &name) {
        return custom.name.clone();
    }
    built_in_id_of_name(&name)
        .unwrap_or_else(|| name.trim_start_matches(CUSTOM_PREFIX))
        .to_owned()
}

/// Says whether the route's provider, if it has one, is the one of this name.
pub fn is_same(profile: &Profile, provider: Option<&str>, name: &str) -> bool {
    provider.is_some_and(|provider| canonical(profile, provider) == canonical(profile, name))
}

/// Hermes looks up a provider's timeouts under this id.
pub fn run_time_id(profile: &Profile, name: &str) -> String {
    if is_custom(profile, name) {
        CUSTOM.to_owned()
    } else {
        canonical(profile, name)
    }
}

pub fn is_custom(profile: &Profile, name: &str) -> bool {
    let name = normal_name(name);
    custom_named(profile, &name).is_some() || is_bare_custom(&name)
}

/// These names mean a custom provider that has no entry, and takes its address from elsewhere.
pub fn is_bare_custom(name: &str) -> bool {
    matches!(
        name,
        CUSTOM | "ollama" | "local" | "vllm" | "llamacpp" | "llama.cpp" | "llama-cpp"
    )
}

pub fn needs_more_than_a_key(name: &str) -> bool {
    NEED_MORE_THAN_A_KEY.contains(&name)
}

/// This spelling names a custom provider even if a built-in one has the same name.
pub fn prefixed(custom: &CustomProvider) -> String {
    format!("{CUSTOM_PREFIX}{}", custom.name)
}

/// A built-in provider's own id wins over a custom entry of that name, unless `custom:` is written.
pub fn custom_named<'a>(profile: &'a Profile, name: &str) -> Option<&'a CustomProvider> {
    if built_in_id_of_name(name) == Some(name) {
        return None;
    }
    let name = name.strip_prefix(CUSTOM_PREFIX).unwrap_or(name);
    profile
        .custom_providers
        .iter()
        .find(|custom| custom.is_named(name))
}

/// Names the custom provider at this address, if there is exactly one.
pub fn custom_at<'a>(profile: &'a Profile, base_url: &str) -> Option<&'a str> {
    let there: Vec<_> = profile
        .custom_providers
        .iter()
        .filter(|custom| custom.is_at(base_url))
        .collect();
    match there[..] {
        [only] => Some(&only.name),
        _ => None,
    }
}

/// Gives the id under which Hermes has this provider built in, if it does.
pub fn built_in_id(known: &Known) -> Option<&'static str> {
    match known.names[0] {
        "ark" | "ollama" => None,
        "openai" => Some("openai-api"),
        name => Some(name),
    }
}

pub fn built_in_id_of_name(name: &str) -> Option<&'static str> {
    known::by_name(name).and_then(built_in_id)
}
