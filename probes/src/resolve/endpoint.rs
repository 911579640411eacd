//! A provider that has been found is made ready for requests.

use std::time::Duration;

use model::address;
use model::finding::Failure;
use model::provider::known::{self, Known};
use model::provider::{Api, DEFAULT_PROVIDER_COOLDOWN, DEFAULT_TOKENS_PER_DAY, Provider};
use model::recipe::{Fact, ProviderUse};
use model::redact::find;
use model::secret::Secret;
use serde_json::{Map, Value};
use url::Url;

use super::destination::Access;
use super::expand::refuse_variables;
use super::resolver::Resolver;
use crate::llm::Endpoint;
use crate::net::Destination;

pub struct ResolvedProvider {
    pub name: String,
    pub endpoint: Result<Endpoint, Failure>,
    model: String,
    origin: Option<String>,
    tokens_per_day: Option<u64>,
    breaker_cooldown: Duration,
    facts: Vec<Fact>,
}

impl ResolvedProvider {
    /// A probe keeps to the spending ceiling, and no breaker stops it.
    pub fn used_by_probe(&self, prompt_chars: u64) -> ProviderUse {
        ProviderUse {
            tokens_per_day: self.tokens_per_day,
            ..self.used_freely(prompt_chars)
        }
    }

    /// Real work obeys the breaker, and has no spending ceiling.
    pub fn used_for_work(&self, prompt_chars: u64) -> ProviderUse {
        ProviderUse {
            breaker_cooldown: Some(self.breaker_cooldown),
            ..self.used_freely(prompt_chars)
        }
    }

    fn used_freely(&self, prompt_chars: u64) -> ProviderUse {
        ProviderUse {
            name: self.name.clone(),
            model: self.model.clone(),
            origin: self.origin.clone(),
            prompt_chars,
            tokens_per_day: None,
            breaker_cooldown: None,
            is_stand_in: false,
            facts: self.facts.clone(),
        }
    }
}

/// The guard needs this of a provider whose clients bring their own model and path.
pub struct ProviderBase {
    /// Its URL is the base, with no endpoint.
    pub destination: Destination,
    pub key: Result<Option<Secret>, Failure>,
}

/// This much can be shown of a provider even if its model or its key is missing.
struct Location {
    base: Url,
    destination: Destination,
    api: Api,
    known: Option<&'static Known>,
}

impl Resolver<'_> {
    /// `proxy` is the probe's own setting, which comes before the provider's.
    pub fn resolve_provider(
        &mut self,
        provider: &Provider,
        proxy: Option<&str>,
    ) -> ResolvedProvider {
        let settings = &provider.settings;
        let model = settings.model.clone().unwrap_or_default();
        let location = self.locate(provider, &model, proxy);

        let mut facts = vec![
            ("provider", provider.name.clone()),
            ("model", model.clone()),
            ("key", provider.key.source()),
        ];
        let mut usual_ceiling = Some(DEFAULT_TOKENS_PER_DAY);
        if let Ok(Location { destination, .. }) = &location {
            facts.push(("url", address::display(&destination.url)));
            facts.push(("proxy", destination.display_proxy()));
            if address::is_loopback(&destination.url) {
                usual_ceiling = None;
            }
        }
        ResolvedProvider {
            name: provider.name.clone(),
            origin: location
                .as_ref()
                .ok()
                .map(|location| address::origin(&location.base)),
            endpoint: location.and_then(|location| self.endpoint_at(location, provider, &model)),
            model,
            tokens_per_day: settings
                .tokens_per_day
                .map(|count| count.0)
                .or(usual_ceiling),
            breaker_cooldown: settings
                .cooldown
                .map_or(DEFAULT_PROVIDER_COOLDOWN, |cooldown| cooldown.0),
            facts,
        }
    }

    pub fn resolve_base(&mut self, provider: &Provider) -> Result<ProviderBase, Failure> {
        let model = provider.settings.model.as_deref().unwrap_or_default();
        let location = self.locate(provider, model, None)?;
        Ok(ProviderBase {
            destination: Destination {
                url: Api::without_endpoint(&location.base),
                ..location.destination
            },
            key: self.key_of(provider),
        })
    }

    /// Gives `None` if the provider has no address that could be used.
    pub fn wire_of(&mut self, provider: &Provider) -> Option<Api> {
        let model = provider.settings.model.as_deref().unwrap_or_default();
        Some(self.locate(provider, model, None).ok()?.api)
    }

    fn locate(
        &mut self,
        provider: &Provider,
        model: &str,
        proxy: Option<&str>,
    ) -> Result<Location, Failure> {
        let settings = &provider.settings;
        if let Some(mistake) = &settings.mistake {
            return Err(Failure::disabled_by(mistake));
        }
        let base = self.url("base_url", settings.base_url.as_deref().unwrap_or_default())?;
        let known = provider.known.or_else(|| known::by_url(&base));
        let api = settings
            .api
            .unwrap_or_else(|| known::infer_api(&base, known, model));
        let access = Access {
            proxy: proxy.or(settings.proxy.as_deref()),
            ca_file: settings.ca_file.clone(),
            variables: provider.variables.as_ref(),
        };
        let destination = self.destination(api.url(&base), &settings.headers, access)?;
        Ok(Location {
            base,
            destination,
            api,
            known,
        })
    }

    fn endpoint_at(
        &mut self,
        location: Location,
        provider: &Provider,
        model: &str,
    ) -> Result<Endpoint, Failure> {
        if model.is_empty() {
            return Err(Failure::config(format!(
                "no model is named for the provider {}",
                provider.name
            ))
            .advise("Give --model, or set `model` in the provider's table."));
        }
        refuse_variables("model", model)?;
        Ok(Endpoint {
            destination: location.destination,
            api: location.api,
            model: model.to_owned(),
            extra_body: self.extra_body(provider)?,
            key: self.key_of(provider)?,
            session_header: location
                .known
                .and_then(|known| known.session_header)
                .map(str::to_owned),
            stream: !self.overrides.provider.no_stream,
        })
    }

    fn extra_body(&mut self, provider: &Provider) -> Result<Map<String, Value>, Failure> {
        let mut fields = provider.settings.extra_body.clone();
        for (name, value) in &mut fields {
            // Hermes has filled in its own.
            if provider.variables.is_none() {
                self.expand_json(value)?;
            }
            self.redactor.extend(find::in_json(name, value));
        }
        Ok(fields)
    }
}
