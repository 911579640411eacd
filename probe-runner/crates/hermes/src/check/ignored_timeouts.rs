//! Hermes stores some timeouts that it never reads.

use serde_json::Value;

use super::flaw::Flaw;
use super::timeouts::{self, Limit};
use crate::loose_json::{fields, items};
use crate::providers::names;
use crate::settings::Settings;

const TIMEOUT_KEYS: [&str; 3] = [
    "request_timeout_seconds",
    "stale_timeout_seconds",
    "timeout_seconds",
];

pub fn flaws(settings: &Settings) -> Vec<Flaw> {
    let profile = &settings.profile;
    let config = &profile.config_yaml;
    let mut flaws = Vec::new();
    if !config["agent"]["provider_call_policy"].is_null() {
        let problem = "Hermes has no such setting and ignores all of it; attempts are set by agent.api_max_retries";
        flaws.push(to_remove(settings, "agent.provider_call_policy", problem));
    }
    let is_fallback = |name: &str| {
        profile
            .fallbacks
            .iter()
            .any(|entry| timeouts::id_of_fallback(profile, entry).as_deref() == Some(name))
    };
    for (name, entry) in fields(&config["providers"]) {
        if name != names::CUSTOM && names::is_custom(profile, name) && !is_fallback(name) {
            flaws.extend(in_entry(settings, &format!("providers.{name}"), entry));
        }
    }
    for (index, entry) in items(&config["custom_providers"]).iter().enumerate() {
        flaws.extend(in_entry(
            settings,
            &format!("custom_providers[{index}]"),
            entry,
        ));
    }
    flaws
}

fn in_entry(settings: &Settings, place: &str, entry: &Value) -> Vec<Flaw> {
    let problem = format!(
        "Hermes ignores it, since at run time every custom provider is called `custom`; the one that works is {}",
        Limit::of(settings).setting(names::CUSTOM)
    );
    let set_in = |table: &Value| {
        TIMEOUT_KEYS
            .into_iter()
            .filter(|key| !table[key].is_null())
            .collect::<Vec<_>>()
    };
    let mut flaws = Vec::new();
    for key in set_in(entry) {
        flaws.push(to_remove(settings, &format!("{place}.{key}"), &problem));
    }
    for (model, table) in fields(&entry["models"]) {
        for key in set_in(table) {
            let mut flaw = to_remove(settings, &format!("{place}.models.{model}.{key}"), &problem);
            // Hermes's command would take a dot in the name for a step down.
            if model.contains('.') {
                "in config.yaml, delete it".clone_into(&mut flaw.fix);
            }
            flaws.push(flaw);
        }
    }
    flaws
}

fn to_remove(settings: &Settings, setting: &str, problem: &str) -> Flaw {
    let dotted = setting.replace('[', ".").replace(']', "");
    Flaw {
        setting: setting.to_owned(),
        problem: problem.to_owned(),
        fix: settings.home.hermes_command(&["config", "unset", &dotted]),
    }
}
