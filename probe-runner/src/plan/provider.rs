//! Finding a provider: in the flags, the configuration, a Hermes home, or the table of known names.

use std::time::{Duration, Instant};

use model::finding::Failure;
use model::provider::{KeySource, Provider, ProviderSettings, known};
use model::text::suggest::did_you_mean;
use model::variables::Variables;
use warden::environment::expand_home;
use warden::files;

use super::Planner;
use super::expand::unset;

/// This is enough for a writer that is already waiting.
const SHORTEST_PIPE_WAIT: Duration = Duration::from_millis(50);
const HOW_TO_NAME_ONE: &str = "Name one:
  probe-runner run large-context --base-url https://api.example.com/v1 --model MODEL --api-key-env VARIABLE
  probe-runner run large-context --provider deepseek --model MODEL
or run `probe-runner init` and add a [providers.NAME] table. `probe-runner demo` needs none.";

impl Planner<'_> {
    /// The provider that the flags choose, else the one `named`, else the only one there is.
    pub(super) fn chosen_provider(
        &mut self,
        named: Option<&str>,
        model: Option<&str>,
    ) -> Result<Provider, Failure> {
        let flags = self.overrides.provider.clone();
        let mut provider = match (flags.provider.as_deref().or(named), &flags.base_url) {
            (Some(name), _) => self.provider_named(name)?,
            (None, Some(_)) => Provider::default(),
            (None, None) => self.default_provider()?,
        };
        if let Some(address) = flags.base_url {
            if !provider.is_at(&address) {
                // The key and headers belong to the other host.
                let url = self.url("--base-url", &address)?;
                let name = model::address::host_and_port(&url).to_owned();
                let ProviderSettings { model, api, .. } = provider.settings;
                let known = provider.known.filter(|_| flags.provider.is_some());
                provider = Provider {
                    name,
                    known,
                    settings: ProviderSettings {
                        model,
                        api,
                        ..ProviderSettings::default()
                    },
                    ..Provider::default()
                };
            }
            provider.settings.base_url = Some(address);
        }
        let own_model = model
            .filter(|_| flags.provider.is_none() || flags.provider.as_deref() == named)
            .map(str::to_owned);
        let settings = &mut provider.settings;
        settings.model = flags.model.or(own_model).or(settings.model.take());
        settings.api = flags.api.or(settings.api);
        settings.ca_file = flags
            .ca_file
            .map(|path| expand_home(&path))
            .or(settings.ca_file.take());
        provider.key = flags
            .api_key_env
            .map_or(provider.key, |name| KeySource::Variables(vec![name]));
        Ok(provider)
    }

    fn default_provider(&mut self) -> Result<Provider, Failure> {
        let providers = &self.config.providers;
        let is_fallback = |name: &String| {
            providers
                .values()
                .any(|provider| provider.fallback.iter().any(|next| next.get_ref() == name))
        };
        match providers
            .keys()
            .filter(|name| !is_fallback(name))
            .collect::<Vec<_>>()[..]
        {
            [only] => self.provider_named(only),
            _ if providers.is_empty() => {
                let none = || {
                    Failure::config(format!(
                        "no provider is named in the flags, in a Hermes home, or {}",
                        self.config.searched()
                    ))
                    .advise(HOW_TO_NAME_ONE)
                };
                self.hermes.provider(None)?.ok_or_else(none)
            }
            _ => {
                let names = providers
                    .keys()
                    .map(String::as_str)
                    .collect::<Vec<_>>()
                    .join(", ");
                Err(
                    Failure::config(format!("several providers are configured: {names}"))
                        .advise("Choose one with --provider, or with the probe's `provider` key."),
                )
            }
        }
    }

    pub fn provider_named(&mut self, name: &str) -> Result<Provider, Failure> {
        if let Some(settings) = self.config.providers.get(name) {
            if let Some(mistake) = &settings.mistake {
                return Err(Failure::disabled_by(mistake));
            }
            let mut provider = self.configured(name, settings)?;
            // A fallback's own chain is not followed, so no chain can loop.
            let fallbacks = settings.fallback.iter().map(|next| {
                self.configured(next.get_ref(), &self.config.providers[next.get_ref()])
            });
            provider.fallbacks = fallbacks.collect::<Result<_, _>>()?;
            return Ok(provider);
        }
        self.hermes
            .provider(Some(name))?
            .or_else(|| known::by_name(name).map(Provider::known))
            .ok_or_else(|| {
                let names = self
                    .config
                    .providers
                    .keys()
                    .map(String::as_str)
                    .chain(known::PROVIDERS.iter().map(|known| known.names[0]));
                Failure::config(format!(
                    "no provider is named `{name}`{}",
                    did_you_mean(name, names)
                ))
                .advise(HOW_TO_NAME_ONE)
            })
    }

    fn configured(&self, name: &str, settings: &ProviderSettings) -> Result<Provider, Failure> {
        let mut settings = settings.clone();
        if settings.mistake.is_some() {
            // A fallback's mistake is found only if the fallback is needed.
            return Ok(Provider {
                name: name.to_owned(),
                settings,
                ..Provider::default()
            });
        }
        settings.ca_file = settings.ca_file.map(|path| self.config.resolve(&path));
        let mut provider = match (
            known::by_name(name).map(Provider::known),
            &settings.base_url,
        ) {
            (Some(known), None) => known,
            (Some(known), Some(address)) if known.is_at(address) => known,
            (known, Some(_)) => Provider {
                known: known.and_then(|known| known.known),
                ..Provider::default()
            },
            (None, None) => self.hermes.provider(Some(name))?.ok_or_else(|| {
                Failure::config(format!("the provider `{name}` needs a base_url"))
            })?,
        };
        provider.key = match (&settings.api_key_env, &settings.api_key_file) {
            (Some(variable), _) => KeySource::Variables(vec![variable.clone()]),
            (None, Some(path)) => KeySource::File(self.config.resolve(path)),
            (None, None) => provider.key,
        };
        let found = provider.settings;
        settings.headers = found.headers.into_iter().chain(settings.headers).collect();
        settings.extra_body = found
            .extra_body
            .into_iter()
            .chain(settings.extra_body)
            .collect();
        let settings = ProviderSettings {
            base_url: settings.base_url.or(found.base_url),
            model: settings.model.or(found.model),
            api: settings.api.or(found.api),
            ..settings
        };
        Ok(Provider {
            name: name.to_owned(),
            settings,
            fallbacks: Vec::new(),
            ..provider
        })
    }

    pub fn key_of(
        &mut self,
        provider: &Provider,
    ) -> Result<Option<model::secret::Secret>, Failure> {
        self.redactor
            .extend(provider.variables.iter().flat_map(Variables::secrets));
        let key = match &provider.key {
            KeySource::None => return Ok(None),
            KeySource::Found { value, .. } => value.expose().to_owned(),
            KeySource::File(path) => {
                let wait = self
                    .pipes_due
                    .saturating_duration_since(Instant::now())
                    .max(SHORTEST_PIPE_WAIT);
                let read = || {
                    files::read_text_within(path, 64 << 10, wait).map_err(|error| {
                        Failure::config(format!(
                            "cannot read the key in {}: {error}",
                            path.display()
                        ))
                    })
                };
                self.key_files
                    .entry(path.clone())
                    .or_insert_with(read)
                    .clone()?
            }
            KeySource::Variables(names) if names.iter().any(|name| !is_variable_name(name)) => {
                names.iter().for_each(|name| self.redactor.add(name));
                return Err(Failure::config(
                    "api_key_env takes the name of a variable, not the key itself",
                ));
            }
            KeySource::Variables(names) => {
                let own = |name: &String| {
                    provider
                        .variables
                        .as_ref()?
                        .in_file(name)
                        .map(str::to_owned)
                };
                let value = names
                    .iter()
                    .find_map(|name| own(name).or_else(|| self.variables.get(name)));
                value.ok_or_else(|| {
                    unset(
                        &names.join(" or "),
                        provider.variables.as_ref().unwrap_or(&self.variables),
                    )
                })?
            }
        };
        let key = key.trim();
        self.redactor.add(key);
        if key.is_empty() || !key.bytes().all(|byte| byte.is_ascii_graphic()) {
            return Err(Failure::config(format!(
                "the key in {} is empty, or holds a space or a character that is not ASCII",
                provider.key.source()
            )));
        }
        Ok(Some(model::secret::Secret::new(key)))
    }
}

fn is_variable_name(name: &str) -> bool {
    name.chars()
        .all(|letter| letter.is_ascii_alphanumeric() || letter == '_')
        && !(name.len() >= 32 && name.contains(char::is_lowercase))
}
