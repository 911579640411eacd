//! The overview is the present state of every probe, job, breaker and budget, for `status` and the report.

mod probes;

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::time::Duration;

use model::kind::Kind;
use model::policy::breaker::{Admission, BreakerKey, Effect, State};
use model::policy::incidents::Silence;
use model::policy::summary::{GuardUse, JobUse, Tally};
use model::reason::Reason;
use model::record::Record;
use model::time::{self, DAY, Time};
use model::watch::Source;
use serde::Serialize;
use store::{Database, Filter, Store};
use warden::clock;

use self::probes::ProbeReader;
use crate::breakers::{self, Circuit, Circuits, Owner};
use crate::config::Config;
use crate::notify::ChannelTrouble;

pub use self::probes::{ProbeState, running};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Store(#[from] store::Error),
    #[error(transparent)]
    Breakers(#[from] breakers::Error),
    #[error("nothing named `{name}` is recorded, or configured {searched}")]
    UnknownName { name: String, searched: String },
}

#[derive(Default)]
pub struct Overview {
    pub probes: Vec<ProbeState>,
    pub spending: Vec<Spending>,
    pub breakers: Vec<BreakerState>,
    /// This is what the guard has seen in the last 24 hours.
    pub guard: Vec<GuardUse>,
    /// This is what Hermes's jobs have cost in the same time.
    pub hermes_jobs: Vec<JobUse>,
    /// One with no name is of everything.
    pub silences: Vec<(Option<String>, Silence)>,
    /// These share the state folder, and their results are left out.
    pub other_configurations: Vec<String>,
    pub channel_troubles: Vec<ChannelTrouble>,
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
    /// There is one if this name has a breaker at each of several addresses.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub origin: Option<String>,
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

impl BreakerState {
    /// Tells it from every other.
    pub fn label(&self) -> String {
        match &self.origin {
            Some(origin) => format!("{} at {origin}", self.name),
            None => self.name.clone(),
        }
    }
}

/// A Hermes job's table may go by its id, and its runs are then listed under its name.
fn drop_tables_keyed_by_id(probes: &mut Vec<ProbeState>) {
    let aims = probes
        .iter()
        .filter_map(|probe| probe.latest.as_ref()?.watch.as_ref()?.aim.as_ref());
    let job_ids: BTreeSet<_> = aims
        .filter(|aim| aim.source == Source::Hermes)
        .map(|aim| aim.address.clone())
        .collect();
    probes.retain(|probe| probe.latest.is_some() || !job_ids.contains(&probe.name));
}

impl Overview {
    /// Reads the probes and jobs in `only`, or all of them if it is empty.
    pub fn read(config: &Config, store: &Store, only: &[String]) -> Result<Self, Error> {
        let database = store.read()?;
        let reader = ProbeReader::new(config, store, &database)?;
        let mut probes = Vec::new();
        for name in reader.known_names()? {
            if only.is_empty() || only.contains(&name) {
                probes.extend(reader.states_of(&name)?);
            }
        }
        if let Some(name) = only
            .iter()
            .find(|name| !probes.iter().any(|probe| probe.name == **name))
        {
            return Err(Error::UnknownName {
                name: name.clone(),
                searched: config.searched(),
            });
        }
        drop_tables_keyed_by_id(&mut probes);
        for probe in &mut probes {
            // Whatever is asked for by name counts.
            probe.counts |= !only.is_empty();
        }
        let (guard, hermes_jobs) = tally_of_last_day(&database, &probes)?.into_uses();
        Ok(Self {
            spending: spending(config, store, &database, &probes)?,
            guard,
            hermes_jobs,
            breakers: breaker_states(config, store)?,
            silences: reader.silences_that_are_on(),
            other_configurations: reader.other_configurations(),
            channel_troubles: Vec::new(),
            probes,
        })
    }
}

fn tally_of_last_day(database: &Database, probes: &[ProbeState]) -> Result<Tally, store::Error> {
    let records = probes.iter().filter_map(|probe| probe.latest.as_ref());
    let with_cost = records.filter(|record| [Kind::GUARD, Kind::HERMES_JOB].contains(&record.kind));
    let names: BTreeSet<_> = with_cost.map(|record| &record.probe).collect();
    let mut tally = Tally::default();
    for name in names {
        let filter = Filter {
            probe: Some(name),
            since: Some(clock::now() - time::millis(DAY)),
            ..Filter::default()
        };
        database.each_brief(&filter, |run| tally.add(&run))?;
    }
    Ok(tally)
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
    let circuits = Circuits::configured(config)?.all(&database)?;
    for circuit in &circuits {
        let mut state = breaker_state(circuit, &database, &running)?;
        if circuits
            .iter()
            .any(|other| other.key != circuit.key && other.key.name == circuit.key.name)
        {
            state.origin = circuit.address(&database)?;
        }
        states.push(state);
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
        origin: None,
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
