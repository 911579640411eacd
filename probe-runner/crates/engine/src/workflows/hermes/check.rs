//! `hermes check` lists the providers, flags settings that do not do what they seem to, and can rank the providers.

use hermes::check::{self, Flaw, GuardCover};
use hermes::{Settings, Version, jobs};
use model::address;
use model::provider::Provider;
use model::record::Record;
use model::redact::Redactor;
use probes::resolve::Overrides;
use serde::Serialize;

use super::error::Error;
use super::probing;
use crate::context::Context;
use crate::planner::Planner;
use crate::session::{Setup, StartError, supervise};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Depth {
    SettingsOnly,
    /// Each provider also gets one large request.
    WithProbes,
}

pub struct Review {
    /// The advice is for this.
    pub version: Version,
    /// These are in the home's own order.
    pub providers: Vec<ListedProvider>,
    pub flaws: Vec<Flaw>,
    /// Whatever is shown of the review must pass through this.
    pub redactor: Redactor,
}

#[derive(Serialize)]
pub struct ListedProvider {
    pub name: String,
    pub model: Option<String>,
    pub base_url: Option<String>,
    /// This says where the key comes from, and is never the key.
    #[serde(rename = "key")]
    pub key_source: String,
    pub has_key: bool,
    pub probe: Option<Record>,
}

impl Review {
    /// The best fallback comes first, and those that were not probed come last.
    pub fn ranked(&self) -> Vec<&ListedProvider> {
        let mut ranked: Vec<_> = self.providers.iter().collect();
        ranked.sort_by_key(|provider| {
            let probe = provider.probe.as_ref();
            let result = probe.map(|record| (record.status, record.duration_ms));
            (result.is_none(), result)
        });
        ranked
    }
}

pub fn review(context: &Context, overrides: Overrides, depth: Depth) -> Result<Review, Error> {
    let config = context.load_config()?;
    let mut planner = probing::planner(context, &config, overrides)?;
    let settings = Settings::load(&context.hermes)?;
    let jobs = jobs::read_if_any(&context.hermes)?;
    let providers = check::providers(&settings, &jobs);
    let names = providers.iter().map(|provider| provider.name.clone());
    let cover = GuardCover {
        address: config.guard.address().socket(),
        providers_with_fallback: names
            .filter(|name| !probing::fallbacks_of_guard(&mut planner, name).is_empty())
            .collect(),
    };
    let flaws = check::flaws(&settings, &jobs, &cover);
    let mut listed: Vec<_> = providers
        .iter()
        .map(|provider| describe(provider, &settings))
        .collect();
    if depth == Depth::WithProbes {
        let results = probe_each(context, &mut planner, &providers)?;
        for (provider, result) in listed.iter_mut().zip(results) {
            provider.probe = result;
        }
    }
    Ok(Review {
        version: settings.version().clone(),
        providers: listed,
        flaws,
        redactor: planner.resolver.redactor,
    })
}

fn describe(provider: &Provider, settings: &Settings) -> ListedProvider {
    let url = provider.settings.base_url.as_ref();
    let url = url.and_then(|text| text.parse().ok());
    ListedProvider {
        name: provider.name.clone(),
        model: provider.settings.model.clone(),
        base_url: url.as_ref().map(address::display),
        key_source: provider.key.source(),
        has_key: settings.has_key(provider),
        probe: None,
    }
}

/// Gives a result for each provider in turn, or `None` where an interrupt kept its probe from starting.
fn probe_each(
    context: &Context,
    planner: &mut Planner,
    providers: &[Provider],
) -> Result<Vec<Option<Record>>, StartError> {
    let plans: Vec<_> = providers
        .iter()
        .map(|provider| probing::plan_for_provider(planner, provider))
        .collect();
    let setup = Setup::recording(plans.len());
    let records = supervise(context, planner, setup, async |session| {
        session.run_all(&plans).await
    })?;
    let named = |name: &str| records.iter().find(|record| record.probe == name).cloned();
    Ok(plans.iter().map(|plan| named(&plan.name)).collect())
}
