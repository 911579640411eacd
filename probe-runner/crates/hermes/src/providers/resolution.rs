//! A route is resolved to a provider that can be called.

use model::finding::Failure;
use model::provider::known::{self, Known};
use model::provider::{Provider, ProviderSettings};

use super::{keys, models, names, routes};
use crate::cron::jobs_file::JobsFile;
use crate::loose_json::non_blank;
use crate::profile::Profile;
use crate::profile::entries::{CustomProvider, Defaults, FallbackEntry, normal_name};
use crate::route::ProviderRoute;

pub const CUSTOM_URL_VARIABLE: &str = "CUSTOM_BASE_URL";

/// Gives `None` if the profile has no such provider.
pub fn resolve(profile: &Profile, route: &ProviderRoute) -> Result<Option<Provider>, Failure> {
    let default = routes::default(profile);
    let Some(name) = route.provider.as_ref().or(default.provider.as_ref()) else {
        return Ok(None);
    };
    let name = normal_name(name);
    let inherited = inherited_by(profile, &name, default);
    let address = address_for(profile, &name, route, &inherited);
    let Some(mut provider) = find(profile, &name, address, &inherited)? else {
        return Ok(None);
    };

    if let Some(model) = route.model.clone().or(inherited.route.model) {
        provider.settings.model = Some(model);
    }
    if provider.settings.model.is_none() {
        provider.settings.model = model_used_elsewhere(profile, &name);
    }
    if let Some(model) = &mut provider.settings.model {
        *model = models::as_sent(
            model,
            &names::run_time_id(profile, &name),
            profile.version().generation,
        );
    }
    if let Some(base_url) = &route.base_url {
        provider.settings.base_url = Some(base_url.clone());
    }
    let inherited_api = inherited.api_mode.api()?;
    if provider.settings.api.is_none() && !has_own_wire(&provider) {
        provider.settings.api = inherited_api;
    }
    provider.variables = Some(profile.variables.clone());
    provider.is_called_unstreamed = !profile.version().generation.streams_chat();
    Ok(Some(provider))
}

/// Resolves the route, and adds the fallbacks that work and that lead somewhere else.
pub fn resolve_with_fallbacks(
    profile: &Profile,
    route: &ProviderRoute,
) -> Result<Option<Provider>, Failure> {
    let Some(mut provider) = resolve(profile, route)? else {
        return Ok(None);
    };
    for entry in &profile.fallbacks {
        if let Ok(Some(next)) = resolve_fallback(profile, entry)
            && !is_same_model(&next, &provider)
        {
            provider.fallbacks.push(next);
        }
    }
    Ok(Some(provider))
}

/// Gives `None` for an entry that Hermes drops.
pub fn resolve_fallback(
    profile: &Profile,
    entry: &FallbackEntry,
) -> Result<Option<Provider>, Failure> {
    if !entry.is_complete() {
        return Ok(None);
    }
    let Some(mut provider) = resolve(profile, &entry.route)? else {
        return Ok(None);
    };
    if let Some(key) = keys::of_entry(profile, &entry.key) {
        provider.key = key;
    }
    Ok(Some(provider))
}

/// Says whether Hermes itself would accept this name.
pub fn is_accepted(profile: &Profile, name: &str) -> bool {
    if names::built_in_id_of_name(name).is_some() || names::needs_more_than_a_key(name) {
        return true;
    }
    if !names::is_custom(profile, name) {
        return false;
    }
    // With no address of its own, Hermes would send a custom provider's requests to OpenRouter.
    let resolved = resolve(profile, &ProviderRoute::to_provider(name));
    matches!(resolved, Ok(Some(provider)) if provider.known.is_none())
}

/// Says whether both ask the same provider for the same model.
pub fn is_same_model(one: &Provider, other: &Provider) -> bool {
    one.name == other.name && one.settings.model == other.settings.model
}

/// The defaults apply to the default provider alone.
fn inherited_by(profile: &Profile, name: &str, default: ProviderRoute) -> Defaults {
    if !names::is_same(profile, default.provider.as_deref(), name) {
        return Defaults::default();
    }
    Defaults {
        route: default,
        ..profile.defaults.clone()
    }
}

/// Gives the address that is set outside the provider's own entry, if one is.
fn address_for(
    profile: &Profile,
    name: &str,
    route: &ProviderRoute,
    inherited: &Defaults,
) -> Option<String> {
    if let Some(address) = &route.base_url {
        return Some(address.clone());
    }
    if names::is_bare_custom(name)
        && let Some(address) = profile.variables.get(CUSTOM_URL_VARIABLE)
    {
        return Some(profile.real_url(&address));
    }
    inherited.route.base_url.clone()
}

fn find(
    profile: &Profile,
    name: &str,
    address: Option<String>,
    inherited: &Defaults,
) -> Result<Option<Provider>, Failure> {
    if let Some(entry) = names::custom_named(profile, name) {
        return custom(profile, entry).map(Some);
    }
    if names::is_bare_custom(name)
        && let Some(address) = &address
    {
        return bare_custom(profile, address, inherited).map(Some);
    }
    if let Some(known) = known::by_name(name) {
        return Ok(Some(built_in(profile, known, name, address)));
    }
    if names::needs_more_than_a_key(name) {
        return Err(Failure::config(format!(
            "Hermes's provider {name} signs in with more than a key, which probe-runner cannot do"
        )));
    }
    Ok(None)
}

fn custom(profile: &Profile, entry: &CustomProvider) -> Result<Provider, Failure> {
    let settings = ProviderSettings {
        base_url: entry.base_url.clone(),
        model: entry.model.clone(),
        api: entry.api_mode.api()?,
        headers: entry.headers.clone(),
        extra_body: entry.extra_body.clone(),
        ..ProviderSettings::default()
    };
    Ok(Provider {
        name: entry.name.clone(),
        settings,
        key: keys::of_custom(profile, entry),
        ..Provider::default()
    })
}

/// An address alone means the entry that has it, or else a provider with no name of its own.
fn bare_custom(
    profile: &Profile,
    address: &str,
    inherited: &Defaults,
) -> Result<Provider, Failure> {
    if let Some(name) = names::custom_at(profile, address)
        && let Some(entry) = names::custom_named(profile, name)
    {
        return custom(profile, entry);
    }
    let unnamed = CustomProvider {
        name: names::CUSTOM.to_owned(),
        base_url: non_blank(address),
        key: inherited.key.clone(),
        ..CustomProvider::default()
    };
    custom(profile, &unnamed)
}

fn built_in(
    profile: &Profile,
    known: &'static Known,
    name: &str,
    address: Option<String>,
) -> Provider {
    let mut provider = Provider::known(known);
    let key = keys::in_variables(profile, known.key_variables);
    let address = known
        .url_variable
        .and_then(|variable| profile.variables.get(variable))
        .map(|url| profile.real_url(&url))
        .or(address)
        .or_else(|| address_required_by(key.as_deref()?));
    if address.is_some() {
        provider.settings.base_url = address;
    }
    let id = names::built_in_id(known).unwrap_or(name);
    if key.is_none()
        && let Some(pooled) = profile.key_pool.key_for(id)
    {
        provider.key = pooled;
    }
    provider
}

/// Kimi's coding keys work only at their own address.
fn address_required_by(key: &str) -> Option<String> {
    key.starts_with("sk-kimi-")
        .then(|| "https://api.kimi.com/coding".to_owned())
}

/// Finds a model that a job or a fallback asks of this provider. It is only a last guess, so a
/// `jobs.json` that cannot be read does not keep the provider from being used.
fn model_used_elsewhere(profile: &Profile, name: &str) -> Option<String> {
    let jobs = JobsFile::read(&profile.folder).map_or_default(|file| file.jobs());
    let of_jobs = jobs.iter().map(|job| job.pin.route());
    let of_fallbacks = profile.fallbacks.iter().map(|entry| entry.route.clone());
    of_jobs
        .chain(of_fallbacks)
        .filter(|route| names::is_same(profile, route.provider.as_deref(), name))
        .find_map(|route| route.model)
}

/// The wire of opencode follows the model, and a named custom provider has its own. Neither takes
/// the one that was saved for another provider.
fn has_own_wire(provider: &Provider) -> bool {
    match provider.known {
        Some(known) => known.session_header.is_some(),
        None => provider.name != names::CUSTOM,
    }
}
