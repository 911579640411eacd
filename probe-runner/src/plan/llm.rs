//! Plans for requests to providers: the `llm` probe and the units of `call`.

use std::time::Duration;

use model::finding::Failure;
use model::kind::Kind;
use model::limits::{AttemptClock, Limits};
use model::provider::size::{self, Size};
use model::provider::{DEFAULT_PROVIDER_COOLDOWN, DEFAULT_TOKENS_PER_DAY, Provider, known};
use model::redact::find;
use model::text::human;
use probes::llm::call::Author;
use probes::llm::{self, Endpoint};

use super::expand::refuse_variables;
use super::{Plan, Planner, ProviderUse, Target};
use crate::config::{self, Common, Probe};
use crate::supervisor::builtin::BuiltIn;

const TIMEOUT: Duration = Duration::from_secs(300);
const ATTEMPT_TIMEOUT: Duration = Duration::from_secs(90);
const SLOW_AFTER: Duration = Duration::from_secs(30);
const RETRIES: u32 = 2;
const CODE_WORDS: usize = 1;

/// A provider and its fallbacks, ready for requests.
pub struct Chain {
    links: Vec<Link>,
    limits: Limits,
}

struct Link {
    endpoint: Result<Endpoint, Failure>,
    provider: ProviderUse,
}

impl Planner<'_> {
    pub(super) fn llm(&mut self, probe: &Probe, settings: &config::Llm) -> Plan {
        match self.chosen_provider(settings.provider.as_deref(), settings.model.as_deref()) {
            Ok(provider) => self.probe_provider(probe, settings, &provider),
            Err(finding) => Plan::new(&probe.name, Kind::LLM, Err(finding), Limits::once(TIMEOUT)),
        }
    }

    pub fn probe_provider(
        &mut self,
        probe: &Probe,
        settings: &config::Llm,
        provider: &Provider,
    ) -> Plan {
        let size = self.overrides.size.or(settings.size);
        let jobs_send = (size == Some(Size::Auto) || provider.variables.is_some())
            .then(|| self.hermes.usual_prompt_tokens())
            .flatten();
        let (chars, note) = match (size.unwrap_or(Size::Chars(Size::DEFAULT_CHARS)), jobs_send) {
            (Size::Auto, Some(tokens)) => (
                size::chars_for(tokens).clamp(Size::SMALLEST_CHARS, size::LARGEST_CHARS),
                None,
            ),
            (Size::Auto, None) => (
                Size::DEFAULT_CHARS,
                Some("Hermes's log shows no prompt sizes, so the default size was used".to_owned()),
            ),
            (Size::Chars(chars), tokens) => {
                let larger = tokens.filter(|tokens| *tokens > size::tokens_in(chars));
                (
                    chars,
                    larger.map(|tokens| {
                        format!(
                            "tested {} tokens; your jobs send {}",
                            human::count(size::tokens_in(chars)),
                            human::count(tokens)
                        )
                    }),
                )
            }
        };
        let stream = settings.streams() && !self.overrides.provider.no_stream;
        let fallbacks = provider.fallbacks.iter().filter(|_| settings.use_fallback);
        let links: Vec<_> = [provider]
            .into_iter()
            .chain(fallbacks)
            .map(|provider| self.link(provider, stream, probe.common.proxy.as_deref()))
            .collect();

        let mut limits = super::under(
            Limits {
                retries: RETRIES,
                slow_after: Some(SLOW_AFTER),
                ..Limits::once(TIMEOUT)
            },
            &probe.common,
            &self.overrides.limits,
        );
        // Under a short timeout the default gives way, so that a hang still leaves time for a fallback.
        let default = ATTEMPT_TIMEOUT.min(limits.timeout / links.len().min(2) as u32);
        limits.attempt_timeout = limits
            .attempt_timeout
            .or((default < limits.timeout).then_some(default));
        let code_words = settings.code_words.unwrap_or(CODE_WORDS);
        let target = |link: Link| {
            let work = link.endpoint.map(|endpoint| {
                BuiltIn::Llm(probes::kinds::llm::probe::Spec {
                    endpoint,
                    chars,
                    code_words,
                })
                .into()
            });
            Target {
                work,
                provider: Some(ProviderUse {
                    breaker_cooldown: None,
                    ..link.provider
                }),
            }
            .resized(chars)
        };
        let targets: Vec<_> = links.into_iter().map(target).collect();
        let control = (chars > Size::SMALLEST_CHARS)
            .then(|| targets[0].clone().resized(Size::SMALLEST_CHARS));
        Plan {
            control,
            prompt_chars: Some(chars),
            note,
            ..Plan::with_targets(&probe.name, Kind::LLM, targets, limits)
        }
    }

    pub fn call_chain(&mut self) -> Result<Chain, Failure> {
        let provider = self.chosen_provider(None, None)?;
        let stream = !self.overrides.provider.no_stream;
        let links: Vec<_> = [&provider]
            .into_iter()
            .chain(&provider.fallbacks)
            .map(|provider| self.link(provider, stream, None))
            .collect();
        let mut limits = super::under(
            Limits {
                retries: RETRIES,
                ..Limits::once(TIMEOUT)
            },
            &Common::default(),
            &self.overrides.limits,
        );
        if limits.attempt_timeout.is_none() {
            limits.attempt_clock = AttemptClock::SinceLastOutput;
        }
        // Room for two hangs, and for a fallback if there is one.
        limits
            .attempt_timeout
            .get_or_insert(
                limits
                    .timeout
                    .mul_f64(if links.len() > 1 { 0.3 } else { 0.48 }),
            );
        Ok(Chain { links, limits })
    }

    fn link(&mut self, provider: &Provider, stream: bool, proxy: Option<&str>) -> Link {
        let settings = &provider.settings;
        let model = settings.model.clone().unwrap_or_default();
        let (mut facts, mut is_local) = (
            vec![
                ("provider", provider.name.clone()),
                ("model", model.clone()),
                ("key", provider.key.source()),
            ],
            false,
        );
        let mut endpoint = || {
            if let Some(mistake) = &settings.mistake {
                return Err(Failure::disabled_by(mistake));
            }
            let base = self.url("base_url", settings.base_url.as_deref().unwrap_or_default())?;
            let known = provider.known.or_else(|| known::by_url(&base));
            let api = settings
                .api
                .unwrap_or_else(|| known::infer_api(&base, known, &model));
            let (proxy, ca_file) = (
                proxy.or(settings.proxy.as_deref()),
                settings.ca_file.clone(),
            );
            let destination = self.destination(
                api.url(&base),
                &settings.headers,
                proxy,
                ca_file,
                provider.variables.as_ref(),
            )?;
            is_local = model::address::is_loopback(&base);
            facts.extend([
                ("url", model::address::display(&destination.url)),
                ("proxy", destination.display_proxy()),
            ]);
            if model.is_empty() {
                return Err(Failure::config(format!(
                    "no model is named for the provider {}",
                    provider.name
                ))
                .advise("Give --model, or set `model` in the provider's table."));
            }
            refuse_variables("model", &model)?;
            let mut extra_body = settings.extra_body.clone();
            for (name, value) in &mut extra_body {
                // Hermes has filled in its own.
                if provider.variables.is_none() {
                    self.expand_json(value)?;
                }
                self.redactor.extend(find::in_json(name, value));
            }
            let session_header = known
                .and_then(|known| known.session_header)
                .map(str::to_owned);
            Ok(Endpoint {
                destination,
                api,
                model: model.clone(),
                key: self.key_of(provider)?,
                session_header,
                extra_body,
                stream,
            })
        };
        let endpoint = endpoint();
        let tokens_per_day = settings
            .tokens_per_day
            .map(|count| count.0)
            .or((!is_local).then_some(DEFAULT_TOKENS_PER_DAY));
        let breaker_cooldown = Some(
            settings
                .cooldown
                .map_or(DEFAULT_PROVIDER_COOLDOWN, |cooldown| cooldown.0),
        );
        Link {
            endpoint,
            provider: ProviderUse {
                name: provider.name.clone(),
                model,
                chars: 0,
                tokens_per_day,
                breaker_cooldown,
                facts,
            },
        }
    }
}

impl Target {
    /// The same LLM probe at another size.
    pub fn resized(mut self, chars: u64) -> Self {
        if let Ok(super::Work::BuiltIn(task)) = &mut self.work
            && let BuiltIn::Llm(spec) = &mut **task
        {
            spec.chars = chars;
        }
        self.provider
            .iter_mut()
            .for_each(|provider| provider.chars = chars);
        self
    }
}

impl Link {
    fn author(&self, endpoint: &Endpoint) -> Author {
        let host = model::address::host_and_port(&endpoint.destination.url).to_owned();
        Author {
            provider: self.provider.name.clone(),
            host,
            model: endpoint.model.clone(),
        }
    }
}

impl Chain {
    /// The provider that is asked before any fallback, unless it cannot be asked at all.
    pub fn first_author(&self) -> Option<Author> {
        let first = &self.links[0];
        first
            .endpoint
            .as_ref()
            .ok()
            .map(|endpoint| first.author(endpoint))
    }

    /// Real work is not held to the probes' spending ceiling.
    pub fn plan(&self, chars: u64, task: impl Fn(Endpoint, Author) -> llm::call::Spec) -> Plan {
        let work = |link: &Link| {
            let endpoint = link.endpoint.clone()?;
            let author = link.author(&endpoint);
            Ok(BuiltIn::Call(task(endpoint, author)).into())
        };
        let target = |link: &Link| Target {
            work: work(link),
            provider: Some(ProviderUse {
                chars,
                tokens_per_day: None,
                ..link.provider.clone()
            }),
        };
        let plan = Plan::with_targets(
            "call",
            model::kind::Kind::CALL,
            self.links.iter().map(target).collect(),
            self.limits.clone(),
        );
        Plan {
            exclusive: false,
            prompt_chars: Some(chars),
            ..plan
        }
    }
}
