//! The present state of every probe, job, breaker and budget, for `status`, `breaker status` and the report.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::time::Duration;

use anyhow::Result;
use model::policy::breaker::{Admission, Effect};
use model::reason::{Reason, Status};
use model::record::Record;
use model::time::{self, Time};
use serde::Serialize;
use store::{Database, Filter, Store};
use warden::clock;

use crate::breakers::{self, Circuit};
use crate::config::Config;

const RECENT_RESULTS: usize = 20;
/// For a name that is not in the configuration.
const RETIRED_AFTER: Duration = time::DAY.saturating_mul(8);

pub struct Overview {
    pub probes: Vec<ProbeState>,
    pub spending: Vec<Spending>,
    pub breakers: Vec<BreakerState>,
}

pub struct ProbeState {
    pub name: String,
    pub latest: Option<Record>,
    pub overdue: bool,
    /// False for one-offs, and for names that are no longer in use. Those are listed, and must alarm nobody.
    pub counts: bool,
    pub running_since: Option<Time>,
    /// Oldest first.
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
    pub kind: &'static str,
    /// `closed`, `open`, or `half-open` once the cooldown is over.
    pub state: &'static str,
    /// For a job: `idle`, `working` or `blocked`.
    pub activity: Option<&'static str>,
    pub since: Option<Time>,
    pub cause: Option<String>,
    /// Those in the window that count.
    pub runs: usize,
    pub success_rate: Option<f64>,
    pub failure_rate: Option<f64>,
    pub cooldown_left_ms: u64,
    /// Set-up errors in the window, which count on neither side.
    pub to_fix: BTreeMap<Reason, usize>,
}

impl ProbeState {
    /// An old result says nothing about now.
    pub fn status(&self) -> Option<Status> {
        if self.overdue {
            Some(Status::Unknown)
        } else {
            self.latest.as_ref().map(|record| record.status)
        }
    }
}

impl Overview {
    /// Of the probes and jobs in `only`, or of all.
    pub fn read(config: &Config, store: &Store, only: &[String]) -> Result<Self> {
        let (database, sleep_log, now, running) = (
            store.read()?,
            store.sleep_log(),
            clock::now(),
            running(store),
        );
        let probes = config
            .probes
            .iter()
            .map(|probe| (probe.name.clone(), probe.shared.every));
        let intervals: HashMap<_, _> = probes
            .chain(
                config
                    .jobs
                    .iter()
                    .map(|(name, job)| (name.clone(), job.every)),
            )
            .collect();
        let known: BTreeSet<_> = database
            .probes()?
            .into_iter()
            .chain(intervals.keys().chain(running.keys()).cloned())
            .collect();
        if let Some(unknown) = only.iter().find(|name| !known.contains(*name)) {
            anyhow::bail!(
                "nothing named `{unknown}` is recorded, or configured {}",
                config.searched()
            );
        }
        let state = |name: String| {
            let (latest, mut recent) = (database.latest(&name, now)?, Vec::new());
            database.each_brief(
                &Filter {
                    probe: Some(&name),
                    limit: RECENT_RESULTS,
                    ..Filter::default()
                },
                |run| recent.insert(0, run.reason.status()),
            )?;
            let quiet = latest.as_ref().map_or(Duration::MAX, |record| {
                sleep_log.awake_between(record.ended_at(), now)
            });
            let overdue = intervals
                .get(&name)
                .copied()
                .flatten()
                .is_some_and(|every| quiet > every.0 * 2);
            let in_use = intervals.contains_key(&name)
                || (quiet < RETIRED_AFTER && !config.is_one_off(&name));
            Ok(ProbeState {
                counts: in_use || !only.is_empty(),
                running_since: running.get(&name).map(|record| record.started_at),
                name,
                latest,
                overdue,
                recent,
            })
        };
        let probes = known
            .into_iter()
            .filter(|name| only.is_empty() || only.contains(name))
            .map(state)
            .collect::<Result<Vec<_>>>()?;
        Ok(Self {
            spending: spending(config, store, &database, &probes)?,
            probes,
            breakers: breaker_states(config, store)?,
        })
    }
}

/// Runs that a living process has not finished, by name.
pub fn running(store: &Store) -> HashMap<String, Record> {
    store
        .in_flight()
        .into_iter()
        .filter(|record| record.reason == Reason::Lost)
        .map(|record| (record.probe.clone(), record))
        .collect()
}

fn spending(
    config: &Config,
    store: &Store,
    database: &Database,
    probes: &[ProbeState],
) -> Result<Vec<Spending>> {
    let names = database.provider_breakers()?;
    let providers: BTreeSet<_> = names
        .iter()
        .filter_map(|name| Some(name.split_once('/')?.0))
        .collect();
    let spending = providers.into_iter().map(|provider| {
        let attempts = probes
            .iter()
            .flat_map(|probe| &probe.latest)
            .flat_map(|record| &record.attempts);
        let last_applied = attempts
            .filter(|attempt| attempt.provider.as_deref() == Some(provider))
            .find_map(|attempt| attempt.tokens_per_day);
        let tokens_per_day = config
            .providers
            .get(provider)
            .and_then(|settings| settings.tokens_per_day)
            .map(|count| count.0)
            .or(last_applied);
        Spending {
            provider: provider.to_owned(),
            tokens_24h: store.tokens_spent(provider),
            tokens_per_day,
        }
    });
    Ok(spending
        .filter(|spending| spending.tokens_24h > 0)
        .collect())
}

pub fn breaker_states(config: &Config, store: &Store) -> Result<Vec<BreakerState>> {
    let (database, running) = (store.read()?, running(store));
    breakers::all(config, &database)?
        .iter()
        .map(|circuit| breaker_state(circuit, &database, running.contains_key(&circuit.name)))
        .collect()
}

fn breaker_state(circuit: &Circuit, database: &Database, is_running: bool) -> Result<BreakerState> {
    let breaker = circuit.refresh(database)?;
    let (mut successes, mut failures, mut to_fix) = (0, 0, BTreeMap::new());
    for sample in circuit.window(database, &breaker)? {
        match sample.effect {
            Effect::Success => successes += 1,
            Effect::Failure | Effect::Pause(_) => failures += 1,
            Effect::Neutral if sample.reason.turned_away() => {}
            Effect::Neutral => *to_fix.entry(sample.reason).or_default() += 1,
        }
    }
    let (state, left) = match breaker.admission(clock::now()) {
        Admission::Closed => ("closed", Duration::ZERO),
        Admission::Trial => ("half-open", Duration::ZERO),
        Admission::Wait(left) => ("open", left),
    };
    let runs = successes + failures;
    let rate = |count: usize| (runs > 0).then(|| count as f64 / runs as f64);
    let activity = if is_running {
        "working"
    } else if state == "open" {
        "blocked"
    } else {
        "idle"
    };
    Ok(BreakerState {
        name: circuit.name.clone(),
        kind: if circuit.is_job() { "job" } else { "provider" },
        state,
        activity: circuit.is_job().then_some(activity),
        since: breaker.since.map(Time),
        cause: breaker.open.map(|open| open.cause),
        runs,
        success_rate: rate(successes),
        failure_rate: rate(failures),
        cooldown_left_ms: left.as_millis() as u64,
        to_fix,
    })
}
