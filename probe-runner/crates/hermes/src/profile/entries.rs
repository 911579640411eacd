//! These are the parts of `config.yaml` that describe providers.

use std::collections::BTreeMap;

use model::address;
use model::finding::Failure;
use model::provider::Api;
use serde_json::{Map, Value};

use super::config_yaml::place_in;
use crate::loose_json::{fields, items, string, text};
use crate::route::ProviderRoute;

/// The `model` and `cron` sections say what a job with no pin uses.
#[derive(Clone, Default)]
pub struct Defaults {
    pub route: ProviderRoute,
    pub key: KeyFields,
    pub api_mode: ApiMode,
}

/// The user defines such a provider under `providers` or `custom_providers`.
#[derive(Default)]
pub struct CustomProvider {
    pub name: String,
    /// An entry under `providers` may have a `name` that differs from its key.
    pub alias: Option<String>,
    pub base_url: Option<String>,
    /// This is the JSON pointer of its address in the file.
    pub address_place: String,
    pub model: Option<String>,
    pub api_mode: ApiMode,
    pub headers: BTreeMap<String, String>,
    pub extra_body: Map<String, Value>,
    pub key: KeyFields,
}

pub struct FallbackEntry {
    /// This is its place in the file, such as `fallback_providers[0]`.
    pub setting: String,
    pub route: ProviderRoute,
    pub key: KeyFields,
}

/// An entry may hold its key, name a variable that does, or both.
#[derive(Clone, Default)]
pub struct KeyFields {
    pub inline: Option<String>,
    pub variable: Option<String>,
    pub preferred: PreferredKey,
}

/// Where an entry has both, Hermes's choice depends on the section that it is in.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum PreferredKey {
    Inline,
    #[default]
    Variable,
}

#[derive(Clone, Default)]
pub enum ApiMode {
    #[default]
    Unset,
    Supported(Api),
    Unsupported(String),
}

impl Defaults {
    pub(super) fn parse(config: &Value) -> Self {
        let section = &config["model"];
        let model = text(&config["cron"]["model"])
            .or_else(|| text(&section["default"]))
            .or_else(|| text(&section["model"]))
            .or_else(|| text(section));
        let route = match text(&config["cron"]["model_provider"]) {
            // The section's address belongs to the section's provider, and not to cron's own.
            Some(provider) => ProviderRoute {
                provider: Some(provider),
                model,
                base_url: None,
            },
            None => ProviderRoute {
                model,
                ..ProviderRoute::parse(section)
            },
        };
        Self {
            route,
            key: KeyFields {
                inline: text(&section["api_key"]),
                variable: text(&section["key_env"]),
                preferred: PreferredKey::Variable,
            },
            api_mode: ApiMode::parse(&section["api_mode"]),
        }
    }
}

impl CustomProvider {
    pub(super) fn parse_all(config: &Value) -> Vec<Self> {
        let mut providers = Vec::new();
        for (name, entry) in fields(&config["providers"]) {
            if entry["enabled"] != false {
                providers.push(Self::parse(
                    name,
                    &place_in("/providers", name),
                    entry,
                    PreferredKey::Variable,
                ));
            }
        }
        for (index, entry) in items(&config["custom_providers"]).iter().enumerate() {
            if let Some(name) = entry["name"].as_str() {
                providers.push(Self::parse(
                    name,
                    &format!("/custom_providers/{index}"),
                    entry,
                    PreferredKey::Inline,
                ));
            }
        }
        // An entry with no address defines no provider.
        providers.retain(|provider| provider.base_url.is_some());
        providers
    }

    fn parse(name: &str, place: &str, entry: &Value, preferred: PreferredKey) -> Self {
        let address_key = ["api", "url"]
            .into_iter()
            .find(|key| text(&entry[key]).is_some())
            .unwrap_or("base_url");
        let api_mode = entry.get("api_mode").unwrap_or(&entry["transport"]);
        Self {
            name: normal_name(name),
            alias: entry["name"].as_str().map(normal_name),
            base_url: text(&entry[address_key]),
            address_place: place_in(place, address_key),
            model: text(&entry["default_model"]).or_else(|| text(&entry["model"])),
            api_mode: ApiMode::parse(api_mode),
            headers: parse_headers(&entry["extra_headers"]),
            extra_body: entry["extra_body"].as_object().cloned().unwrap_or_default(),
            key: KeyFields::parse(entry, preferred),
        }
    }

    pub fn is_named(&self, name: &str) -> bool {
        self.name == name || self.alias.as_deref() == Some(name)
    }

    pub fn is_at(&self, base_url: &str) -> bool {
        self.base_url
            .as_deref()
            .is_some_and(|own| address::is_same_base(own, base_url))
    }
}

impl FallbackEntry {
    pub(super) fn parse_all(config: &Value) -> Vec<Self> {
        let mut entries = Vec::new();
        for section in ["fallback_providers", "fallback_model"] {
            let value = &config[section];
            if value.as_object().is_some_and(|entry| !entry.is_empty()) {
                entries.push(Self::parse(section.to_owned(), value));
            }
            for (index, entry) in items(value).iter().enumerate() {
                entries.push(Self::parse(format!("{section}[{index}]"), entry));
            }
        }
        entries
    }

    fn parse(setting: String, entry: &Value) -> Self {
        Self {
            setting,
            route: ProviderRoute::parse(entry),
            key: KeyFields::parse(entry, PreferredKey::Inline),
        }
    }

    /// Hermes drops an entry that is not complete.
    pub fn is_complete(&self) -> bool {
        self.route.provider.is_some() && self.route.model.is_some()
    }
}

impl KeyFields {
    fn parse(entry: &Value, preferred: PreferredKey) -> Self {
        Self {
            inline: text(&entry["api_key"]),
            variable: text(&entry["key_env"]).or_else(|| text(&entry["api_key_env"])),
            preferred,
        }
    }
}

impl ApiMode {
    fn parse(mode: &Value) -> Self {
        match mode.as_str() {
            Some("chat_completions") => Self::Supported(Api::Chat),
            Some("anthropic_messages") => Self::Supported(Api::Messages),
            Some("codex_responses") => Self::Supported(Api::Responses),
            Some(name @ ("bedrock_converse" | "codex_app_server")) => {
                Self::Unsupported(name.to_owned())
            }
            _ => Self::Unset,
        }
    }

    pub fn api(&self) -> Result<Option<Api>, Failure> {
        match self {
            Self::Unset => Ok(None),
            Self::Supported(api) => Ok(Some(*api)),
            Self::Unsupported(name) => Err(Failure::config(format!(
                "probe-runner does not speak Hermes's api_mode {name}"
            ))),
        }
    }
}

/// Hermes compares the names of providers in this form.
pub fn normal_name(name: &str) -> String {
    name.trim().to_lowercase().replace(' ', "-")
}

fn parse_headers(map: &Value) -> BTreeMap<String, String> {
    let mut headers = BTreeMap::new();
    for (name, value) in fields(map) {
        let value = string(value).unwrap_or_else(|| value.to_string());
        headers.insert(name.clone(), value);
    }
    headers
}
