//! The attempt loop that every kind shares: retries, fallbacks and the control request, inside one deadline.

use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::time::{Duration, Instant};

use futures_util::FutureExt;
use model::finding::{Finding, Hint};
use model::limits::Limits;
use model::observation::Observation;
use model::policy::retry::{self, Next};
use model::policy::tried::Tried;
use model::policy::verdict;
use model::reason::Reason;
use model::recipe::Target;
use model::record::{Attempt, Record, Role};
use model::text::human;
use model::time::Time;
use probes::work::Work;
use store::Claim;
use tokio::sync::Notify;
use warden::timer::sleep_until;
use warden::{clock, sys};

use super::Supervisor;
use super::attempt::{Evidence, Trial, presentable};
use crate::plan::Plan;

const CONTROL_TIMEOUT: Duration = Duration::from_secs(10);
/// With less time than this, a hang would be our doing.
pub(super) const SHORTEST_ATTEMPT: Duration = Duration::from_millis(50);

/// A run in progress.
pub struct Run<'a> {
    supervisor: &'a Supervisor,
    pub record: RefCell<Record>,
    started: Instant,
    asleep_before: Duration,
    advice: fn(Reason) -> Option<&'static str>,
}

impl<'a> Run<'a> {
    pub fn begin(supervisor: &'a Supervisor, name: &str, rules: &probes::kind::KindRules) -> Self {
        Self {
            supervisor,
            record: Record::begin(warden::id::new(), name, rules.kind.clone(), clock::now()).into(),
            advice: rules.advice,
            started: Instant::now(),
            asleep_before: sys::time_asleep(),
        }
    }

    /// Journals an attempt before it starts, so that it is on record even if we are killed.
    pub fn open_attempt(
        &self,
        role: Role,
        timeout: Option<Duration>,
        target: Option<&Target<Work>>,
    ) -> usize {
        let mut record = self.record.borrow_mut();
        let provider = target.and_then(|target| target.provider.as_ref());
        let mains = record
            .attempts
            .iter()
            .filter(|attempt| attempt.role == Role::Main)
            .count() as u32;
        record.attempts.push(Attempt {
            attempt: mains + u32::from(role == Role::Main),
            role,
            reason: Reason::Lost,
            started_at: Time(clock::now()),
            timeout_ms: timeout.map(|timeout| timeout.as_millis() as u64),
            duration_ms: 0,
            provider: provider.map(|provider| provider.name.clone()),
            model: provider.map(|provider| provider.model.clone()),
            provider_request_id: None,
            client_request_id: None,
            tokens: provider.map(|provider| provider.expected_tokens()),
            prompt_chars: provider.map(|provider| provider.prompt_chars),
            tokens_per_day: provider.and_then(|provider| provider.tokens_per_day),
            retry_after_ms: None,
        });
        self.supervisor.store.note(&record);
        record.attempts.len() - 1
    }

    pub fn close_attempt(&self, index: usize, took: Duration, seen: &Observation) {
        let mut record = self.record.borrow_mut();
        let Record {
            probe, attempts, ..
        } = &mut *record;
        let attempt = &mut attempts[index];
        attempt.reason = seen.finding.reason;
        attempt.duration_ms = took.as_millis() as u64;
        attempt.provider_request_id = seen.details.provider_request_id.clone();
        attempt.client_request_id = seen.details.client_request_id.clone();
        attempt.retry_after_ms = seen.finding.retry_after.map(|wait| wait.as_millis() as u64);
        let reported = seen.metrics.reported_tokens();
        attempt.tokens = attempt.tokens.map(|estimate| {
            reported.unwrap_or(if attempt.reason.costs_no_tokens() {
                0
            } else {
                estimate
            })
        });
        tracing::info!(
            probe,
            attempt = attempt.attempt,
            role = ?attempt.role,
            provider = attempt.provider,
            model = attempt.model,
            request_id = attempt.provider_request_id,
            timeout_ms = attempt.timeout_ms,
            duration_ms = attempt.duration_ms,
            reason = %attempt.reason,
            "attempt ended"
        );
    }

    /// Ends a run that never started its work.
    pub fn refuse(self, finding: Finding) -> Record {
        self.finish(Observation::from(finding))
    }

    pub fn finish(self, mut seen: Observation) -> Record {
        let store = &self.supervisor.store;
        let slept = sys::time_asleep().saturating_sub(self.asleep_before);
        if seen.finding.reason.sleep_explains() {
            verdict::excuse_sleep(
                &mut seen,
                slept,
                store
                    .sleep_log()
                    .woke_shortly_before(self.record.borrow().started_at.0),
            );
        }
        if seen.finding.reason == Reason::Interrupted && self.supervisor.interrupts.has_expired() {
            seen.details.wait_expired = true;
            seen.finding.summary = format!("the wait ended, so it was {}", seen.finding.summary);
        }
        let mut record = self.record.into_inner();
        let finding = presentable(seen.finding, &self.supervisor.redactor.borrow());
        let advice = finding.advice.clone().or_else(|| {
            (self.advice)(finding.reason)
                .or(model::policy::advice::for_reason(finding.reason))
                .map(str::to_owned)
        });
        record.conclude(Finding { advice, ..finding });
        record.duration_ms = self.started.elapsed().as_millis() as u64;
        record.metrics = seen.metrics;
        let planned = std::mem::replace(&mut record.details, seen.details);
        record.details.follow(planned);
        (record.process, record.output) = (seen.process, seen.output);
        store.finish(&record);
        record
    }
}

impl Supervisor {
    /// Runs one plan to its one record.
    pub async fn run(&self, plan: &Plan) -> Record {
        let run = Run::begin(self, &plan.name, &plan.rules);
        run.record.borrow_mut().details = plan.recipe.details.clone();
        let Some(_claim) = self.store.claim(plan.exclusive_name()) else {
            return run.refuse(Finding::new(
                Reason::Overlap,
                "an earlier run is still going, so this one did not start",
            ));
        };
        let deadline = run.started + plan.recipe.limits.timeout;
        let attempts = Attempts {
            run: &run,
            supervisor: self,
            plan,
            deadline,
            control: RefCell::default(),
            control_sent: Cell::new(false),
            trials: RefCell::default(),
        };
        let seen = match plan.method == crate::plan::Method::SizeSearch {
            true => attempts.find_limit().await,
            false => verdict::combine(
                &plan.recipe.subject(),
                attempts.work_through_targets().await,
                attempts.control.take().as_ref(),
            ),
        };
        let trials = attempts.trials.into_inner();
        self.progress.borrow_mut().remove(&plan.name);
        let record = run.finish(seen);
        if !trials.is_empty() {
            self.store.commit();
        }
        record
    }
}

pub(super) struct Attempts<'a, 's> {
    run: &'a Run<'s>,
    pub supervisor: &'s Supervisor,
    pub plan: &'a Plan,
    deadline: Instant,
    control_sent: Cell<bool>,
    control: RefCell<Option<Tried>>,
    /// Breakers whose one trial this run is. They stay claimed until its result is stored.
    trials: RefCell<Vec<Claim>>,
}

impl Attempts<'_, '_> {
    async fn work_through_targets(&self) -> Vec<Tried> {
        let (supervisor, plan) = (self.supervisor, self.plan);
        let (mut tried, mut index) = (Vec::<Tried>::new(), 0);
        while let Some(target) = plan.recipe.targets.get(index) {
            let timeout = match plan
                .recipe
                .limits
                .attempt_timeout
                .unwrap_or(plan.recipe.limits.timeout)
            {
                whole if tried.is_empty() => whole.min(plan.recipe.limits.timeout),
                whole => whole.min(self.time_left()),
            };
            tried.push(self.main_attempt(index, target, timeout).await);
            let here = &tried[tried.partition_point(|earlier| earlier.target < index)..];
            match (retry::Situation {
                limits: &plan.recipe.limits,
                tried: here,
                time_left: self.time_left(),
                has_fallback: index + 1 < plan.recipe.targets.len(),
            })
            .next()
            {
                Next::Retry(wait) => {
                    tracing::info!(probe = plan.name, "retrying in {}", human::duration(wait));
                    supervisor.show_progress(
                        &plan.name,
                        self.run.started,
                        Rc::default(),
                        "waiting to retry",
                    );
                    supervisor.pause(wait).await;
                }
                Next::Fallback => index += 1,
                Next::Stop => break,
            }
            if supervisor.interrupts.last().is_some() {
                let seen = Finding::new(Reason::Interrupted, "interrupted between attempts").into();
                tried.push(Tried {
                    target: index,
                    seen,
                    took: Duration::ZERO,
                    timeout,
                    index_in_record: None,
                });
                break;
            }
            if self.time_left() < SHORTEST_ATTEMPT {
                break;
            }
        }
        tried
    }

    pub fn time_left(&self) -> Duration {
        self.deadline.saturating_duration_since(Instant::now())
    }

    /// The main attempt, with the run's one control request beside or after it if size could be the trouble.
    pub async fn main_attempt(
        &self,
        index: usize,
        target: &Target<Work>,
        timeout: Duration,
    ) -> Tried {
        let evidence = Rc::new(RefCell::new(Evidence::default()));
        self.supervisor.show_progress(
            &self.plan.name,
            self.run.started,
            evidence.clone(),
            "running",
        );
        let main = self.attempt(
            Role::Main,
            index,
            target,
            timeout,
            &evidence,
            std::future::pending(),
        );
        let Some(control) = self.plan.recipe.control().filter(|_| {
            self.plan.method == crate::plan::Method::CallPolicy
                && index == 0
                && !self.control_sent.get()
        }) else {
            return main.await;
        };
        let main_ended = Notify::new();
        let control_needless = Notify::new();
        let size_explains = Cell::new(false);
        let main = main.inspect(|tried| {
            let finding = &tried.seen.finding;
            size_explains.set(finding.size_explains());
            main_ended.notify_one();
            if !finding.reason.failed() && !finding.size_explains() {
                control_needless.notify_one();
            }
        });
        let control = async {
            let silent_at_half_time = async {
                sleep_until(Some(Instant::now() + timeout / 2)).await;
                if evidence.borrow().metrics.first_token().is_some() {
                    std::future::pending().await
                }
            };
            let wanted = tokio::select! {
                biased;
                () = main_ended.notified() => size_explains.get(),
                () = silent_at_half_time => true,
            };
            // It may outlast the main attempt, but not into the time that is kept for a fallback.
            let kept = if self.plan.recipe.targets.len() > 1 {
                timeout
            } else {
                Duration::ZERO
            };
            let timeout = CONTROL_TIMEOUT
                .min(timeout)
                .min(self.time_left().saturating_sub(kept));
            if wanted && timeout >= SHORTEST_ATTEMPT {
                self.control_sent.set(true);

                let tried = self
                    .attempt(
                        Role::Control,
                        0,
                        &control,
                        timeout,
                        &RefCell::default(),
                        control_needless.notified(),
                    )
                    .await;
                *self.control.borrow_mut() =
                    Some(tried).filter(|tried| tried.index_in_record.is_some());
            }
        };
        let (mut tried, ()) = tokio::join!(main, control);
        if self
            .control
            .borrow()
            .as_ref()
            .is_some_and(|control| control.seen.finding.reason.succeeded())
        {
            self.blame_size(&mut tried);
        }
        tried
    }

    /// For when a smaller request has passed, which is better evidence than any words of a refusal.
    pub fn blame_size(&self, tried: &mut Tried) {
        let finding = &mut tried.seen.finding;
        if finding
            .hint
            .take_if(|hint| *hint == Hint::UnexplainedRefusal)
            .is_some()
        {
            finding.reason = Reason::TooLarge;
            if let Some(slot) = tried.index_in_record {
                self.run.record.borrow_mut().attempts[slot].reason = Reason::TooLarge;
            }
        }
    }

    async fn attempt(
        &self,
        role: Role,
        index: usize,
        target: &Target<Work>,
        timeout: Duration,
        evidence: &RefCell<Evidence>,
        cancel: impl Future<Output = ()>,
    ) -> Tried {
        let (supervisor, started) = (self.supervisor, Instant::now());
        let unstarted = |finding: model::finding::Failure| Tried {
            target: index,
            seen: finding.into(),
            took: Duration::ZERO,
            timeout,
            index_in_record: None,
        };
        let work = match &target.work {
            Ok(work) => work,
            Err(finding) => return unstarted(finding.clone()),
        };
        let id = self.run.record.borrow().id.clone();
        let open = || self.run.open_attempt(role, Some(timeout), Some(target));
        let (slot, claim) = match crate::gates::admit_request(
            &supervisor.store,
            target.provider.as_ref(),
            &id,
            open,
        )
        .await
        {
            Ok(admitted) => admitted,
            Err(finding) => return unstarted(finding),
        };
        self.trials.borrow_mut().extend(claim);
        let Limits {
            kill_after,
            attempt_clock,
            ..
        } = self.plan.recipe.limits;
        let spares_progress = attempt_clock == model::limits::AttemptClock::SinceLastOutput;
        let trial = Trial {
            work,

            timeout: if spares_progress {
                self.time_left()
            } else {
                timeout
            },
            kill_after,
        };
        let fell_silent = Cell::new(false);
        let silence = async {
            let ends = || evidence.borrow().last_progress.unwrap_or(started) + timeout;
            while !spares_progress || Instant::now() < ends() {
                sleep_until(spares_progress.then(ends)).await;
            }
            fell_silent.set(true);
        };
        let cancels = futures_util::stream::select(cancel.into_stream(), silence.into_stream());
        let mut seen = supervisor.attempt(&trial, evidence, cancels).await;
        if fell_silent.get() && seen.finding.reason == Reason::Interrupted {
            seen.finding = Finding::new(
                Reason::Deadline,
                format!("no output for {}", human::duration(timeout)),
            );
        } else if spares_progress
            && seen.finding.reason == Reason::Deadline
            && seen.metrics.first_token().is_some()
        {
            seen.finding.advice = Some(
                "The answer was still coming when time ran out. Raise --timeout, or ask for less."
                    .into(),
            );
        }
        let took = started.elapsed();
        self.run.close_attempt(slot, took, &seen);
        Tried {
            target: index,
            seen,
            took,
            timeout,
            index_in_record: Some(slot),
        }
    }
}
