//! Hermes silently drops a fallback entry that it cannot use.

use model::provider::{KeySource, Provider};

use super::flaw::Flaw;
use crate::profile::Profile;
use crate::profile::entries::FallbackEntry;
use crate::providers::{keys, resolution};

pub fn flaws(profile: &Profile) -> Vec<Flaw> {
    profile
        .fallbacks
        .iter()
        .filter_map(|entry| flaw_of(profile, entry))
        .collect()
}

fn flaw_of(profile: &Profile, entry: &FallbackEntry) -> Option<Flaw> {
    if !entry.is_complete() {
        return Some(incomplete(entry));
    }
    if let Some(name) = &entry.route.provider
        && !resolution::is_accepted(profile, name)
    {
        return Some(unknown_provider(entry, name));
    }
    if let Ok(Some(provider)) = resolution::resolve_fallback(profile, entry)
        && !keys::has_key(profile, &provider)
    {
        return Some(missing_key(profile, entry, &provider));
    }
    None
}

fn incomplete(entry: &FallbackEntry) -> Flaw {
    let problem = "the entry is incomplete: it needs both a provider and a model, \
        or Hermes drops it without a word";
    Flaw {
        setting: entry.setting.clone(),
        problem: problem.to_owned(),
        fix: "fallback_providers: [{provider: NAME, model: MODEL}]".to_owned(),
    }
}

fn unknown_provider(entry: &FallbackEntry, name: &str) -> Flaw {
    Flaw {
        setting: entry.setting.clone(),
        problem: format!("Hermes has no provider `{name}`"),
        fix: format!("define it: providers: {{{name}: {{base_url: URL, key_env: VARIABLE}}}}"),
    }
}

fn missing_key(profile: &Profile, entry: &FallbackEntry, provider: &Provider) -> Flaw {
    let env_file = profile.folder.join(".env");
    let fix = match &provider.key {
        KeySource::None => "add key_env: VARIABLE to the entry".to_owned(),
        key => format!("set {} in {}", key.source(), env_file.display()),
    };
    Flaw {
        setting: entry.setting.clone(),
        problem: format!(
            "no key was found for {} (one kept in a password manager is not seen)",
            provider.name
        ),
        fix,
    }
}
