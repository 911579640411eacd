//! A `call` asks one provider and then its fallbacks.

use model::address;
use model::finding::Failure;
use model::limits::{AttemptClock, Limits};
use model::recipe::{Recipe, Target};
use probes::kinds::llm;
use probes::llm::Endpoint;
use probes::llm::call::{Author, Spec};
use probes::resolve::{ResolvedProvider, Resolver};
use probes::shared_settings::SharedSettings;
use probes::work::Work;

/// An attempt may be silent for this share of the run, which leaves room for two hangs.
const SILENCE_ALONE: f64 = 0.48;
/// This share leaves room for a fallback as well.
const SILENCE_WITH_FALLBACK: f64 = 0.3;

pub struct Providers {
    chain: Vec<ResolvedProvider>,
    limits: Limits,
}

impl Providers {
    pub fn resolve(resolver: &mut Resolver) -> Result<Self, Failure> {
        let first = resolver.choose_provider(None, None)?;
        let mut chain = vec![resolver.resolve_provider(&first, None)];
        for fallback in &first.fallbacks {
            chain.push(resolver.resolve_provider(fallback, None));
        }
        let mut limits = resolver.limits(llm::usual_limits(), &SharedSettings::default());
        if limits.attempt_timeout.is_none() {
            let share = if first.fallbacks.is_empty() {
                SILENCE_ALONE
            } else {
                SILENCE_WITH_FALLBACK
            };
            limits.attempt_timeout = Some(limits.timeout.mul_f64(share));
            limits.attempt_clock = AttemptClock::SinceLastOutput;
        }
        Ok(Self { chain, limits })
    }

    /// Gives the provider that is asked before any fallback, or why it cannot be asked at all.
    pub fn first_author(&self) -> Result<Author, Failure> {
        let first = &self.chain[0];
        let endpoint = first.endpoint.as_ref().map_err(Clone::clone)?;
        Ok(author(first, endpoint))
    }

    pub fn recipe(&self, chars: u64, task: impl Fn(Endpoint, Author) -> Spec) -> Recipe<Work> {
        let mut targets = Vec::new();
        for provider in &self.chain {
            let work = provider.endpoint.clone().map(|endpoint| {
                let author = author(provider, &endpoint);
                Work::built_in(task(endpoint, author))
            });
            targets.push(Target {
                work,
                provider: Some(provider.used_for_work(chars)),
            });
        }
        Recipe {
            prompt_chars: Some(chars),
            ..Recipe::with_targets(targets, self.limits.clone())
        }
    }
}

fn author(provider: &ResolvedProvider, endpoint: &Endpoint) -> Author {
    Author {
        provider: provider.name.clone(),
        host: address::host_and_port(&endpoint.destination.url).to_owned(),
        model: endpoint.model.clone(),
    }
}
