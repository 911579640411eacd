//! Finding a provider's address, wire and key as Hermes would.

use model::finding::Failure;
use model::provider::known::{self, Known};
use model::provider::{Api, KeySource, Provider, ProviderSettings};
use model::secret::Secret;
use serde_json::Value;

use crate::jobs::CronJob;
use crate::settings::text;
use crate::{Home, Settings, unreadable};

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
const PLACEHOLDERS: [&str; 10] = [
    "changeme",
    "your_api_key",
    "your_api_key_here",
    "your-api-key",
    "placeholder",
    "example",
    "dummy",
    "null",
    "none",
    "no-key-required",
];

/// Where requests go: a job's pin, a fallback entry, or the defaults.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Route {
    pub provider: Option<String>,
    pub model: Option<String>,
    pub base_url: Option<String>,
}

impl Route {
    pub fn of(entry: &Value) -> Self {
        Self {
            provider: text(&entry["provider"]),
            model: text(&entry["model"]),
            base_url: text(&entry["base_url"]),
        }
    }
}

impl Home {
    /// The provider of this name, or Hermes's default. `None` if there is no home, or it has no such provider.
    pub fn provider(&self, name: Option<&str>) -> Result<Option<Provider>, Failure> {
        if !self.exists() {
            return Ok(None);
        }
        let settings = Settings::load(self).map_err(unreadable)?;
        let Some(mut provider) = settings.resolve(&Route {
            provider: name.map(str::to_owned),
            ..Route::default()
        })?
        else {
            return Ok(None);
        };
        let entries = settings.fallback_entries();
        let fallbacks = entries
            .iter()
            .filter_map(|(_, entry)| settings.fallback(entry).ok().flatten());
        provider.fallbacks = fallbacks
            .filter(|next| {
                (&next.name, &next.settings.model) != (&provider.name, &provider.settings.model)
            })
            .collect();
        Ok(Some(provider))
    }
}

impl Settings {
    /// What a job with no pin uses.
    pub fn default_route(&self) -> Route {
        let (model, cron) = (&self.config["model"], &self.config["cron"]);
        let first = |values: &[&Value], variable| {
            values
                .iter()
                .find_map(|value| text(value))
                .or_else(|| self.variables.get(variable))
        };
        let provider = first(
            &[&cron["model_provider"], &model["provider"]],
            "HERMES_INFERENCE_PROVIDER",
        )
        .filter(|name| name != "auto");
        let base_url = text(&model["base_url"]).filter(|_| text(&cron["model_provider"]).is_none());
        let any_with_key = || {
            ["openrouter"]
                .into_iter()
                .filter_map(known::by_name)
                .chain(known::PROVIDERS)
                .find(|known| self.has_built_in(known))
        };
        let provider = provider
            .or(base_url.as_ref().map(|_| "custom".to_owned()))
            .or_else(|| Some(hermes_name(any_with_key()?)?.to_owned()));
        Route {
            provider,
            model: first(
                &[&cron["model"], &model["default"], &model["model"], model],
                "HERMES_MODEL",
            ),
            base_url,
        }
    }

    pub fn route_of(&self, job: &CronJob) -> Route {
        let (pin, default) = (Route::of(&job.fields), self.default_route());
        Route {
            provider: pin.provider.or(default.provider),
            model: pin.model.or(default.model),
            base_url: pin.base_url,
        }
    }

    /// One spelling for each provider, whichever alias or prefix was used.
    pub fn canonical(&self, name: &str) -> String {
        let name = normal(name);
        let custom = || self.custom_entry(&name).map(|(own, _)| own);
        custom()
            .or_else(|| Some(hermes_name(known::by_name(&name)?)?.to_owned()))
            .unwrap_or_else(|| name.trim_start_matches("custom:").to_owned())
    }

    /// At run time Hermes calls every custom provider `custom`, and looks up its timeouts under that name.
    pub fn is_custom(&self, name: &str) -> bool {
        let name = normal(name);
        self.custom_entry(&name).is_some() || is_bare_custom(&name)
    }

    /// The custom providers, each with its name.
    pub fn custom_entries(&self) -> Vec<(String, &Value)> {
        let by_name = self.config["providers"]
            .as_object()
            .into_iter()
            .flatten()
            .filter(|(_, entry)| entry["enabled"] != false);
        let listed = self.config["custom_providers"]
            .as_array()
            .into_iter()
            .flatten()
            .filter_map(|entry| Some((normal(entry["name"].as_str()?), entry)));
        by_name
            .map(|(name, entry)| (normal(name), entry))
            .chain(listed)
            .filter(|(_, entry)| address(entry).is_some())
            .collect()
    }

    pub fn custom_at(&self, base_url: &str) -> Option<String> {
        let is_there = |entry: &Value| {
            address(entry)
                .is_some_and(|own| own.trim_end_matches('/') == base_url.trim_end_matches('/'))
        };
        let mut matching = self
            .custom_entries()
            .into_iter()
            .filter(|(_, entry)| is_there(entry));
        matching
            .next()
            .filter(|_| matching.next().is_none())
            .map(|(name, _)| name)
    }

    /// Built-in providers for which this home has a key.
    pub fn built_in_with_keys(&self) -> impl Iterator<Item = &'static str> {
        known::PROVIDERS
            .iter()
            .filter(|known| self.has_built_in(known))
            .filter_map(hermes_name)
    }

    /// Each with its place in the file.
    pub fn fallback_entries(&self) -> Vec<(String, Value)> {
        let entries = |key: &'static str| match &self.config[key] {
            Value::Array(entries) => entries
                .iter()
                .enumerate()
                .map(|(index, entry)| (format!("{key}[{index}]"), entry.clone()))
                .collect(),
            Value::Object(fields) if !fields.is_empty() => {
                vec![(key.to_owned(), fields.clone().into())]
            }
            _ => Vec::new(),
        };
        ["fallback_providers", "fallback_model"]
            .into_iter()
            .flat_map(entries)
            .collect()
    }

    /// `None` for an entry that Hermes drops.
    pub fn fallback(&self, entry: &Value) -> Result<Option<Provider>, Failure> {
        let route = Route::of(entry);
        let provider = if route.provider.is_some() && route.model.is_some() {
            self.resolve(&route)?
        } else {
            None
        };
        Ok(provider.map(|provider| Provider {
            key: self.entry_key(entry, true).unwrap_or(provider.key),
            ..provider
        }))
    }

    /// Whether Hermes itself would accept this name.
    pub fn knows(&self, name: &str) -> bool {
        // With no address, Hermes would send these to OpenRouter.
        let has_address = || {
            self.resolve(&Route {
                provider: Some(name.to_owned()),
                ..Route::default()
            })
            .is_ok_and(|found| found.is_some_and(|provider| provider.known.is_none()))
        };
        (self.is_custom(name) && has_address())
            || known::by_name(name).and_then(hermes_name).is_some()
            || NEED_MORE_THAN_A_KEY.contains(&name)
    }

    pub fn resolve(&self, route: &Route) -> Result<Option<Provider>, Failure> {
        let default = self.default_route();
        let Some(name) = route
            .provider
            .as_deref()
            .or(default.provider.as_deref())
            .map(normal)
        else {
            return Ok(None);
        };
        let is_default = default
            .provider
            .is_some_and(|default| self.canonical(&default) == self.canonical(&name));
        let section = if is_default {
            &self.config["model"]
        } else {
            &Value::Null
        };
        let from_variable = self
            .variables
            .get("CUSTOM_BASE_URL")
            .filter(|_| is_bare_custom(&name));
        let own_address = route
            .base_url
            .clone()
            .or(from_variable)
            .or(default.base_url.filter(|_| is_default));
        let at_address = || {
            own_address
                .as_deref()
                .and_then(|address| self.custom_entry(&self.custom_at(address)?))
        };

        let mut provider = if let Some((name, entry)) = self
            .custom_entry(&name)
            .or_else(|| at_address().filter(|_| is_bare_custom(&name)))
        {
            self.custom(name, entry)?
        } else if is_bare_custom(&name) && own_address.is_some() {
            let entry = serde_json::json!({ "base_url": own_address, "api_key": section["api_key"], "key_env": section["key_env"] });
            self.custom("custom".to_owned(), &entry)?
        } else if let Some(known) = known::by_name(&name) {
            let mut provider = Provider::known(known);
            let from_variable = known
                .url_variable
                .and_then(|variable| self.variables.get(variable));
            // Kimi's coding keys work only at their own address.
            let for_key = self
                .variable_key(known.key_variables)
                .filter(|key| key.starts_with("sk-kimi-"))
                .map(|_| "https://api.kimi.com/coding".to_owned());
            provider.settings.base_url = from_variable
                .or(own_address)
                .or(for_key)
                .or(provider.settings.base_url);
            provider.key = if self.variable_key(known.key_variables).is_some() {
                provider.key
            } else {
                self.pooled_key(hermes_name(known).unwrap_or(&name))
                    .unwrap_or(provider.key)
            };
            provider
        } else if NEED_MORE_THAN_A_KEY.contains(&name.as_str()) {
            return Err(Failure::config(format!(
                "Hermes's provider {name} signs in with more than a key, which probe-runner cannot do"
            )));
        } else {
            return Ok(None);
        };
        let pinned_model = || {
            let jobs = crate::jobs::read_folder(&self.folder).unwrap_or_default();
            let routes = jobs.iter().map(|job| Route::of(&job.fields)).chain(
                self.fallback_entries()
                    .into_iter()
                    .map(|(_, entry)| Route::of(&entry)),
            );
            routes
                .filter(|route| {
                    route
                        .provider
                        .as_ref()
                        .is_some_and(|other| self.canonical(other) == self.canonical(&name))
                })
                .find_map(|route| route.model)
        };
        let settings = &mut provider.settings;
        settings.model = route
            .model
            .clone()
            .or(default.model.filter(|_| is_default))
            .or(settings.model.take())
            .or_else(pinned_model);
        settings.base_url = route.base_url.clone().or(settings.base_url.take());
        // opencode's wire follows the model and a named custom provider has its own, whatever was saved for another.
        let has_own_wire = provider.known.map_or(provider.name != "custom", |known| {
            known.session_header.is_some()
        });
        settings.api = settings
            .api
            .or(wire(&section["api_mode"])?.filter(|_| !has_own_wire));
        Ok(Some(Provider {
            variables: Some(self.variables.clone()),
            ..provider
        }))
    }

    pub fn has_key(&self, provider: &Provider) -> bool {
        match &provider.key {
            KeySource::Variables(names) => self.variable_key(names).is_some(),
            KeySource::None => provider
                .settings
                .base_url
                .as_deref()
                .and_then(|address| model::address::parse(address).ok())
                .is_some_and(|url| model::address::is_loopback(&url)),
            KeySource::File(_) | KeySource::Found { .. } => true,
        }
    }

    /// A built-in provider's own id wins over a custom entry of that name, unless `custom:` is written.
    fn custom_entry(&self, name: &str) -> Option<(String, &Value)> {
        let is_built_in = known::by_name(name).and_then(hermes_name) == Some(name);
        let wanted = name
            .strip_prefix("custom:")
            .or((!is_built_in).then_some(name))?;
        self.custom_entries().into_iter().find(|(own, entry)| {
            own == wanted || entry["name"].as_str().map(normal).as_deref() == Some(wanted)
        })
    }

    fn custom(&self, name: String, entry: &Value) -> Result<Provider, Failure> {
        let base_url = address(entry);
        let host = base_url
            .as_deref()
            .and_then(|address| model::address::parse(address).ok())
            .and_then(|url| Some(url.domain()?.to_uppercase()));
        let vendor_variable = host.and_then(|host| {
            Some(format!(
                "{}_API_KEY",
                host.rsplit('.').nth(1)?.replace('-', "_")
            ))
        });
        let by_vendor = || {
            vendor_variable
                .filter(|variable| self.variable_key(&[variable]).is_some())
                .map(|variable| KeySource::Variables(vec![variable]))
        };
        let is_listed = self.config["custom_providers"]
            .as_array()
            .is_some_and(|listed| listed.contains(entry));
        let key = self
            .pooled_key(&format!("custom:{name}"))
            .or_else(|| self.entry_key(entry, is_listed))
            .or_else(by_vendor);
        let headers = entry["extra_headers"].as_object().into_iter().flatten();
        let settings = ProviderSettings {
            base_url,
            model: text(&entry["default_model"]).or(text(&entry["model"])),
            api: wire(entry.get("api_mode").unwrap_or(&entry["transport"]))?,
            headers: headers
                .map(|(name, value)| {
                    (
                        name.clone(),
                        value.as_str().map_or(value.to_string(), str::to_owned),
                    )
                })
                .collect(),
            extra_body: entry["extra_body"].as_object().cloned().unwrap_or_default(),
            ..ProviderSettings::default()
        };
        Ok(Provider {
            name,
            settings,
            key: key.unwrap_or_default(),
            ..Provider::default()
        })
    }

    fn entry_key(&self, entry: &Value, inline_first: bool) -> Option<KeySource> {
        let inline = text(&entry["api_key"]).filter(|key| is_usable(key));
        // An unset `${VAR}` is left as written.
        let unset = inline
            .as_deref()
            .and_then(|key| key.strip_prefix("${")?.strip_suffix('}'))
            .map(str::to_owned);
        let inline = inline
            .filter(|_| unset.is_none())
            .map(|value| KeySource::Found {
                value: Secret::new(value),
                source: "api_key in config.yaml".into(),
            });
        let variable = text(&entry["key_env"])
            .or(text(&entry["api_key_env"]))
            .or(unset);
        let variable_wins = !inline_first
            && variable
                .as_ref()
                .is_some_and(|name| self.variable_key(&[name]).is_some());
        inline
            .filter(|_| !variable_wins)
            .or(variable.map(|name| KeySource::Variables(vec![name])))
    }

    /// Hermes copies keys from `.env` and `config.yaml` into its pool; there the originals are the fresher.
    fn pooled_key(&self, id: &str) -> Option<KeySource> {
        let added_by_hand = self.pool[id].as_array()?.iter().filter(|entry| {
            entry["source"]
                .as_str()
                .is_none_or(|source| source.starts_with("manual"))
        });
        let first = added_by_hand
            .filter(|entry| entry["auth_type"] != "oauth")
            .min_by_key(|entry| entry["priority"].as_i64())?;
        Some(KeySource::Found {
            value: Secret::new(text(&first["access_token"])?),
            source: "auth.json".into(),
        })
    }

    fn variable_key(&self, names: &[impl AsRef<str>]) -> Option<String> {
        names
            .iter()
            .filter_map(|name| self.variables.get(name.as_ref()))
            .find(|key| is_usable(key))
    }

    fn has_built_in(&self, known: &Known) -> bool {
        let in_file = known
            .key_variables
            .iter()
            .filter_map(|name| self.variables.in_file(name))
            .any(is_usable);
        hermes_name(known).is_some_and(|name| in_file || self.pooled_key(name).is_some())
    }
}

/// The id under which Hermes has this provider built in, if it does.
fn hermes_name(known: &Known) -> Option<&'static str> {
    match known.names[0] {
        "ark" | "ollama" => None,
        "openai" => Some("openai-api"),
        name => Some(name),
    }
}

fn is_bare_custom(name: &str) -> bool {
    matches!(name, "custom" | "ollama" | "local" | "vllm")
}

fn is_usable(key: &str) -> bool {
    key.len() >= 4 && !PLACEHOLDERS.contains(&key.to_lowercase().as_str())
}

fn normal(name: &str) -> String {
    name.trim().to_lowercase().replace(' ', "-")
}

fn address(entry: &Value) -> Option<String> {
    ["api", "url", "base_url"]
        .into_iter()
        .find_map(|key| text(&entry[key]))
}

fn wire(mode: &Value) -> Result<Option<Api>, Failure> {
    match mode.as_str().unwrap_or_default() {
        "chat_completions" => Ok(Some(Api::Chat)),
        "anthropic_messages" => Ok(Some(Api::Messages)),
        "codex_responses" => Ok(Some(Api::Responses)),
        other @ ("bedrock_converse" | "codex_app_server") => Err(Failure::config(format!(
            "probe-runner does not speak Hermes's api_mode {other}"
        ))),
        _ => Ok(None),
    }
}
