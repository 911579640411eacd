//! Probes are chosen by name, by tag, or by whose turn has come.

use std::collections::HashSet;
use std::time::Duration;

use model::policy::schedule::{self, USUAL_INTERVAL};
use model::text::suggest::did_you_mean;
use model::time;
use store::{Scope, Store};
use warden::clock;

use crate::config::{Config, NoSuchProbe, Probe};
use crate::plan::Plan;

pub struct Selection {
    pub names: Vec<String>,
    pub tags: Vec<String>,
    pub all: bool,
    pub turn: Option<Turn>,
}

/// A scheduler's line runs only the probes that are left to it, and whose own `every` has come round.
pub struct Turn {
    pub interval: Duration,
    /// These are the intervals of all the scheduler's lines.
    pub among: Vec<Duration>,
}

#[derive(Debug, thiserror::Error)]
pub enum SelectionError {
    #[error(transparent)]
    NoSuchProbe(#[from] NoSuchProbe),
    #[error("no probe can be read {searched}")]
    Unreadable { searched: String },
    #[error("no probe has the tag `{tag}` {searched}{hint}")]
    NoSuchTag {
        tag: String,
        searched: String,
        hint: String,
    },
    #[error("no probe is configured {searched}")]
    NoneConfigured { searched: String },
    #[error(
        "say what to run: a NAME such as large-context, --all, --tag TAG, --url URL, or -- COMMAND"
    )]
    NothingChosen,
}

impl Selection {
    /// The list is empty only if all that were chosen are disabled, or left to other lines of the scheduler.
    pub fn probes(&self, config: &Config) -> Result<Vec<Probe>, SelectionError> {
        let mut probes = self.chosen(config)?;
        let is_asked_for = |probe: &Probe| self.turn.is_none() && self.names.contains(&probe.name);
        probes.retain(|probe| probe.is_enabled() || is_asked_for(probe));
        if let Some(turn) = &self.turn {
            probes.retain(|probe| turn.is_line_of(probe));
        }
        Ok(probes)
    }

    fn wants_all(&self) -> bool {
        self.all || (self.turn.is_some() && self.names.is_empty() && self.tags.is_empty())
    }

    fn chosen(&self, config: &Config) -> Result<Vec<Probe>, SelectionError> {
        let needs_the_list = self.wants_all() || !self.tags.is_empty();
        if needs_the_list && config.is_unreadable {
            return Err(SelectionError::Unreadable {
                searched: config.searched(),
            });
        }
        for tag in &self.tags {
            require_tag(config, tag)?;
        }

        let mut probes = Vec::new();
        for name in &self.names {
            probes.push(config.probe(name)?);
        }
        for probe in &config.probes {
            if self.wants_all() || self.tags.iter().any(|tag| probe.may_have_tag(tag)) {
                probes.push(probe.clone());
            }
        }
        let mut seen = HashSet::new();
        probes.retain(|probe| seen.insert(probe.name.clone()));

        if !probes.is_empty() {
            Ok(probes)
        } else if self.wants_all() {
            Err(SelectionError::NoneConfigured {
                searched: config.searched(),
            })
        } else {
            Err(SelectionError::NothingChosen)
        }
    }
}

fn require_tag(config: &Config, tag: &str) -> Result<(), SelectionError> {
    if config.probes.iter().any(|probe| probe.may_have_tag(tag)) {
        return Ok(());
    }
    let known = config
        .probes
        .iter()
        .flat_map(|probe| &probe.shared.tags)
        .map(String::as_str);
    Err(SelectionError::NoSuchTag {
        tag: tag.to_owned(),
        searched: config.searched(),
        hint: did_you_mean(tag, known),
    })
}

impl Turn {
    fn is_line_of(&self, probe: &Probe) -> bool {
        let every = probe.shared.every.map_or(USUAL_INTERVAL, |every| every.0);
        let lines = [&self.among[..], &[self.interval]].concat();
        schedule::line_for(every, &lines) == Some(self.interval)
    }

    pub(super) fn is_due(&self, plan: &Plan, config: &Config, store: &Store) -> bool {
        let every = config.listing(&plan.name).every().unwrap_or(USUAL_INTERVAL);
        every <= self.interval
            || schedule::is_due(every, self.interval, since_last_start(store, plan))
    }
}

/// A run that is dated in the future says nothing, so the probe is then due.
fn since_last_start(store: &Store, plan: &Plan) -> Option<Duration> {
    let now = clock::now();
    let scope = Scope::of(&plan.name, plan.watch.as_ref()?);
    let latest = store
        .consult(|database| database.latest_in(scope, now))
        .flatten()?;
    let started = latest.started_at.0;
    (started <= now).then(|| time::between(started, now))
}
