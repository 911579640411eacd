//! The attempter makes each single attempt of one run: it gets the permit, keeps the record and runs the executor.

use std::cell::{Cell, RefCell};
use std::future::pending;
use std::time::Duration;

use model::finding::{Failure, Finding, Hint};
use model::limits::{AttemptClock, NO_DEADLINE};
use model::observation::Observation;
use model::policy::tried::Tried;
use model::reason::Reason;
use model::recipe::{Recipe, Target};
use model::record::Role;
use model::text::human;
use store::Claim;
use tokio::time::{Instant, sleep_until};

use super::executor::{Executor, Order, Progress};
use super::permit::Permit;
use super::run::Run;

/// With less time than this, a hang would be our doing.
pub const SHORTEST_ATTEMPT: Duration = Duration::from_millis(50);

pub struct Attempter<'a, E: Executor> {
    pub run: &'a Run<'a>,
    pub recipe: &'a Recipe<E::Work>,
    executor: &'a E,
    /// This run is the one trial of these breakers.
    trials: RefCell<Vec<Claim>>,
}

/// This is one attempt, as the method of the run has chosen it.
pub struct Request<'a, Work> {
    pub role: Role,
    /// This is the target's place in the recipe.
    pub target_index: usize,
    pub target: &'a Target<Work>,
    pub timeout: Duration,
}

impl<'a, E: Executor> Attempter<'a, E> {
    pub fn new(run: &'a Run<'a>, recipe: &'a Recipe<E::Work>, executor: &'a E) -> Self {
        Self {
            run,
            recipe,
            executor,
            trials: RefCell::default(),
        }
    }

    /// The breakers stay claimed until these are dropped.
    pub fn into_trials(self) -> Vec<Claim> {
        self.trials.into_inner()
    }

    pub fn time_left(&self) -> Duration {
        let timeout = self.recipe.limits.timeout;
        if timeout == NO_DEADLINE {
            return NO_DEADLINE;
        }
        timeout.saturating_sub(self.run.elapsed())
    }

    /// Gives the time that an attempt gets if the run has that much left.
    pub fn full_timeout(&self) -> Duration {
        let limits = &self.recipe.limits;
        limits
            .attempt_timeout
            .unwrap_or(limits.timeout)
            .min(limits.timeout)
    }

    /// Makes an attempt that nothing else watches or cancels.
    pub async fn attempt_alone(&self, request: &Request<'_, E::Work>) -> Tried {
        let on_phase = |phase: &_| self.run.note_phase(phase);
        self.attempt(request, &Progress::telling(&on_phase), pending())
            .await
    }

    pub async fn attempt(
        &self,
        request: &Request<'_, E::Work>,
        progress: &Progress<'_>,
        cancel: impl Future<Output = ()>,
    ) -> Tried {
        let work = match &request.target.work {
            Ok(work) => work,
            Err(failure) => return Tried::unstarted(request.target_index, failure.clone()),
        };
        let index = match self.open(request, work).await {
            Ok(index) => index,
            Err(refusal) => return Tried::unstarted(request.target_index, refusal),
        };
        let started = Instant::now();
        let order = Order {
            work,
            timeout: request.timeout,
            kill_after: self.recipe.limits.kill_after,
            progress,
        };
        let mut seen = match self.recipe.limits.attempt_clock {
            AttemptClock::SinceStart => self.executor.execute(&order, cancel).await,
            AttemptClock::SinceLastOutput => self.execute_until_silent(order, cancel).await,
        };
        let took = started.elapsed();
        let provider = request.target.provider.as_ref();
        if seen.reason().succeeded() && provider.is_some_and(|provider| provider.is_stand_in) {
            seen.relayed.skips.breaker = true;
        }
        self.run.close_attempt(index, took, &seen);
        Tried {
            target: request.target_index,
            seen,
            took,
            timeout: request.timeout,
            index_in_record: Some(index),
        }
    }

    /// This is for when a smaller request has passed, which is better evidence than any words of a refusal.
    pub fn blame_size(&self, tried: &mut Tried) {
        let finding = &mut tried.seen.finding;
        if finding.hint != Some(Hint::UnexplainedRefusal) {
            return;
        }
        finding.hint = None;
        finding.reason = Reason::TooLarge;
        if let Some(index) = tried.index_in_record {
            self.run.revise_attempt(index, Reason::TooLarge);
        }
    }

    /// Puts the attempt on record if it may be made, and gives its index there.
    async fn open(&self, request: &Request<'_, E::Work>, work: &E::Work) -> Result<usize, Failure> {
        self.executor.admit(work)?;
        let provider = request.target.provider.as_ref();
        let permit = match provider {
            Some(provider) => {
                Permit::obtain(
                    self.run.surroundings.dispatcher.recorder,
                    provider,
                    &self.run.id(),
                )
                .await?
            }
            None => Permit::default(),
        };
        let index = self
            .run
            .open_attempt(request.role, request.timeout, provider);
        drop(permit.spending_turn);
        self.trials.borrow_mut().extend(permit.trial);
        Ok(index)
    }

    /// The order's timeout limits only silence here, and the work may use all that is left of the run.
    async fn execute_until_silent(
        &self,
        order: Order<'_, E::Work>,
        cancel: impl Future<Output = ()>,
    ) -> Observation {
        let longest_silence = order.timeout;
        let order = Order {
            timeout: self.time_left(),
            ..order
        };
        let fell_silent = Cell::new(false);
        let cancel = async {
            tokio::select! {
                () = cancel => {}
                () = silence(order.progress, longest_silence) => fell_silent.set(true),
            }
        };
        let mut seen = self.executor.execute(&order, cancel).await;
        if seen.reason() == Reason::Interrupted && fell_silent.get() {
            seen.finding = Finding::new(
                Reason::Deadline,
                format!("no output for {}", human::duration(longest_silence)),
            );
        } else if seen.reason() == Reason::Deadline && order.progress.has_first_token() {
            seen.finding = seen.finding.advise(
                "The answer was still coming when time ran out. Raise --timeout, or ask for less.",
            );
        }
        seen
    }
}

/// Resolves once there has been no output for `longest`.
async fn silence(progress: &Progress<'_>, longest: Duration) {
    let started = Instant::now();
    loop {
        let end = progress.last_output().unwrap_or(started) + longest;
        if Instant::now() >= end {
            return;
        }
        sleep_until(end).await;
    }
}
