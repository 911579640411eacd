//! What a job's pin leaves open comes from the defaults.

use super::{keys, names};
use crate::cron::job::CronJob;
use crate::cron::jobs_file::JobsFile;
use crate::cron::pin::Pin;
use crate::profile::Profile;
use crate::route::ProviderRoute;

/// A job with no pin takes this route.
pub fn default(profile: &Profile) -> ProviderRoute {
    let configured = &profile.defaults.route;
    let provider = configured
        .provider
        .clone()
        .or_else(|| profile.variables.get("HERMES_INFERENCE_PROVIDER"))
        .filter(|name| name != "auto")
        .or_else(|| automatic_provider(profile).map(str::to_owned));
    let model = configured
        .model
        .clone()
        .or_else(|| profile.variables.get("HERMES_MODEL"));
    ProviderRoute {
        provider,
        model,
        base_url: configured.base_url.clone(),
    }
}

pub fn of_job(profile: &Profile, job: &CronJob) -> ProviderRoute {
    of_pin(profile, &job.pin)
}

pub fn of_pin(profile: &Profile, pin: &Pin) -> ProviderRoute {
    let pinned = pin.route();
    let default = default(profile);
    ProviderRoute {
        provider: pinned.provider.or(default.provider),
        model: pinned.model.or(default.model),
        base_url: pinned.base_url.map(|url| profile.real_url(&url)),
    }
}

/// Gives the route that most active agent jobs take. That is the default, unless more are on another provider.
pub fn busiest(profile: &Profile) -> ProviderRoute {
    // It is only a preference, so a `jobs.json` that cannot be read leaves the default.
    let jobs = JobsFile::read(&profile.folder).map_or_default(|file| file.jobs());
    let active = jobs
        .iter()
        .filter(|job| !job.is_script() && job.is_active());
    let routes: Vec<_> = active.map(|job| of_job(profile, job)).collect();
    let providers: Vec<_> = routes
        .iter()
        .map(|route| provider_name(profile, route))
        .collect();
    let jobs_on =
        |provider: &Option<String>| providers.iter().filter(|other| *other == provider).count();
    let jobs_on_default = jobs_on(&provider_name(profile, &default(profile)));
    let busiest = routes
        .iter()
        .zip(&providers)
        .max_by_key(|(route, provider)| {
            (
                jobs_on(provider),
                routes.iter().filter(|other| other == route).count(),
            )
        });
    match busiest {
        Some((route, provider)) if jobs_on(provider) > jobs_on_default => route.clone(),
        _ => ProviderRoute::default(),
    }
}

/// A route that names no particular provider may still have the address of one.
pub fn provider_name(profile: &Profile, route: &ProviderRoute) -> Option<String> {
    let named = route
        .provider
        .as_ref()
        .map(|name| names::canonical(profile, name));
    if named.as_deref().is_none_or(|name| name == names::CUSTOM)
        && let Some(address) = &route.base_url
        && let Some(name) = names::custom_at(profile, address)
    {
        return Some(name.to_owned());
    }
    named
}

/// Hermes chooses this provider when none is named.
fn automatic_provider(profile: &Profile) -> Option<&'static str> {
    const FIRST_CHOICE: &str = "openrouter";

    if profile.defaults.route.base_url.is_some() {
        return Some(names::CUSTOM);
    }
    let with_keys: Vec<_> = keys::built_in_with_keys(profile).collect();
    if with_keys.contains(&FIRST_CHOICE) {
        return Some(FIRST_CHOICE);
    }
    with_keys.first().copied()
}
