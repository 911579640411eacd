//! Settings that look as if they protect the jobs, and do not.

use std::collections::BTreeSet;
use std::time::Duration;

use model::provider::Provider;
use model::redact::{Redactor, find};
use serde::Serialize;
use serde_json::Value;

use crate::Settings;
use crate::jobs::CronJob;
use crate::providers::Route;
use crate::settings::seconds;

const DEFAULT_REQUEST_TIMEOUT: Duration = Duration::from_secs(1800);
const TIMEOUT_KEYS: [&str; 3] = [
    "request_timeout_seconds",
    "stale_timeout_seconds",
    "timeout_seconds",
];

#[derive(Serialize)]
pub struct Flaw {
    pub setting: String,
    pub problem: String,
    pub fix: String,
}

/// Every provider that this home defines, has a key for, or points a job or a fallback at.
pub fn providers(settings: &Settings, jobs: &[CronJob]) -> Vec<Provider> {
    let named = |name: String| {
        settings.resolve(&Route {
            provider: Some(name),
            ..Route::default()
        })
    };
    let used = routes(settings, jobs)
        .into_iter()
        .map(|route| settings.resolve(&route));
    let fallbacks = settings
        .fallback_entries()
        .into_iter()
        .map(|(_, entry)| settings.fallback(&entry));
    let custom = settings
        .custom_entries()
        .into_iter()
        .map(|(name, _)| named(format!("custom:{name}")));
    let built_in = settings
        .built_in_with_keys()
        .map(|name| named(name.to_owned()));
    let mut seen = BTreeSet::new();
    let found = used
        .chain(fallbacks)
        .chain(custom)
        .chain(built_in)
        .filter_map(|provider| provider.ok().flatten());
    found
        .filter(|provider| seen.insert((provider.name.clone(), provider.settings.model.clone())))
        .collect()
}

pub fn flaws(settings: &Settings, jobs: &[CronJob]) -> Vec<Flaw> {
    let mut flaws = fallback_flaws(settings);
    lists_saved_as_strings(&settings.config, "", &mut flaws);
    flaws.extend(ignored_settings(settings));
    flaws.extend(late_timeouts(settings, jobs));
    flaws
}

fn routes(settings: &Settings, jobs: &[CronJob]) -> Vec<Route> {
    let of_jobs: BTreeSet<_> = jobs
        .iter()
        .filter(|job| !job.is_script())
        .map(|job| settings.route_of(job))
        .collect();
    [Route {
        base_url: None,
        ..settings.default_route()
    }]
    .into_iter()
    .chain(of_jobs)
    .collect()
}

fn fallback_flaws(settings: &Settings) -> Vec<Flaw> {
    let flaw = |(setting, entry): (String, Value)| {
        let (problem, fix) = match (Route::of(&entry), settings.fallback(&entry)) {
            (Route { provider: None, .. } | Route { model: None, .. }, _) => (
                "the entry is incomplete: it needs both a provider and a model, or Hermes drops it without a word"
                    .to_owned(),
                "fallback_providers: [{provider: NAME, model: MODEL}]".to_owned(),
            ),
            (Route { provider: Some(name), .. }, _) if !settings.knows(&name) => (
                format!("Hermes has no provider `{name}`"),
                format!("define it: providers: {{{name}: {{base_url: URL, key_env: VARIABLE}}}}"),
            ),
            (_, Ok(Some(provider))) if !settings.has_key(&provider) => {
                let fix = match provider.key.source().as_str() {
                    "none" => "add key_env: VARIABLE to the entry".to_owned(),
                    variable => format!("set {variable} in {}", settings.folder.join(".env").display()),
                };
                (format!("no key was found for {} (one kept in a password manager is not seen)", provider.name), fix)
            }
            _ => return None,
        };
        Some(Flaw {
            setting,
            problem,
            fix,
        })
    };
    settings
        .fallback_entries()
        .into_iter()
        .filter_map(flaw)
        .collect()
}

fn lists_saved_as_strings(value: &Value, path: &str, flaws: &mut Vec<Flaw>) {
    for (name, field) in value.as_object().into_iter().flatten() {
        lists_saved_as_strings(
            field,
            &format!("{path}{}{name}", if path.is_empty() { "" } else { "." }),
            flaws,
        );
    }
    value
        .as_array()
        .into_iter()
        .flatten()
        .enumerate()
        .for_each(|(index, item)| lists_saved_as_strings(item, &format!("{path}[{index}]"), flaws));
    // Python prints a list with single quotes.
    let list = value
        .as_str()
        .and_then(|text| serde_json::from_str::<Value>(&text.replace('\'', "\"")).ok())
        .filter(Value::is_array);
    if let Some(list) = list {
        let mut redactor = Redactor::default();
        redactor.extend(find::in_json("", &list));
        let fix = format!(
            "in config.yaml, without the quotes: {}: {}",
            path.rsplit('.').next().unwrap_or(path),
            redactor.text(&list.to_string().replace(',', ", "))
        );
        flaws.push(Flaw {
            setting: path.to_owned(),
            problem: "a list was saved as a string, so Hermes does not read it as a list".into(),
            fix,
        });
    }
}

fn ignored_settings(settings: &Settings) -> Vec<Flaw> {
    let mut flaws = Vec::new();
    if !settings.config["agent"]["provider_call_policy"].is_null() {
        let id = settings
            .default_route()
            .provider
            .map_or("custom".to_owned(), |name| run_time_id(settings, &name));
        let problem =
            "Hermes has no such setting and ignores all of it; attempts are set by agent.api_max_retries".to_owned();
        flaws.push(Flaw {
            setting: "agent.provider_call_policy".into(),
            problem,
            fix: timeout_fix(settings, &id),
        });
    }
    let by_name = settings.config["providers"]
        .as_object()
        .into_iter()
        .flatten()
        .filter(|(name, _)| *name != "custom" && settings.is_custom(name));
    let listed = settings.config["custom_providers"]
        .as_array()
        .into_iter()
        .flatten()
        .enumerate();
    let entries = by_name
        .map(|(name, entry)| (format!("providers.{name}"), entry))
        .chain(listed.map(|(index, entry)| (format!("custom_providers[{index}]"), entry)));
    for (path, entry) in entries {
        let models = entry["models"]
            .as_object()
            .into_iter()
            .flatten()
            .map(|(model, own)| (format!("{path}.models.{model}"), own));
        for (path, table) in [(path.clone(), entry)].into_iter().chain(models) {
            flaws.extend(TIMEOUT_KEYS.iter().filter(|key| !table[key].is_null()).map(|key| Flaw {
                setting: format!("{path}.{key}"),
                problem: "Hermes ignores it: at run time every custom provider is called `custom`".into(),
                fix: timeout_fix(settings, "custom"),
            }));
        }
    }
    flaws
}

/// A hang raises no error, so the fallback fires only if the request times out before the watchdog does.
fn late_timeouts(settings: &Settings, jobs: &[CronJob]) -> Vec<Flaw> {
    let (watchdog, mut seen) = (settings.watchdog(), BTreeSet::new());
    let flaw = |route: Route| {
        let id = run_time_id(settings, &route.provider?);
        let (table, model) = (
            &settings.config["providers"][&id],
            route.model.unwrap_or_default(),
        );
        let positive = |value| seconds(value).filter(|limit| !limit.is_zero());
        let for_model = positive(&table["models"][&model]["timeout_seconds"]);
        let timeout = for_model
            .or(positive(&table["request_timeout_seconds"]))
            .or(settings.seconds_in("HERMES_API_TIMEOUT"))
            .unwrap_or(DEFAULT_REQUEST_TIMEOUT);
        let (setting, fix) = match for_model {
            Some(_) => (
                format!("providers.{id}.models.{model}.timeout_seconds"),
                format!("in config.yaml, lower it to {}", safe_timeout(settings)),
            ),
            None => (
                format!("providers.{id}.request_timeout_seconds"),
                timeout_fix(settings, &id),
            ),
        };
        let problem = format!(
            "a request may hang for {}s, so the {}s watchdog fails the job before any fallback is tried",
            timeout.as_secs(),
            watchdog.as_secs()
        );
        (!watchdog.is_zero() && timeout >= watchdog && seen.insert(setting.clone())).then_some(
            Flaw {
                setting,
                problem,
                fix,
            },
        )
    };
    routes(settings, jobs)
        .into_iter()
        .filter_map(flaw)
        .collect()
}

fn run_time_id(settings: &Settings, provider: &str) -> String {
    if settings.is_custom(provider) {
        "custom".to_owned()
    } else {
        settings.canonical(provider)
    }
}

/// Well inside the watchdog, and still long enough for a large request that is not streamed.
fn safe_timeout(settings: &Settings) -> u64 {
    Some(settings.watchdog().as_secs() * 3 / 10)
        .filter(|seconds| *seconds > 0)
        .unwrap_or(180)
        .min(180)
}

fn timeout_fix(settings: &Settings, id: &str) -> String {
    settings.home.hermes_command(&[
        "config",
        "set",
        &format!("providers.{id}.request_timeout_seconds"),
        &safe_timeout(settings).to_string(),
    ])
}
