//! Keeps stored breakers up to date with stored results. The rules themselves are in `policy::breaker`.

use std::time::Duration;

use anyhow::Result;
use model::policy::breaker::{
    Breaker, Change, Effect, Rules, Sample, Transition, provider_breaker,
};
use model::provider::DEFAULT_PROVIDER_COOLDOWN;
use model::record::{Attempt, Record, Role};
use model::time::{self, Millis};
use store::{Database, JobRun};
use warden::clock;

use crate::config::{Config, JobBreaker};

pub struct Circuit {
    pub name: String,
    pub rules: Rules,
    /// For a job, the exit codes that count on neither side. `None` for a provider.
    ignored_exits: Option<Vec<i32>>,
}

/// Every job with a `breaker` table, and every provider and model that has had a request.
pub fn all(config: &Config, database: &Database) -> Result<Vec<Circuit>> {
    let jobs = config
        .jobs
        .iter()
        .filter_map(|(name, job)| Some(Circuit::of_job(name, job.breaker.as_ref()?, config)));
    let providers = database.provider_breakers()?.into_iter().map(|name| {
        let configured = name
            .split_once('/')
            .and_then(|(provider, _)| config.providers.get(provider)?.cooldown);
        Ok(Circuit::of_provider(
            name,
            configured.map_or(DEFAULT_PROVIDER_COOLDOWN, |cooldown| cooldown.0),
        ))
    });
    jobs.chain(providers).collect()
}

impl Circuit {
    pub fn of_job(name: &str, settings: &JobBreaker, config: &Config) -> Result<Self> {
        Ok(Self {
            name: name.to_owned(),
            rules: settings.rules(config.variables())?,
            ignored_exits: Some(settings.ignore_exit_codes.clone()),
        })
    }

    pub fn of_provider(name: String, cooldown: Duration) -> Self {
        Self {
            name,
            rules: Rules::for_provider(cooldown),
            ignored_exits: None,
        }
    }

    pub fn is_job(&self) -> bool {
        self.ignored_exits.is_some()
    }

    /// The breaker with every stored result folded in. If it cannot be saved, the next caller works out the same.
    pub fn refresh(&self, database: &Database) -> Result<Breaker> {
        let (stored, breaker, transitions) = self.evaluate(database)?;
        if stored.as_ref() != Some(&breaker) {
            let _ = database.replace_breaker(&self.name, stored.as_ref(), &breaker, &transitions);
        }
        Ok(breaker)
    }

    /// The stored breaker, the current one, and the transitions between them.
    pub fn evaluate(
        &self,
        database: &Database,
    ) -> Result<(Option<Breaker>, Breaker, Vec<Transition>)> {
        let stored = database.breaker(&self.name)?;
        let mut breaker = stored.clone().unwrap_or_default();
        let window = time::millis(self.rules.window);
        let samples = match &stored {
            _ if !self.is_job() => self.samples(database, breaker.seen, Millis::MIN)?,
            // A breaker added to a job with a long history starts from the present window.
            None => self.samples(database, 0, clock::now() - window)?,
            Some(_) => match database.first_start_after(&self.name, breaker.seen)? {
                Some(first) => self.samples(database, breaker.window_after, first - window)?,
                None => Vec::new(),
            },
        };
        let transitions = breaker.advance(&self.rules, &samples);
        Ok((stored, breaker, transitions))
    }

    /// Folds in the finished attempts of runs that are still going, which may be minutes from their record.
    pub fn anticipate<'a>(
        &self,
        breaker: &mut Breaker,
        unfinished: impl Iterator<Item = &'a Record>,
    ) {
        let is_ours = |attempt: &&Attempt| {
            attempt.role == Role::Main
                && attempt
                    .provider
                    .as_ref()
                    .zip(attempt.model.as_ref())
                    .is_some_and(|(provider, model)| provider_breaker(provider, model) == self.name)
        };
        let mut attempts: Vec<_> = unfinished
            .flat_map(|record| &record.attempts)
            .filter(is_ours)
            .collect();
        attempts.sort_by_key(|attempt| attempt.ended_at());
        let sample = |(attempt, position): (&Attempt, i64)| {
            let effect = Effect::of_request(
                attempt.reason,
                attempt.retry_after_ms.map(Duration::from_millis),
            );
            Sample {
                position,
                started: attempt.started_at.0,
                at: attempt.ended_at(),
                reason: attempt.reason,
                effect,
            }
        };
        breaker.advance(
            &self.rules,
            &attempts
                .into_iter()
                .zip(breaker.seen + 1..)
                .map(sample)
                .collect::<Vec<_>>(),
        );
    }

    pub fn reset(&self, database: &Database, detail: &str) -> Result<()> {
        loop {
            let (stored, mut breaker, mut transitions) = self.evaluate(database)?;
            breaker.close(clock::now());
            transitions.push(Transition {
                at: clock::now(),
                event: Change::Reset,
                detail: detail.to_owned(),
            });
            if database.replace_breaker(&self.name, stored.as_ref(), &breaker, &transitions)? {
                return Ok(());
            }
        }
    }

    /// The results that count now.
    pub fn window(&self, database: &Database, breaker: &Breaker) -> Result<Vec<Sample>> {
        self.samples(
            database,
            breaker.window_after,
            clock::now() - time::millis(self.rules.window),
        )
    }

    fn samples(&self, database: &Database, after: i64, since: Millis) -> Result<Vec<Sample>> {
        let Some(ignored) = &self.ignored_exits else {
            return Ok(database.requests(&self.name, after, since)?);
        };
        let sample = |JobRun {
                          position,
                          started_at,
                          ended_at,
                          reason,
                          exit_code,
                      }| {
            Sample {
                position,
                started: started_at,
                at: ended_at,
                reason,
                effect: Effect::of_job(reason, exit_code, ignored),
            }
        };
        Ok(database
            .job_runs(&self.name, after, since)?
            .into_iter()
            .map(sample)
            .collect())
    }
}

pub fn reset_advice(name: &str, force: bool) -> String {
    let words = ["probe-runner", "breaker", "reset", name]
        .into_iter()
        .chain(force.then_some("--force"));
    format!(
        "Once the cause is fixed: {}",
        model::text::escape::shell_line(words)
    )
}
