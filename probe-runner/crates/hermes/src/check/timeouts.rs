//! A hang raises no error, so a fallback is tried only if the request times out before the watchdog.

use std::time::Duration;

use serde_json::Value;

use super::flaw::Flaw;
use super::inventory::routes_in_use;
use crate::cron::job::CronJob;
use crate::loose_json::{fields, items};
use crate::providers::{names, routes};
use crate::route::ProviderRoute;
use crate::settings::Settings;

const TIMEOUT_KEYS: [&str; 3] = [
    "request_timeout_seconds",
    "stale_timeout_seconds",
    "timeout_seconds",
];
const LONGEST_ADVISED_SECONDS: u64 = 180;

/// Finds the timeouts that Hermes never reads.
pub fn ignored(settings: &Settings) -> Vec<Flaw> {
    let config = &settings.profile.config_yaml;
    let mut flaws = Vec::new();
    if !config["agent"]["provider_call_policy"].is_null() {
        flaws.push(call_policy(settings));
    }
    for (name, entry) in fields(&config["providers"]) {
        if name != names::CUSTOM && names::is_custom(&settings.profile, name) {
            flaws.extend(ignored_in_entry(
                settings,
                &format!("providers.{name}"),
                entry,
            ));
        }
    }
    for (index, entry) in items(&config["custom_providers"]).iter().enumerate() {
        let place = format!("custom_providers[{index}]");
        flaws.extend(ignored_in_entry(settings, &place, entry));
    }
    flaws
}

/// Finds the timeouts that are not below the watchdog, and flags each setting once.
pub fn too_long(settings: &Settings, jobs: &[CronJob]) -> Vec<Flaw> {
    let mut flaws: Vec<Flaw> = Vec::new();
    for route in routes_in_use(&settings.profile, jobs) {
        if let Some(flaw) = too_long_on(settings, &route)
            && flaws.iter().all(|known| known.setting != flaw.setting)
        {
            flaws.push(flaw);
        }
    }
    flaws
}

fn call_policy(settings: &Settings) -> Flaw {
    let provider = routes::default(&settings.profile).provider;
    let id = match provider {
        Some(name) => names::run_time_id(&settings.profile, &name),
        None => names::CUSTOM.to_owned(),
    };
    let problem = "Hermes has no such setting and ignores all of it; \
        attempts are set by agent.api_max_retries";
    Flaw {
        setting: "agent.provider_call_policy".to_owned(),
        problem: problem.to_owned(),
        fix: command_to_set_timeout(settings, &id),
    }
}

fn ignored_in_entry(settings: &Settings, place: &str, entry: &Value) -> Vec<Flaw> {
    let mut flaws = ignored_in_table(settings, place, entry);
    for (model, table) in fields(&entry["models"]) {
        let place = format!("{place}.models.{model}");
        flaws.extend(ignored_in_table(settings, &place, table));
    }
    flaws
}

fn ignored_in_table(settings: &Settings, place: &str, table: &Value) -> Vec<Flaw> {
    let problem = "Hermes ignores it: at run time every custom provider is called `custom`";
    let mut flaws = Vec::new();
    for key in TIMEOUT_KEYS {
        if !table[key].is_null() {
            flaws.push(Flaw {
                setting: format!("{place}.{key}"),
                problem: problem.to_owned(),
                fix: command_to_set_timeout(settings, names::CUSTOM),
            });
        }
    }
    flaws
}

fn too_long_on(settings: &Settings, route: &ProviderRoute) -> Option<Flaw> {
    let profile = &settings.profile;
    let id = names::run_time_id(profile, route.provider.as_deref()?);
    let model = route.model.as_deref().unwrap_or_default();
    let of_model = profile.model_timeout(&id, model);
    let timeout = of_model.unwrap_or_else(|| profile.request_timeout(&id));
    let watchdog = profile.watchdog();
    if watchdog.is_zero() || timeout < watchdog {
        return None;
    }

    let problem = format!(
        "a request may hang for {}s, so the {}s watchdog fails the job before any fallback is tried",
        timeout.as_secs(),
        watchdog.as_secs()
    );
    if of_model.is_some() {
        return Some(Flaw {
            setting: format!("providers.{id}.models.{model}.timeout_seconds"),
            problem,
            fix: format!("in config.yaml, lower it to {}", advised_seconds(watchdog)),
        });
    }
    Some(Flaw {
        setting: request_timeout_setting(&id),
        problem,
        fix: command_to_set_timeout(settings, &id),
    })
}

fn request_timeout_setting(provider_id: &str) -> String {
    format!("providers.{provider_id}.request_timeout_seconds")
}

fn command_to_set_timeout(settings: &Settings, provider_id: &str) -> String {
    let setting = request_timeout_setting(provider_id);
    let seconds = advised_seconds(settings.profile.watchdog()).to_string();
    settings
        .home
        .hermes_command(&["config", "set", &setting, &seconds])
}

/// This is well inside the watchdog, and still long enough for a large request that is not streamed.
fn advised_seconds(watchdog: Duration) -> u64 {
    match watchdog.as_secs() * 3 / 10 {
        0 => LONGEST_ADVISED_SECONDS,
        seconds => seconds.min(LONGEST_ADVISED_SECONDS),
    }
}
