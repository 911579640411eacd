//! Probes and jobs say in the same keys how they are watched.

use std::collections::BTreeMap;
use std::num::NonZeroU16;
use std::path::Component;
use std::time::Duration;

use model::policy::guard::probe_name;
use model::policy::incidents::{Listed, Listings};
use model::policy::roster::Listing;
use model::watch::Watch;

use super::configuration::Config;

pub struct Watching<'a> {
    pub is_enabled: bool,
    pub every: Option<Duration>,
    pub after: Option<NonZeroU16>,
    pub tags: &'a [String],
    pub ping_url: Option<&'a str>,
}

impl Config {
    /// Gives the path by which the results of this file are known, or `None` if there is no file. Links are not
    /// followed, since a deploy may point the same path at a new file.
    pub fn identity(&self) -> Option<String> {
        if !self.exists {
            return None;
        }
        let mut path = self.path.clone();
        let goes_up = path.components().any(|part| part == Component::ParentDir);
        if goes_up && let Ok(folder) = self.folder().canonicalize() {
            path = folder.join(path.file_name()?);
        }
        Some(path.to_string_lossy().into_owned())
    }

    /// Gives `None` if no table has this name.
    pub fn watching(&self, name: &str) -> Option<Watching<'_>> {
        if let Some(probe) = self.configured(name) {
            let shared = &probe.shared;
            return Some(Watching {
                is_enabled: probe.is_enabled(),
                every: shared.every.map(|every| every.0),
                after: shared.after,
                tags: &shared.tags,
                ping_url: shared.ping_url.as_deref(),
            });
        }
        let job = self.jobs.get(name)?;
        Some(Watching {
            is_enabled: job.enabled != Some(false),
            // A job that has been replaced is meant to stop running.
            every: job
                .every
                .filter(|_| job.superseded_by.is_none())
                .map(|every| every.0),
            after: job.after,
            tags: &job.tags,
            ping_url: job.ping_url.as_deref(),
        })
    }

    pub fn listing(&self, name: &str) -> Listing {
        match self.watching(name) {
            Some(table) if table.is_enabled => Listing::Enabled { every: table.every },
            Some(_) => Listing::Disabled,
            None if self.guarded_names().any(|guarded| guarded == name) => {
                Listing::Enabled { every: None }
            }
            None => self.listing_of_no_table(),
        }
    }

    pub fn listings(&self) -> Listings {
        let mut by_name = BTreeMap::new();
        for name in self.defined_names().cloned().chain(self.guarded_names()) {
            let tags = self
                .watching(&name)
                .map_or(Vec::new(), |table| table.tags.to_vec());
            let listing = self.listing(&name);
            by_name.insert(name, Listed { listing, tags });
        }
        Listings {
            by_name,
            of_any_other: self.listing_of_no_table(),
        }
    }

    /// Gives the names under which the guard would record the calls to each provider.
    pub fn guarded_names(&self) -> impl Iterator<Item = String> {
        self.providers.keys().map(|provider| probe_name(provider))
    }

    fn listing_of_no_table(&self) -> Listing {
        // A mistake may be hiding a table.
        if self.mistakes.is_empty() {
            Listing::Absent
        } else {
            Listing::Unknown
        }
    }

    /// Gives all of a name's watch that the configuration decides.
    pub fn watch(&self, name: &str) -> Watch {
        let mut watch = Watch {
            config: self.identity(),
            ..Watch::default()
        };
        if let Some(table) = self.watching(name) {
            watch.configured = true;
            watch.muted = !table.is_enabled;
            watch.after = table.after;
            watch.tags = table.tags.to_vec();
        }
        watch
    }
}
