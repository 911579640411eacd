//! Each name gets a row, or one for each address or model at which it is still checked.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::Path;
use std::time::Duration;

use model::kind::Kind;
use model::policy::guard::GuardCall;
use model::policy::incidents::{Silence, Silences};
use model::policy::roster::{Entry, Listing, Presence, Roster};
use model::reason::Status;
use model::record::Record;
use model::sleep_log::SleepLog;
use model::time::{Millis, Time};
use store::{Database, Scope, Store};
use warden::clock;

use crate::config::{Config, OneOffs};

const RECENT_RESULTS: usize = 20;

#[derive(Default)]
pub struct ProbeState {
    pub name: String,
    /// This tells it from the other rows of its name, if there are any.
    pub variant: Option<String>,
    pub latest: Option<Record>,
    pub overdue: bool,
    /// It is disabled, has left the configuration, or has long stopped running.
    pub is_unchecked: bool,
    /// One-offs and what is no longer checked are listed, but do not count, and must alarm nobody.
    pub counts: bool,
    pub running_since: Option<Time>,
    pub silenced_until: Option<Time>,
    /// The oldest comes first.
    pub recent: Vec<Status>,
}

impl ProbeState {
    /// An old result says nothing about now.
    pub fn status(&self) -> Option<Status> {
        if self.overdue {
            return Some(Status::Unknown);
        }
        self.latest.as_ref().map(|record| record.status)
    }

    pub fn label(&self) -> String {
        match &self.variant {
            Some(variant) => format!("{} ({variant})", self.name),
            None => self.name.clone(),
        }
    }
}

type WatchesByName = BTreeMap<String, Vec<Entry>>;

pub(super) struct ProbeReader<'a> {
    config: &'a Config,
    identity: Option<String>,
    one_offs: OneOffs,
    database: &'a Database,
    /// These are under their configurations.
    watches: BTreeMap<Option<String>, WatchesByName>,
    running: HashMap<String, Record>,
    silences: Silences,
    sleep_log: SleepLog,
    now: Millis,
}

impl<'a> ProbeReader<'a> {
    pub fn new(
        config: &'a Config,
        store: &Store,
        database: &'a Database,
    ) -> Result<Self, store::Error> {
        let identity = config.identity();
        let mut watches = BTreeMap::from([(None, database.watches(None)?)]);
        for path in database.configurations()? {
            let by_name = database.watches(Some(&path))?;
            watches.insert(Some(path), by_name);
        }
        let mut running = running(store);
        running.retain(|_, run| {
            let owner = run.watch.as_ref().and_then(|watch| watch.config.as_ref());
            owner.is_none() || identity.is_none() || owner == identity.as_ref()
        });
        Ok(Self {
            silences: database.silences(identity.as_deref())?,
            one_offs: config.one_offs(),
            sleep_log: store.sleep_log(),
            now: clock::now(),
            config,
            identity,
            database,
            watches,
            running,
        })
    }

    pub fn known_names(&self) -> Result<BTreeSet<String>, store::Error> {
        let mut names = BTreeSet::from_iter(self.database.probes()?);
        names.extend(self.config.defined_names().cloned());
        names.extend(self.running.keys().cloned());
        Ok(names)
    }

    pub fn other_configurations(&self) -> Vec<String> {
        let others = self
            .watches
            .keys()
            .filter(|owner| !self.is_shown(owner.as_ref()));
        others
            .flatten()
            .filter(|path| Path::new(path).exists())
            .cloned()
            .collect()
    }

    pub fn silences_that_are_on(&self) -> Vec<(Option<String>, Silence)> {
        let of_everything = self
            .silences
            .of_everything
            .iter()
            .map(|silence| (None, silence.clone()));
        let by_name = self
            .silences
            .by_name
            .iter()
            .map(|(name, silence)| (Some(name.clone()), silence.clone()));
        of_everything
            .chain(by_name)
            .filter(|(_, silence)| silence.is_on(self.now))
            .collect()
    }

    /// Gives no row for a name that only another configuration has run.
    pub fn states_of(&self, name: &str) -> Result<Vec<ProbeState>, store::Error> {
        let mut states = Vec::new();
        let has_own_watch = self
            .watches
            .get(&self.identity)
            .is_some_and(|own| own.contains_key(name));
        let mut is_watched = false;
        for (owner, by_name) in &self.watches {
            let Some(entries) = by_name.get(name) else {
                continue;
            };
            is_watched = true;
            let is_from_before_the_file =
                owner.is_none() && self.identity.is_some() && has_own_watch;
            if self.is_shown(owner.as_ref()) && !is_from_before_the_file {
                states.extend(self.states_of_watches(owner.as_deref(), name, entries)?);
            }
        }
        if states.is_empty()
            && (!is_watched || self.config.defines(name) || self.running.contains_key(name))
        {
            states.push(self.state_with_no_watch(name, is_watched)?);
        }
        Ok(one_row_unless_they_differ(states))
    }

    /// With no file of our own, there is nothing to tell ours from the others by.
    fn is_shown(&self, owner: Option<&String>) -> bool {
        owner.is_none() || self.identity.is_none() || owner == self.identity.as_ref()
    }

    fn states_of_watches(
        &self,
        config: Option<&str>,
        name: &str,
        entries: &[Entry],
    ) -> Result<Vec<ProbeState>, store::Error> {
        let is_foreign = config.is_some() && config != self.identity.as_deref();
        let listing = if is_foreign {
            Listing::Unknown
        } else {
            self.config.listing(name)
        };
        let roster = Roster::new(entries, listing);
        let presence_of = |entry: &Entry| roster.presence(entry, &self.sleep_log, self.now);
        let mut shown: Vec<_> = entries
            .iter()
            .filter(|entry| presence_of(entry).counts())
            .collect();
        if shown.is_empty() {
            shown.extend(entries.iter().max_by_key(|entry| entry.position));
        }
        let mut states = Vec::new();
        for entry in shown {
            let scope = Scope {
                config,
                name,
                aim: entry.aim.as_deref(),
            };
            let latest = self.database.latest_in(scope, self.now)?;
            let mut presence = presence_of(entry);
            // A job that is blocked again and again runs on time, but its last result grows old.
            if let Some(latest) = &latest
                && presence.counts()
            {
                let as_last_judged = Entry {
                    last_run: latest.ended_at(),
                    ..entry.clone()
                };
                let is_late = presence_of(&as_last_judged) == Presence::Overdue;
                presence = if is_late {
                    Presence::Overdue
                } else {
                    Presence::Checked
                };
            }
            states.push(self.state(scope, latest, presence)?);
        }
        Ok(states)
    }

    /// This is for one-offs, imports, records of an earlier format, and what has never run.
    fn state_with_no_watch(
        &self,
        name: &str,
        is_watched_elsewhere: bool,
    ) -> Result<ProbeState, store::Error> {
        let mut scope = Scope {
            config: self.identity.as_deref(),
            name,
            aim: None,
        };
        let latest = if is_watched_elsewhere {
            self.database.latest_in(scope, self.now)?
        } else {
            self.database.latest(name, self.now)?
        };
        let quiet = match &latest {
            Some(record) => self.sleep_log.awake_between(record.ended_at(), self.now),
            None if self.running.contains_key(name) => Duration::ZERO,
            None => Duration::MAX,
        };
        let watch = latest.as_ref().and_then(|record| record.watch.clone());
        scope.aim = watch.as_ref().and_then(|watch| watch.aim_id());
        let is_aside =
            self.one_offs.contains(name) || latest.as_ref().is_some_and(is_call_without_verdict);
        let presence = if is_aside {
            Presence::Experiment
        } else {
            self.config.listing(name).presence_after(quiet)
        };
        self.state(scope, latest, presence)
    }

    fn state(
        &self,
        scope: Scope,
        latest: Option<Record>,
        presence: Presence,
    ) -> Result<ProbeState, store::Error> {
        let mut recent = self.database.recent_statuses(scope, RECENT_RESULTS)?;
        recent.reverse();
        let silence = self
            .silences
            .over(scope.name)
            .filter(|silence| silence.is_on(self.now));
        Ok(ProbeState {
            name: scope.name.to_owned(),
            variant: None,
            overdue: presence == Presence::Overdue,
            is_unchecked: presence == Presence::Unchecked,
            counts: presence.counts(),
            running_since: self.running.get(scope.name).map(|record| record.started_at),
            silenced_until: silence.map(|silence| Time(silence.until)),
            latest,
            recent,
        })
    }
}

/// A guarded provider's models have a table of their own, so its one row is that of the model that does worst.
fn one_row_unless_they_differ(mut states: Vec<ProbeState>) -> Vec<ProbeState> {
    if states.len() < 2 {
        return states;
    }
    let is_guard = |state: &ProbeState| {
        state
            .latest
            .as_ref()
            .is_some_and(|record| record.kind == Kind::GUARD)
    };
    if states.iter().all(is_guard) {
        let rank = |state: &ProbeState| {
            (
                state.counts,
                state.status(),
                state.latest.as_ref().map(Record::ended_at),
            )
        };
        return states.into_iter().max_by_key(rank).into_iter().collect();
    }
    let configurations: BTreeSet<_> = states
        .iter()
        .map(|state| state.latest.as_ref()?.watch.as_ref()?.config.clone())
        .collect();
    let has_one_configuration = configurations.len() == 1;
    for state in &mut states {
        let watch = state
            .latest
            .as_ref()
            .and_then(|record| record.watch.as_ref());
        state.variant = watch.and_then(|watch| {
            let aim = watch.aim.as_ref().map(ToString::to_string);
            if has_one_configuration {
                aim
            } else {
                watch.config.clone().or(aim)
            }
        });
    }
    states
}

/// A provider that has had only such calls, as from a caller with a wrong key, is not known to be in trouble.
fn is_call_without_verdict(record: &Record) -> bool {
    GuardCall::of(record).is_some_and(|call| call.provider_reason().is_none())
}

/// Gives the runs that a living process has not finished, by name.
pub fn running(store: &Store) -> HashMap<String, Record> {
    store
        .in_flight()
        .into_iter()
        .map(|record| (record.probe.clone(), record))
        .collect()
}
