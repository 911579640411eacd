//! Only some of the providers that the jobs use can go behind the guard.

use std::collections::BTreeMap;

use model::address;
use model::provider::{Api, KeySource, Provider};
use serde::{Serialize, Serializer};

use super::addresses;
use crate::cron::job::CronJob;
use crate::profile::Profile;
use crate::providers::{keys, names, resolution, routes};
use crate::route::ProviderRoute;
use crate::settings::Settings;

/// Hermes chooses the key or the wire of these by their host.
const BOUND_TO_THEIR_HOST: [&str; 2] = ["openrouter", "gemini"];

#[derive(Default)]
pub struct Choice {
    pub candidates: Vec<Candidate>,
    pub left_direct: Vec<LeftDirect>,
}

pub struct Candidate {
    /// It has its real address, and the model of one of its jobs.
    pub provider: Provider,
    pub jobs: Vec<CronJob>,
}

#[derive(Serialize)]
pub struct LeftDirect {
    pub provider: String,
    pub jobs: Vec<String>,
    pub why: WhyDirect,
}

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum WhyDirect {
    #[error("{0}")]
    Unusable(String),
    #[error("{model} is on the {api} wire, which Hermes treats differently on loopback")]
    OtherWire { model: String, api: Api },
    #[error("Hermes has no setting that moves its address and keeps its key and wire")]
    FixedAddress,
    #[error("Hermes finds its key by its host; give its entry a key_env")]
    KeyByHost,
    #[error("its key in auth.json has an address of its own; put the key in .env")]
    KeyInPool,
    #[error("the job {0} pins another address, and Hermes would then block it")]
    WouldBlock(String),
    #[error("they pin an address of their own")]
    OwnAddress,
}

impl Serialize for WhyDirect {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl Choice {
    /// Paused jobs count too, since they must still work when they are resumed.
    pub fn among(settings: &Settings, jobs: &[CronJob]) -> Self {
        let profile = &settings.profile;
        let mut by_provider = BTreeMap::<String, Vec<CronJob>>::new();
        for job in jobs.iter().filter(|job| !job.is_script()) {
            let name = routes::provider_name(profile, &routes::of_job(profile, job));
            by_provider
                .entry(name.unwrap_or_else(|| "auto".to_owned()))
                .or_default()
                .push(job.clone());
        }
        let mut choice = Self::default();
        for (name, jobs) in by_provider {
            choice.add(profile, &name, jobs);
        }
        choice
    }

    fn add(&mut self, profile: &Profile, name: &str, jobs: Vec<CronJob>) {
        let provider = match guardable(profile, name, &jobs) {
            Ok(provider) => provider,
            Err(why) => return self.leave(name, &jobs, why),
        };
        let (jobs, elsewhere): (Vec<_>, Vec<_>) = jobs
            .into_iter()
            .partition(|job| is_at(profile, job, &provider));
        if !elsewhere.is_empty() {
            self.leave(name, &elsewhere, WhyDirect::OwnAddress);
        }
        if !jobs.is_empty() {
            self.candidates.push(Candidate { provider, jobs });
        }
    }

    fn leave(&mut self, name: &str, jobs: &[CronJob], why: WhyDirect) {
        let jobs = jobs.iter().map(|job| job.name.clone()).collect();
        self.left_direct.push(LeftDirect {
            provider: name.to_owned(),
            jobs,
            why,
        });
    }
}

fn guardable(profile: &Profile, name: &str, jobs: &[CronJob]) -> Result<Provider, WhyDirect> {
    let first = routes::of_job(profile, &jobs[0]);
    let named = first
        .provider
        .filter(|written| names::canonical(profile, written) == name);
    let route = ProviderRoute {
        provider: named.or_else(|| Some(name.to_owned())),
        model: first.model,
        base_url: None,
    };
    let provider = match resolution::resolve(profile, &route) {
        Ok(Some(provider)) => provider,
        Ok(None) => {
            return Err(WhyDirect::Unusable(
                "Hermes has no such provider".to_owned(),
            ));
        }
        Err(failure) => return Err(WhyDirect::Unusable(failure.to_string())),
    };
    require_chat_wire(profile, &provider, jobs)?;
    let has_place = addresses::variable_of(profile, &provider).is_some()
        || (provider.known.is_none() && !addresses::places_of(profile, &provider).is_empty());
    if !has_place || (provider.known.is_some() && BOUND_TO_THEIR_HOST.contains(&name)) {
        return Err(WhyDirect::FixedAddress);
    }
    if keys::depends_on_host(profile, &provider) {
        return Err(WhyDirect::KeyByHost);
    }
    if provider.known.is_some() && matches!(provider.key, KeySource::Found { .. }) {
        return Err(WhyDirect::KeyInPool);
    }
    let has_entry = provider.known.is_none() && name != names::CUSTOM;
    match jobs
        .iter()
        .find(|job| has_entry && !is_at(profile, job, &provider))
    {
        Some(job) => Err(WhyDirect::WouldBlock(job.name.clone())),
        None => Ok(provider),
    }
}

/// One address serves all of a provider's models, also those of the chat and of the fallbacks.
fn require_chat_wire(
    profile: &Profile,
    provider: &Provider,
    jobs: &[CronJob],
) -> Result<(), WhyDirect> {
    let of_jobs = jobs.iter().map(|job| routes::of_job(profile, job));
    let of_fallbacks = profile
        .fallbacks
        .iter()
        .map(|entry| entry.route.clone())
        .filter(|route| route.base_url.is_none());
    for route in of_jobs
        .chain(of_fallbacks)
        .chain([ProviderRoute::default()])
    {
        if let Ok(Some(user)) = resolution::resolve(profile, &route)
            && user.name == provider.name
            && let Some(api) = user.api().filter(|api| *api != Api::Chat)
        {
            return Err(WhyDirect::OtherWire {
                model: user.settings.model.unwrap_or_default(),
                api,
            });
        }
    }
    Ok(())
}

fn is_at(profile: &Profile, job: &CronJob, provider: &Provider) -> bool {
    let own = provider.settings.base_url.as_deref().unwrap_or_default();
    routes::of_job(profile, job)
        .base_url
        .is_none_or(|pinned| address::is_same_base(&pinned, own))
}
