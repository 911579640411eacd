//! A provider is found in the flags, the configuration, a Hermes home, or the table of known names.

use model::address;
use model::finding::Failure;
use model::provider::{KeySource, Provider, ProviderSettings, known};
use model::text::suggest::did_you_mean;
use warden::environment::expand_home;

use super::resolver::Resolver;

const HOW_TO_NAME_ONE: &str = "Name one:
  probe-runner run large-context --base-url https://api.example.com/v1 --model MODEL --api-key-env VARIABLE
  probe-runner run large-context --provider deepseek --model MODEL
or run `probe-runner init` and add a [providers.NAME] table. `probe-runner demo` needs none.";

impl Resolver<'_> {
    /// Gives the provider that the flags choose, else the one that is `named`, else the only one there is.
    pub fn choose_provider(
        &mut self,
        named: Option<&str>,
        model: Option<&str>,
    ) -> Result<Provider, Failure> {
        let flags = self.overrides.provider.clone();
        let mut provider = match flags.name.as_deref().or(named) {
            Some(name) => self.provider_named(name)?,
            None if flags.base_url.is_some() => Provider::default(),
            None => self.default_provider()?,
        };
        if let Some(base_url) = flags.base_url {
            if !provider.is_at(&base_url) {
                provider = self.at_another_host(provider, &base_url)?;
            }
            provider.settings.base_url = Some(base_url);
        }

        // A probe's model belongs to the probe's provider, and not to another that the flags choose.
        let is_probes_provider = flags.name.is_none() || flags.name.as_deref() == named;
        if let Some(model) = model
            && is_probes_provider
        {
            provider.settings.model = Some(model.to_owned());
        }
        let settings = &mut provider.settings;
        settings.model = flags.model.or(settings.model.take());
        settings.api = flags.api.or(settings.api);
        if let Some(path) = flags.ca_file {
            settings.ca_file = Some(expand_home(&path));
        }
        if let Some(variable) = flags.api_key_env {
            provider.key = KeySource::Variables(vec![variable]);
        }
        Ok(provider)
    }

    /// Gives a provider as the guard serves it. A table that names no fallback has those of Hermes's provider at its host.
    pub fn provider_behind_guard(&mut self, name: &str) -> Result<Provider, Failure> {
        let mut provider = self.choose_provider(Some(name), None)?;
        if provider.fallbacks.is_empty()
            && let Ok(Some(in_hermes)) = self.hermes.provider(Some(name))
            && provider
                .settings
                .base_url
                .as_deref()
                .is_some_and(|url| in_hermes.is_at(url))
        {
            provider.fallbacks = in_hermes.fallbacks;
        }
        name.clone_into(&mut provider.name);
        Ok(provider)
    }

    /// The key and the headers stay behind, since they belong to the first host.
    fn at_another_host(&mut self, provider: Provider, base_url: &str) -> Result<Provider, Failure> {
        let url = self.url("--base-url", base_url)?;
        let ProviderSettings { model, api, .. } = provider.settings;
        let is_named_by_flag = self.overrides.provider.name.is_some();
        Ok(Provider {
            name: address::host_and_port(&url).to_owned(),
            known: if is_named_by_flag {
                provider.known
            } else {
                None
            },
            settings: ProviderSettings {
                model,
                api,
                ..ProviderSettings::default()
            },
            ..Provider::default()
        })
    }

    fn default_provider(&self) -> Result<Provider, Failure> {
        let providers = self.sources.providers;
        if providers.is_empty() {
            let searched = &self.sources.searched;
            let none = Failure::config(format!(
                "no provider is named in the flags, in a Hermes home, or {searched}"
            ));
            return self
                .hermes
                .provider(None)?
                .ok_or(none.advise(HOW_TO_NAME_ONE));
        }
        let mains: Vec<_> = providers
            .keys()
            .filter(|name| !self.is_fallback(name))
            .collect();
        if let [only] = mains[..] {
            return self.provider_named(only);
        }
        let names: Vec<_> = providers.keys().map(String::as_str).collect();
        Err(Failure::config(format!(
            "several providers are configured: {}",
            names.join(", ")
        ))
        .advise("Choose one with --provider, or with the probe's `provider` key."))
    }

    fn is_fallback(&self, name: &str) -> bool {
        let mut fallbacks = self
            .sources
            .providers
            .values()
            .flat_map(|provider| &provider.fallback);
        fallbacks.any(|fallback| fallback.get_ref() == name)
    }

    fn provider_named(&self, name: &str) -> Result<Provider, Failure> {
        let Some(settings) = self.sources.providers.get(name) else {
            return self.unconfigured_provider(name);
        };
        if let Some(mistake) = &settings.mistake {
            return Err(Failure::disabled_by(mistake));
        }
        let mut provider = self.configured_provider(name)?;
        // A fallback's own chain is not followed, so no chain can loop.
        for fallback in &settings.fallback {
            provider
                .fallbacks
                .push(self.configured_provider(fallback.get_ref())?);
        }
        Ok(provider)
    }

    fn unconfigured_provider(&self, name: &str) -> Result<Provider, Failure> {
        if let Some(provider) = self.hermes.provider(Some(name))? {
            return Ok(provider);
        }
        if let Some(known) = known::by_name(name) {
            return Ok(Provider::known(known));
        }
        let configured = self.sources.providers.keys().map(String::as_str);
        let names = configured.chain(known::PROVIDERS.iter().map(|known| known.names[0]));
        let hint = did_you_mean(name, names);
        Err(Failure::config(format!("no provider is named `{name}`{hint}")).advise(HOW_TO_NAME_ONE))
    }

    /// Lays a table over whatever else is known of its name.
    fn configured_provider(&self, name: &str) -> Result<Provider, Failure> {
        let own = self.sources.providers[name].clone();
        if own.mistake.is_some() {
            // A fallback's mistake is found only if the fallback is needed.
            return Ok(Provider {
                name: name.to_owned(),
                settings: own,
                ..Provider::default()
            });
        }
        let base = self.base_for(name, own.base_url.as_deref())?;
        let key = match (&own.api_key_env, &own.api_key_file) {
            (Some(variable), _) => KeySource::Variables(vec![variable.clone()]),
            (None, Some(path)) => KeySource::File(self.path(path)),
            (None, None) => base.key,
        };
        let settings = ProviderSettings {
            base_url: own.base_url.or(base.settings.base_url),
            model: own.model.or(base.settings.model),
            api: own.api.or(base.settings.api),
            headers: base
                .settings
                .headers
                .into_iter()
                .chain(own.headers)
                .collect(),
            extra_body: base
                .settings
                .extra_body
                .into_iter()
                .chain(own.extra_body)
                .collect(),
            ca_file: own.ca_file.map(|path| self.path(&path)),
            ..own
        };
        Ok(Provider {
            name: name.to_owned(),
            settings,
            key,
            fallbacks: Vec::new(),
            ..base
        })
    }

    /// A known provider's usual key is used only at its own host.
    fn base_for(&self, name: &str, base_url: Option<&str>) -> Result<Provider, Failure> {
        let known = known::by_name(name);
        match (known.map(Provider::known), base_url) {
            (Some(provider), None) => Ok(provider),
            (Some(provider), Some(base_url)) if provider.is_at(base_url) => Ok(provider),
            (_, Some(_)) => Ok(Provider {
                known,
                ..Provider::default()
            }),
            (None, None) => {
                let in_hermes = self.hermes.provider(Some(name))?;
                in_hermes.ok_or_else(|| {
                    Failure::config(format!("the provider `{name}` needs a base_url"))
                })
            }
        }
    }
}
