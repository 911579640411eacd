//! Stored breakers are kept up to date with stored results. The rules themselves are in [`model::policy::breaker`].

use std::collections::HashMap;
use std::fmt;
use std::time::Duration;

use model::finding::Failure;
use model::policy::breaker::{
    Admission, Breaker, BreakerKey, Change, Effect, Rules, Sample, Transition,
};
use model::policy::roster::{Entry, Listing, Roster};
use model::provider::DEFAULT_PROVIDER_COOLDOWN;
use model::reason::Reason;
use model::sleep_log::SleepLog;
use model::text::escape::shell_line;
use model::text::human;
use model::time::{self, Millis};
use serde::Serialize;
use store::{Database, JobRun, Scope, Store};
use warden::clock;

use crate::config::{BadVariable, Config, JobBreaker};

pub use store::BreakerEvent;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Store(#[from] store::Error),
    #[error(transparent)]
    BadVariable(#[from] BadVariable),
}

/// A circuit is what one breaker protects, with the rules by which it opens.
#[derive(Clone)]
pub struct Circuit {
    pub key: BreakerKey,
    pub owner: Owner,
    rules: Rules,
    /// A job's runs that exit so count on neither side.
    ignored_exits: Vec<i32>,
    listing: Listing,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Owner {
    Job,
    Provider,
}

impl fmt::Display for Owner {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        self.serialize(formatter)
    }
}

/// This is what a breaker says to work that would start now.
pub struct Standing {
    pub name: String,
    pub owner: Owner,
    pub admission: Admission,
    /// This is why it opened, if it is not closed.
    pub cause: Option<String>,
}

/// This is a breaker with every stored result folded in, and what must be saved to make it the stored one.
struct Evaluation {
    stored: Option<Breaker>,
    current: Breaker,
    transitions: Vec<Transition>,
}

/// This is what the configuration says about breakers, in a form that can go to the store's thread.
pub struct Circuits {
    of_jobs: Vec<Circuit>,
    /// Each is under the name of its provider.
    cooldowns: HashMap<String, Duration>,
}

impl Circuits {
    pub fn configured(config: &Config) -> Result<Self, BadVariable> {
        let mut of_jobs = Vec::new();
        for (name, job) in &config.jobs {
            if let Some(settings) = &job.breaker {
                of_jobs.push(Circuit::of_job(name, settings, config)?);
            }
        }
        let mut cooldowns = HashMap::new();
        for (name, provider) in &config.providers {
            if let Some(cooldown) = provider.cooldown {
                cooldowns.insert(name.clone(), cooldown.0);
            }
        }
        Ok(Self { of_jobs, cooldowns })
    }

    /// Lists every model that has had a request at one of these providers. Each provider is given with its cooldown.
    pub fn of_providers(
        cooldowns: HashMap<String, Duration>,
        database: &Database,
    ) -> Result<Vec<Circuit>, store::Error> {
        let wanted: Vec<_> = cooldowns.keys().cloned().collect();
        let mut circuits = Self {
            of_jobs: Vec::new(),
            cooldowns,
        }
        .all(database)?;
        circuits.retain(|circuit| {
            wanted
                .iter()
                .any(|name| BreakerKey::provider_in(&circuit.key.name) == Some(name))
        });
        Ok(circuits)
    }

    /// Lists every job with a `breaker` table, and every provider and model that has had a request.
    pub fn all(self, database: &Database) -> Result<Vec<Circuit>, store::Error> {
        let mut circuits = Vec::new();
        for job in &self.of_jobs {
            circuits.extend(job.at_each_aim(database)?);
        }
        for key in database.provider_breakers()? {
            let configured = BreakerKey::provider_in(&key.name)
                .and_then(|provider| self.cooldowns.get(provider));
            let cooldown = configured.copied().unwrap_or(DEFAULT_PROVIDER_COOLDOWN);
            circuits.push(Circuit::of_provider(key, cooldown));
        }
        Ok(circuits)
    }
}

impl Circuit {
    pub fn of_job(name: &str, settings: &JobBreaker, config: &Config) -> Result<Self, BadVariable> {
        Ok(Self {
            key: BreakerKey {
                name: name.to_owned(),
                scope: config.identity(),
                aim: None,
            },
            listing: config.listing(name),
            owner: Owner::Job,
            rules: settings.rules(config.variables())?,
            ignored_exits: settings.ignore_exit_codes.clone(),
        })
    }

    pub fn of_provider(key: BreakerKey, cooldown: Duration) -> Self {
        Self {
            key,
            owner: Owner::Provider,
            rules: Rules::for_provider(cooldown),
            ignored_exits: Vec::new(),
            listing: Listing::Unknown,
        }
    }

    /// Narrows a job's circuit to the runs with one aim.
    pub fn at_aim(&self, aim: Option<&str>) -> Self {
        let mut circuit = self.clone();
        circuit.key.aim = aim.map(str::to_owned);
        circuit
    }

    /// Gives a job's circuit at each aim at which it is still run, with the latest first. There is always one.
    pub fn at_each_aim(&self, database: &Database) -> Result<Vec<Self>, store::Error> {
        let entries = database.watches_of(self.key.scope.as_deref(), &self.key.name)?;
        let roster = Roster::new(&entries, self.listing);
        let is_run = |entry: &&Entry| {
            roster.is_main(entry)
                || roster
                    .presence(entry, &SleepLog::default(), clock::now())
                    .counts()
        };
        let mut circuits: Vec<_> = entries
            .iter()
            .filter(is_run)
            .map(|entry| self.at_aim(entry.aim.as_deref()))
            .collect();
        if circuits.is_empty() {
            circuits.push(self.clone());
        }
        Ok(circuits)
    }

    pub fn address(&self, database: &Database) -> Result<Option<String>, store::Error> {
        let BreakerKey { name, scope, aim } = &self.key;
        if self.owner == Owner::Provider {
            return Ok(scope.clone());
        }
        let scope = Scope {
            config: scope.as_deref(),
            name,
            aim: aim.as_deref(),
        };
        let latest = database.latest_in(scope, clock::now())?;
        Ok(latest.and_then(|record| Some(record.watch?.aim?.to_string())))
    }

    /// Gives the breaker with every stored result folded in, and changes nothing.
    pub fn current(&self, database: &Database) -> Result<Breaker, store::Error> {
        Ok(self.evaluate(database)?.current)
    }

    /// Gives the breaker with every stored result folded in, and saves it.
    pub fn refresh(&self, database: &Database) -> Result<Breaker, store::Error> {
        let evaluation = self.evaluate(database)?;
        if evaluation.stored.as_ref() != Some(&evaluation.current) {
            // If it cannot be saved, the next caller works out the same.
            let _ = self.save(database, &evaluation);
        }
        Ok(evaluation.current)
    }

    /// Gives a provider's breaker with the requests of other runs too, which may be minutes from their records.
    /// Gives `None` if the history cannot be read.
    pub fn with_requests_in_flight(
        &self,
        store: &Store,
        except_run: Option<&str>,
    ) -> Option<Breaker> {
        let mut breaker = store.consult(|database| self.refresh(database))?;
        let unstored =
            store.requests_in_flight(&self.key, except_run.unwrap_or_default(), breaker.seen);
        self.anticipate(&mut breaker, &unstored);
        Some(breaker)
    }

    /// Folds in results that are not stored yet.
    pub fn anticipate(&self, breaker: &mut Breaker, samples: &[Sample]) {
        breaker.advance(&self.rules, samples);
    }

    pub fn standing(&self, breaker: &Breaker) -> Standing {
        Standing {
            name: self.key.name.clone(),
            owner: self.owner,
            admission: breaker.admission(clock::now()),
            cause: breaker.open.as_ref().map(|open| open.cause.clone()),
        }
    }

    /// Works like `standing`, for a request of this size.
    pub fn standing_for(&self, breaker: &Breaker, prompt_chars: u64) -> Standing {
        Standing {
            admission: breaker.admission_for(prompt_chars, clock::now()),
            ..self.standing(breaker)
        }
    }

    pub fn refusal_during_trial(&self) -> Failure {
        let summary = format!(
            "the breaker of {} is open, and another call is trying it",
            self.key.name
        );
        Failure::new(Reason::Blocked, summary)
    }

    pub fn reset(&self, database: &Database, detail: &str) -> Result<(), store::Error> {
        // Another process may change the breaker between our reading and our writing.
        loop {
            let mut evaluation = self.evaluate(database)?;
            let now = clock::now();
            evaluation.current.close(now);
            evaluation.transitions.push(Transition {
                at: now,
                event: Change::Reset,
                detail: detail.to_owned(),
            });
            if self.save(database, &evaluation)? {
                return Ok(());
            }
        }
    }

    /// Gives the results that count now.
    pub fn window(
        &self,
        database: &Database,
        breaker: &Breaker,
    ) -> Result<Vec<Sample>, store::Error> {
        self.samples(
            database,
            breaker.window_after,
            self.window_before(clock::now()),
        )
    }

    fn evaluate(&self, database: &Database) -> Result<Evaluation, store::Error> {
        let stored = database.breaker(&self.key)?;
        let samples = self.samples_to_fold(database, stored.as_ref())?;
        let mut current = stored.clone().unwrap_or_default();
        let transitions = current.advance(&self.rules, &samples);
        Ok(Evaluation {
            stored,
            current,
            transitions,
        })
    }

    fn save(&self, database: &Database, evaluation: &Evaluation) -> Result<bool, store::Error> {
        let Evaluation {
            stored,
            current,
            transitions,
        } = evaluation;
        database.replace_breaker(&self.key, stored.as_ref(), current, transitions)
    }

    fn samples_to_fold(
        &self,
        database: &Database,
        stored: Option<&Breaker>,
    ) -> Result<Vec<Sample>, store::Error> {
        if self.owner == Owner::Provider {
            let seen = stored.map_or(0, |breaker| breaker.seen);
            return self.samples(database, seen, Millis::MIN);
        }
        let Some(breaker) = stored else {
            // A breaker added to a job with a long history starts from the present window.
            return self.samples(database, 0, self.window_before(clock::now()));
        };
        // A job's breaker goes by a rate, so a new run is judged with the window before it.
        match database.first_start_after(&self.key, breaker.seen)? {
            Some(first_new) => self.samples(
                database,
                breaker.window_after,
                self.window_before(first_new),
            ),
            None => Ok(Vec::new()),
        }
    }

    fn window_before(&self, end: Millis) -> Millis {
        end - time::millis(self.rules.window)
    }

    fn samples(
        &self,
        database: &Database,
        after: i64,
        since: Millis,
    ) -> Result<Vec<Sample>, store::Error> {
        match self.owner {
            Owner::Provider => database.requests(&self.key, after, since),
            Owner::Job => {
                let runs = database.job_runs(&self.key, after, since)?;
                Ok(runs.iter().map(|run| self.sample_of(run)).collect())
            }
        }
    }

    fn sample_of(&self, run: &JobRun) -> Sample {
        Sample {
            prompt_chars: None,
            position: run.position,
            started: run.started_at,
            at: run.ended_at,
            reason: run.reason,
            effect: Effect::of_job(run.reason, run.exit_code, &self.ignored_exits),
        }
    }
}

impl Standing {
    /// Says why nothing may pass now, if nothing may.
    pub fn refusal(&self) -> Option<Failure> {
        let Admission::Wait(left) = self.admission else {
            return None;
        };
        let cause = self.cause.as_deref().unwrap_or_default();
        let summary = format!(
            "the breaker of {} is open for another {}: {cause}",
            self.name,
            human::duration(left)
        );
        Some(Failure::new(Reason::Blocked, summary).advise(self.reset_advice()))
    }

    pub fn reset_advice(&self) -> String {
        let mut words = vec!["probe-runner", "breaker", "reset", &self.name];
        if let Admission::Wait(_) = self.admission {
            words.push("--force");
        }
        format!("Once the cause is fixed: {}", shell_line(words))
    }
}
