//! A provider is probed the way that Hermes's cron calls it: at the jobs' real size, streamed only if they are, and once.

use hermes::{ProviderRoute, Settings};
use model::finding::Failure;
use model::provider::size::Size;
use model::provider::{Api, Provider};
use probes::kind::ProbeKind;
use probes::kinds::llm::{self, Llm};
use probes::resolve::Overrides;
use probes::shared_settings::SharedSettings;

use crate::config::Config;
use crate::context::{Context, GeneralMistake};
use crate::events::Warning;
use crate::plan::{Plan, Purpose};
use crate::planner::Planner;

#[derive(Debug, thiserror::Error)]
pub enum Unprobeable {
    #[error(transparent)]
    Unresolved(#[from] Failure),
    #[error("Hermes has no provider `{0}`")]
    NoSuchProvider(String),
}

/// Gives a planner whose redactor knows the home's secrets, since what is shown quotes the home.
pub fn planner<'a>(
    context: &Context,
    config: &'a Config,
    overrides: Overrides,
) -> Result<Planner<'a>, GeneralMistake> {
    let mut planner = context.planner(config, overrides)?;
    planner.resolver.note_hermes_secrets();
    Ok(planner)
}

pub fn note_secrets_in<'a>(planner: &mut Planner, addresses: impl Iterator<Item = &'a str>) {
    for address in addresses {
        // Reading an address notes the password or key in it, even if it is no good.
        let _ = planner.resolver.url("base_url", address);
    }
}

pub fn plan_for_route(
    context: &Context,
    planner: &mut Planner,
    settings: &Settings,
    route: &ProviderRoute,
) -> Result<Plan, Unprobeable> {
    let provider = provider_on(settings, route)?;
    if settings.has_key_only_in_environment(&provider) {
        let variable = &provider.key.source();
        context.warn(&Warning::KeyOnlyInShell { variable });
    }
    Ok(plan_for_provider(planner, &provider))
}

pub fn provider_on(settings: &Settings, route: &ProviderRoute) -> Result<Provider, Unprobeable> {
    let name = route.provider.as_deref().unwrap_or("auto");
    settings
        .resolve(route)?
        .ok_or_else(|| Unprobeable::NoSuchProvider(name.to_owned()))
}

pub fn plan_for_provider(planner: &mut Planner, provider: &Provider) -> Plan {
    let mut provider = provider.clone();
    // Hermes knows nothing of our ceiling.
    let ceiling = planner
        .config
        .providers
        .get(&provider.name)
        .and_then(|table| table.tokens_per_day);
    provider.settings.tokens_per_day = ceiling.or(provider.settings.tokens_per_day);
    let provider = &provider;
    let settings = Llm {
        size: Some(Size::Auto),

        code_words: code_words_of_main_probe(planner.config),
        ..Llm::default()
    };
    let shared = SharedSettings {
        retries: Some(0),
        ..SharedSettings::default()
    };
    let recipe = settings.recipe_for(provider, &shared, &mut planner.resolver);
    Plan::new(&probe_name(provider), Llm::RULES, Purpose::OneOff, recipe)
}

/// A model that is too small for the code words is as much so here as in the main probe.
fn code_words_of_main_probe(config: &Config) -> Option<usize> {
    let probe = config.probe(llm::PROBE).ok()?;
    probe.settings_as::<Llm>()?.code_words
}

/// A model's name may have a slash, which a probe's may not.
pub fn probe_name(provider: &Provider) -> String {
    let model = provider.settings.model.as_deref().unwrap_or_default();
    format!("hermes:{}:{model}", provider.name).replace('/', ":")
}

/// Gives the fallbacks that the guard has for a provider's chat calls.
pub fn fallbacks_of_guard(planner: &mut Planner, provider: &str) -> Vec<Provider> {
    let resolver = &mut planner.resolver;
    let mut fallbacks = resolver
        .provider_behind_guard(provider)
        .map_or_default(|served| served.fallbacks);
    fallbacks.retain(|fallback| {
        resolver.wire_of(fallback) == Some(Api::Chat)
            && resolver.resolve_provider(fallback, None).endpoint.is_ok()
    });
    fallbacks
}
