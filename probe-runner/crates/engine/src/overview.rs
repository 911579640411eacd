//! The overview is the present state of every probe, job, breaker and budget, for `status` and the report.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::time::Duration;

use model::kind::Kind;
use model::policy::breaker::{Admission, BreakerKey, Effect, State};
use model::policy::guard::GuardCall;
use model::policy::summary::{GuardUse, Tally};
use model::reason::{Reason, Status};
use model::record::Record;
use model::sleep_log::SleepLog;
use model::time::{self, DAY, Millis, Time};
use serde::Serialize;
use store::{Database, Filter, Store};
use warden::clock;

use crate::breakers::{self, Circuit, Circuits, Owner};
use crate::config::{Config, OneOffs};

const RECENT_RESULTS: usize = 20;
/// A name that is not in the configuration stops counting after this long with no run.
const RETIRED_AFTER: Duration = DAY.saturating_mul(8);

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Store(#[from] store::Error),
    #[error(transparent)]
    Breakers(#[from] breakers::Error),
    #[error("nothing named `{name}` is recorded, or configured {searched}")]
    UnknownName { name: String, searched: String },
}

pub struct Overview {
    pub probes: Vec<ProbeState>,
    pub spending: Vec<Spending>,
    pub breakers: Vec<BreakerState>,
    /// This is what the guard has seen in the last 24 hours.
    pub guard: Vec<GuardUse>,
}

pub struct ProbeState {
    pub name: String,
    pub latest: Option<Record>,
    pub overdue: bool,
    /// One-offs and names that are no longer in use are listed, but do not count, and must alarm nobody.
    pub counts: bool,
    pub running_since: Option<Time>,
    /// The oldest comes first.
    pub recent: Vec<Status>,
}

#[derive(Serialize)]
pub struct Spending {
    pub provider: String,
    pub tokens_24h: u64,
    pub tokens_per_day: Option<u64>,
}

#[derive(Serialize)]
pub struct BreakerState {
    pub name: String,
    #[serde(rename = "kind")]
    pub owner: Owner,
    pub state: State,
    /// Only a job's breaker has one.
    pub activity: Option<Activity>,
    pub since: Option<Time>,
    pub cause: Option<String>,
    /// This many runs in the window count.
    pub runs: usize,
    pub success_rate: Option<f64>,
    pub failure_rate: Option<f64>,
    pub cooldown_left_ms: u64,
    /// These set-up errors are in the window, and count on neither side.
    pub to_fix: BTreeMap<Reason, usize>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Activity {
    Idle,
    Working,
    Blocked,
}

impl std::fmt::Display for Activity {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        self.serialize(formatter)
    }
}

impl ProbeState {
    /// An old result says nothing about now.
    pub fn status(&self) -> Option<Status> {
        if self.overdue {
            return Some(Status::Unknown);
        }
        self.latest.as_ref().map(|record| record.status)
    }
}

impl Overview {
    /// Reads the probes and jobs in `only`, or all of them if it is empty.
    pub fn read(config: &Config, store: &Store, only: &[String]) -> Result<Self, Error> {
        let database = store.read()?;
        let reader = ProbeReader {
            one_offs: config.one_offs(),
            database: &database,
            intervals: intervals(config),
            running: running(store),
            sleep_log: store.sleep_log(),
            now: clock::now(),
        };
        let mut names = reader.known_names()?;
        if let Some(name) = only.iter().find(|name| !names.contains(*name)) {
            return Err(Error::UnknownName {
                name: name.clone(),
                searched: config.searched(),
            });
        }
        let is_chosen = !only.is_empty();
        if is_chosen {
            names.retain(|name| only.contains(name));
        }
        let mut probes = Vec::new();
        for name in names {
            let mut probe = reader.state_of(name)?;
            // Whatever is asked for by name counts.
            probe.counts |= is_chosen;
            probes.push(probe);
        }
        Ok(Self {
            spending: spending(config, store, &database, &probes)?,
            guard: guard_use(&database, &probes)?,
            probes,
            breakers: breaker_states(config, store)?,
        })
    }
}

struct ProbeReader<'a> {
    one_offs: OneOffs,
    database: &'a Database,
    /// Every configured name is here, with its `every` if it has one.
    intervals: HashMap<&'a str, Option<Duration>>,
    running: HashMap<String, Record>,
    sleep_log: SleepLog,
    now: Millis,
}

impl ProbeReader<'_> {
    fn known_names(&self) -> Result<BTreeSet<String>, store::Error> {
        let mut names = BTreeSet::from_iter(self.database.probes()?);
        names.extend(self.intervals.keys().map(|name| (*name).to_owned()));
        names.extend(self.running.keys().cloned());
        Ok(names)
    }

    fn state_of(&self, name: String) -> Result<ProbeState, store::Error> {
        let latest = self.database.latest(&name, self.now)?;
        let quiet = match &latest {
            Some(record) => self.sleep_log.awake_between(record.ended_at(), self.now),
            None => Duration::MAX,
        };
        let configured = self.intervals.get(name.as_str());
        let is_in_use = quiet < RETIRED_AFTER
            && !self.one_offs.contains(&name)
            && !latest.as_ref().is_some_and(is_call_without_verdict);
        Ok(ProbeState {
            overdue: matches!(configured, Some(Some(every)) if quiet > *every * 2),
            counts: configured.is_some() || is_in_use,
            running_since: self.running.get(&name).map(|record| record.started_at),
            recent: self.recent_statuses(&name)?,
            latest,
            name,
        })
    }

    fn recent_statuses(&self, name: &str) -> Result<Vec<Status>, store::Error> {
        let filter = Filter {
            probe: Some(name),
            limit: RECENT_RESULTS,
            ..Filter::default()
        };
        let mut statuses = Vec::new();
        self.database
            .each_brief(&filter, |run| statuses.push(run.reason.status()))?;
        statuses.reverse();
        Ok(statuses)
    }
}

/// A provider that has had only such calls, as from a caller with a wrong key, is not known to be in trouble.
fn is_call_without_verdict(record: &Record) -> bool {
    GuardCall::of(record).is_some_and(|call| call.provider_reason().is_none())
}

fn guard_use(database: &Database, probes: &[ProbeState]) -> Result<Vec<GuardUse>, store::Error> {
    let records = probes.iter().filter_map(|probe| probe.latest.as_ref());
    let mut tally = Tally::default();
    for record in records.filter(|record| record.kind == Kind::GUARD) {
        let filter = Filter {
            probe: Some(&record.probe),
            since: Some(clock::now() - time::millis(DAY)),
            ..Filter::default()
        };
        database.each_brief(&filter, |call| tally.add(&call))?;
    }
    Ok(tally.into_guard_use())
}

fn intervals(config: &Config) -> HashMap<&str, Option<Duration>> {
    let of_probes = config
        .probes
        .iter()
        .map(|probe| (&probe.name, probe.shared.every));
    let of_jobs = config.jobs.iter().map(|(name, job)| (name, job.every));
    of_probes
        .chain(of_jobs)
        .map(|(name, every)| (name.as_str(), every.map(|every| every.0)))
        .collect()
}

/// Gives the runs that a living process has not finished, by name.
pub fn running(store: &Store) -> HashMap<String, Record> {
    store
        .in_flight()
        .into_iter()
        .map(|record| (record.probe.clone(), record))
        .collect()
}

fn spending(
    config: &Config,
    store: &Store,
    database: &Database,
    probes: &[ProbeState],
) -> Result<Vec<Spending>, store::Error> {
    let breakers = database.provider_breakers()?;
    let providers: BTreeSet<_> = breakers
        .iter()
        .filter_map(|key| BreakerKey::provider_in(&key.name))
        .collect();
    let mut spending = Vec::new();
    for provider in providers {
        let tokens_24h = store.tokens_spent(provider);
        if tokens_24h == 0 {
            continue;
        }
        let configured = config
            .providers
            .get(provider)
            .and_then(|settings| settings.tokens_per_day);
        let tokens_per_day = configured
            .map(|count| count.0)
            .or_else(|| last_applied_ceiling(provider, probes));
        spending.push(Spending {
            provider: provider.to_owned(),
            tokens_24h,
            tokens_per_day,
        });
    }
    Ok(spending)
}

fn last_applied_ceiling(provider: &str, probes: &[ProbeState]) -> Option<u64> {
    let records = probes.iter().filter_map(|probe| probe.latest.as_ref());
    records
        .flat_map(|record| &record.attempts)
        .filter(|attempt| attempt.provider.as_deref() == Some(provider))
        .find_map(|attempt| attempt.tokens_per_day)
}

pub fn breaker_states(
    config: &Config,
    store: &Store,
) -> Result<Vec<BreakerState>, breakers::Error> {
    let database = store.read()?;
    let running = running(store);
    let mut states = Vec::new();
    for circuit in Circuits::configured(config)?.all(&database)? {
        states.push(breaker_state(&circuit, &database, &running)?);
    }
    Ok(states)
}

fn breaker_state(
    circuit: &Circuit,
    database: &Database,
    running: &HashMap<String, Record>,
) -> Result<BreakerState, store::Error> {
    let breaker = circuit.refresh(database)?;
    let mut successes = 0;
    let mut failures = 0;
    let mut to_fix = BTreeMap::new();
    for sample in circuit.window(database, &breaker)? {
        match sample.effect {
            Effect::Success => successes += 1,
            Effect::Failure | Effect::Pause(_) => failures += 1,
            Effect::Neutral if sample.reason.turned_away() => {}
            Effect::Neutral => *to_fix.entry(sample.reason).or_default() += 1,
        }
    }
    let runs = successes + failures;
    let rate = |count: usize| (runs > 0).then(|| count as f64 / runs as f64);
    let standing = circuit.standing(&breaker);
    let cooldown_left = match standing.admission {
        Admission::Wait(left) => left,
        Admission::Closed | Admission::Trial => Duration::ZERO,
    };
    let state = standing.admission.state();
    Ok(BreakerState {
        activity: activity(circuit, state, running),
        name: standing.name,
        owner: standing.owner,
        state,
        since: breaker.since.map(Time),
        cause: standing.cause,
        runs,
        success_rate: rate(successes),
        failure_rate: rate(failures),
        cooldown_left_ms: cooldown_left.as_millis() as u64,
        to_fix,
    })
}

fn activity(
    circuit: &Circuit,
    state: State,
    running: &HashMap<String, Record>,
) -> Option<Activity> {
    if circuit.owner != Owner::Job {
        return None;
    }
    if running.contains_key(&circuit.key.name) {
        return Some(Activity::Working);
    }
    Some(if state == State::Open {
        Activity::Blocked
    } else {
        Activity::Idle
    })
}
