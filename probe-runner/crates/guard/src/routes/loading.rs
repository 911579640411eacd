//! The routes come from the configuration and from the Hermes home.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::net::SocketAddr;
use std::time::Duration;

use engine::config::Config;
use engine::context::{Context, GeneralMistake};
use engine::notify::Notifier;
use model::finding::Failure;
use model::name::check_name;
use model::policy::guard::probe_name;
use model::redact::Redactor;
use model::text::errors::with_causes;
use model::text::suggest::did_you_mean;
use probes::resolve::Overrides;

use super::hermes_use::HermesUse;
use super::route::{Fallback, Route, RouteMaker};
use super::shortcoming::{Part, Shortcoming};
use crate::wire::LIVE;

#[derive(Debug, thiserror::Error)]
pub enum LoadError {
    #[error(transparent)]
    General(#[from] GeneralMistake),
    #[error("{0}")]
    InGuardTable(String),
    #[error(
        "there is no provider to guard {searched}, or in a Hermes home; add a [providers.NAME] table"
    )]
    NoProvider { searched: String },
    #[error("there is no provider to guard, since the Hermes home cannot be read: {0}")]
    UnreadableHome(String),
    #[error(transparent)]
    Provider(Failure),
}

#[derive(Clone, Copy)]
pub enum Served<'a> {
    Everything,
    /// This provider must work, and may also be one that is merely known by name.
    Only(&'a str),
}

pub struct Routes {
    by_name: BTreeMap<String, Result<Route, Failure>>,
    pub redactor: Redactor,
    /// This is the identity of the configuration.
    pub config: Option<String>,
    pub notifier: Notifier,
    /// This stands for what was read of the Hermes home.
    pub hermes_digest: String,
    /// These are redacted.
    pub shortcomings: Vec<Shortcoming>,
}

impl Routes {
    /// This reads files, and may wait for a key that comes from a pipe.
    pub fn load(
        context: &Context,
        config: &Config,
        served: Served,
        own_address: SocketAddr,
    ) -> Result<Self, LoadError> {
        let mut planner = context.planner(config, Overrides::default())?;
        if let Some(mistake) = &config.guard.mistake {
            return Err(LoadError::InGuardTable(mistake.clone()));
        }
        let mut shortcomings = Vec::new();
        let hermes = match served {
            Served::Everything => HermesUse::read(&context.hermes).unwrap_or_else(|error| {
                shortcomings.push(Shortcoming::new(Part::HermesHome, with_causes(&error)));
                HermesUse::default()
            }),
            Served::Only(_) => HermesUse::default(),
        };
        let names = match served {
            Served::Everything => all_names(config, &hermes),
            Served::Only(name) => BTreeSet::from([name.to_owned()]),
        };
        let mut maker = RouteMaker {
            resolver: &mut planner.resolver,
            config,
            hermes: &hermes,
            own_address,
            shortcomings: &mut shortcomings,
        };
        let mut by_name = BTreeMap::new();
        for name in names {
            let route = check_provider_name(&name).and_then(|()| maker.route(&name));
            if let Err(failure) = &route {
                maker
                    .shortcomings
                    .push(Shortcoming::new(Part::Provider(name.clone()), failure));
            }
            by_name.insert(name, route);
        }
        let notifier = Notifier::prepare(&mut planner, &[]);
        for channel in &notifier.channels {
            if let Err(failure) = &channel.transport {
                shortcomings.push(Shortcoming::new(
                    Part::Channel(channel.label.clone()),
                    failure,
                ));
            }
        }
        let redactor = planner.resolver.redactor;
        for shortcoming in &mut shortcomings {
            shortcoming.cause = redactor.text(&shortcoming.cause);
        }
        let routes = Self {
            by_name,
            redactor,
            config: config.identity(),
            notifier,
            hermes_digest: hermes.digest,
            shortcomings,
        };
        routes.require_usable(config, served)?;
        Ok(routes)
    }

    /// Gives a shortcoming in something that worked under the `earlier` routes.
    pub fn regression_from(&self, earlier: &Self) -> Option<&Shortcoming> {
        self.shortcomings.iter().find(|shortcoming| {
            let was_served = shortcoming
                .provider()
                .is_none_or(|name| matches!(earlier.find(name), Some(Ok(_))));
            let was_known = earlier
                .shortcomings
                .iter()
                .any(|known| known.part == shortcoming.part);
            was_served && !was_known
        })
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.by_name.keys().map(String::as_str)
    }

    /// A provider's mistake is the result of each call to it, and stops no other.
    pub fn find(&self, name: &str) -> Option<&Result<Route, Failure>> {
        self.by_name.get(name)
    }

    /// Gives the cooldown of each provider's breakers.
    pub fn cooldowns(&self) -> HashMap<String, Duration> {
        let own = self.usable().map(|route| &route.upstream);
        let of_fallbacks = self.fallbacks().map(|fallback| &fallback.upstream);
        own.chain(of_fallbacks)
            .map(|upstream| (upstream.name.clone(), upstream.cooldown))
            .collect()
    }

    /// Names the fallbacks that have a ceiling.
    pub fn capped_fallbacks(&self) -> Vec<String> {
        let capped = self
            .fallbacks()
            .filter(|fallback| fallback.tokens_per_day.is_some());
        capped
            .map(|fallback| fallback.upstream.name.clone())
            .collect()
    }

    fn usable(&self) -> impl Iterator<Item = &Route> {
        self.by_name.values().flatten()
    }

    fn fallbacks(&self) -> impl Iterator<Item = &Fallback> {
        self.usable().flat_map(|route| &route.fallbacks)
    }

    pub fn describe_missing(&self, name: &str) -> String {
        let hint = did_you_mean(name, self.names());
        self.redactor
            .line(&format!("no provider is named `{name}`{hint}"))
    }

    fn require_usable(&self, config: &Config, served: Served) -> Result<(), LoadError> {
        if self.by_name.is_empty() {
            let of_home = self
                .shortcomings
                .iter()
                .find(|shortcoming| shortcoming.part == Part::HermesHome);
            return Err(match of_home {
                Some(shortcoming) => LoadError::UnreadableHome(shortcoming.cause.clone()),
                None => LoadError::NoProvider {
                    searched: config.searched(),
                },
            });
        }
        let Served::Only(name) = served else {
            return Ok(());
        };
        let failure = match &self.by_name[name] {
            Ok(route) => route.key_failure(),
            Err(failure) => Some(failure),
        };
        match failure {
            Some(failure) => Err(LoadError::Provider(Failure::config(
                self.redactor.text(&failure.summary),
            ))),
            None => Ok(()),
        }
    }
}

fn check_provider_name(provider: &str) -> Result<(), Failure> {
    if provider == LIVE {
        return Err(Failure::config(
            "its name starts the path of a live stream; give it another",
        ));
    }
    check_name(&probe_name(provider)).map_err(|error| Failure::config(error.to_string()))
}

fn all_names(config: &Config, hermes: &HermesUse) -> BTreeSet<String> {
    config
        .providers
        .keys()
        .chain(&hermes.providers)
        .cloned()
        .collect()
}
