//! A home names its providers in several places.

use std::collections::BTreeSet;

use model::provider::Provider;

use crate::cron::job::CronJob;
use crate::profile::Profile;
use crate::providers::resolution::{is_same_model, resolve, resolve_fallback};
use crate::providers::{keys, names, routes};
use crate::route::ProviderRoute;
use crate::settings::Settings;

/// Lists every provider that this home defines, has a key for, or points a job or a fallback at.
/// It leaves out those that we cannot call.
pub fn providers(settings: &Settings, jobs: &[CronJob]) -> Vec<Provider> {
    let profile = &settings.profile;
    let mut candidates = Vec::new();
    for route in routes_in_use(profile, jobs) {
        candidates.push(resolve(profile, &route));
    }
    for entry in &profile.fallbacks {
        candidates.push(resolve_fallback(profile, entry));
    }
    for custom in &profile.custom_providers {
        let route = ProviderRoute::to_provider(&names::prefixed(custom));
        candidates.push(resolve(profile, &route));
    }
    for id in keys::built_in_with_keys(profile) {
        candidates.push(resolve(profile, &ProviderRoute::to_provider(id)));
    }

    let mut providers = Vec::new();
    for candidate in candidates {
        if let Ok(Some(provider)) = candidate
            && !is_listed(&providers, &provider)
        {
            providers.push(provider);
        }
    }
    providers
}

/// The default route comes first, and then those of the agent jobs.
fn routes_in_use(profile: &Profile, jobs: &[CronJob]) -> Vec<ProviderRoute> {
    let default = ProviderRoute {
        base_url: None,
        ..routes::default(profile)
    };
    let of_jobs: BTreeSet<_> = jobs
        .iter()
        .filter(|job| !job.is_script())
        .map(|job| routes::of_job(profile, job))
        .collect();
    let mut routes = vec![default];
    routes.extend(of_jobs);
    routes
}

fn is_listed(providers: &[Provider], provider: &Provider) -> bool {
    providers
        .iter()
        .any(|listed| is_same_model(listed, provider))
}
