//! A home's settings answer questions about its providers and its secrets.

use std::path::Path;
use std::time::Duration;

use model::finding::Failure;
use model::provider::Provider;
use warden::{clock, files};

use crate::cron::job::CronJob;
use crate::error::Error;
use crate::home::Home;
use crate::profile::Profile;
use crate::providers::{keys, names, resolution, routes};
use crate::route::ProviderRoute;
use crate::version::Version;

pub struct Settings {
    pub(crate) home: Home,
    pub(crate) profile: Profile,
}

impl Settings {
    pub fn load(home: &Home) -> Result<Self, Error> {
        Ok(Self {
            home: home.clone(),
            profile: Profile::read(home.folder()?)?,
        })
    }

    pub fn secrets(&self) -> Vec<String> {
        self.profile.secrets()
    }

    pub fn version(&self) -> &Version {
        self.profile.version()
    }

    /// Hermes fails a run that has been idle for this long. Zero means never.
    pub fn watchdog(&self) -> Duration {
        self.profile.watchdog()
    }

    pub fn route_of(&self, job: &CronJob) -> ProviderRoute {
        routes::of_job(&self.profile, job)
    }

    /// Gives `None` if Hermes has no such provider.
    pub fn resolve(&self, route: &ProviderRoute) -> Result<Option<Provider>, Failure> {
        resolution::resolve(&self.profile, route)
    }

    /// Gives the fallbacks that Hermes can use, and could reach from this job.
    pub fn fallbacks_of(&self, job: &CronJob) -> Vec<Provider> {
        if job.pin.is_set() && self.version().generation.may_deny_pinned_jobs_a_fallback() {
            return Vec::new();
        }
        self.fallbacks_beside(&self.route_of(job))
    }

    pub fn fallbacks_beside(&self, route: &ProviderRoute) -> Vec<Provider> {
        let provider = resolution::resolve_with_fallbacks(&self.profile, route)
            .ok()
            .flatten();
        let mut fallbacks = provider.map_or_default(|provider| provider.fallbacks);
        fallbacks.retain(|fallback| self.has_key(fallback));
        fallbacks
    }

    /// Says whether Hermes itself would accept this name for a provider.
    pub fn knows(&self, name: &str) -> bool {
        resolution::is_accepted(&self.profile, name)
    }

    /// Spells a provider's name as a job's pin needs it. Hermes does not know all of our aliases,
    /// and a custom provider may depend on its `custom:` prefix.
    pub fn name_for_pin(&self, name: &str) -> String {
        if names::is_custom(&self.profile, name) {
            name.to_owned()
        } else {
            names::canonical(&self.profile, name)
        }
    }

    /// Says whether these are names of one provider.
    pub fn is_same_provider(&self, one: &str, other: &str) -> bool {
        names::is_same(&self.profile, Some(one), other)
    }

    /// Gives the longest time between two of a job's slots, if it has a schedule that we can read.
    pub fn longest_gap(&self, job: &CronJob) -> Option<Duration> {
        job.schedule
            .as_ref()?
            .longest_gap(clock::now(), &self.profile.zone())
    }

    /// Says whether the job's prompt or script names this file.
    pub fn mentions(&self, job: &CronJob, file_name: &str) -> bool {
        job.prompt.contains(file_name)
            || self
                .script_of(job)
                .is_some_and(|script| script.contains(file_name))
    }

    pub(crate) fn script_of(&self, job: &CronJob) -> Option<String> {
        files::read_regular_text(
            &self.folder().join("scripts").join(job.script.as_ref()?),
            files::MIB,
        )
        .ok()
    }

    pub fn has_key(&self, provider: &Provider) -> bool {
        keys::has_key(&self.profile, provider)
    }

    /// A key that is in our environment and not in Hermes's `.env` may not reach its gateway.
    pub fn has_key_only_in_environment(&self, provider: &Provider) -> bool {
        keys::is_only_in_environment(&self.profile, provider)
    }

    pub(crate) fn folder(&self) -> &Path {
        &self.profile.folder
    }
}
