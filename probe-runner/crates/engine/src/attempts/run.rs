//! A run in progress keeps its record up to date, and tells the dispatcher of each change.

use std::cell::RefCell;
use std::time::Duration;

use model::finding::Finding;
use model::limits::NO_DEADLINE;
use model::observation::Observation;
use model::phase::Phase;
use model::policy::{advice, verdict};
use model::reason::Reason;
use model::recipe::ProviderUse;
use model::record::{Attempt, Record, Role, Skips};
use model::redact::Redactor;
use model::time::Time;
use tokio::time::Instant;
use warden::{Interrupt, Interrupts, clock, id, sys};

use crate::dispatcher::Dispatcher;
use crate::events::Event;
use crate::plan::Plan;

/// All the runs of one command share these.
#[derive(Clone, Copy)]
pub struct Surroundings<'a> {
    pub dispatcher: &'a Dispatcher<'a>,
    pub interrupts: &'a Interrupts,
    pub redactor: &'a Redactor,
    /// A command in advice needs these to find this run's configuration and history.
    pub own_flags: &'a [String],
}

impl Surroundings<'_> {
    pub fn is_interrupted(&self) -> bool {
        self.interrupts.last().is_some()
    }

    /// Waits for this long, or until an interrupt comes.
    pub async fn pause(&self, duration: Duration) {
        // Running out of time is the usual ending.
        let _ = tokio::time::timeout(duration, self.interrupts.any()).await;
    }
}

pub struct Run<'a> {
    pub surroundings: Surroundings<'a>,
    record: RefCell<Record>,
    advice_of_kind: fn(Reason) -> Option<&'static str>,
    is_runnable_by_name: bool,
    started: Instant,
    asleep_before: Duration,
}

impl<'a> Run<'a> {
    pub fn begin<W>(surroundings: Surroundings<'a>, plan: &Plan<W>) -> Self {
        let id = match &plan.run_id {
            Some(id) => id.clone(),
            None => id::new(),
        };
        let mut record = Record::begin(id, &plan.name, plan.kind().clone(), clock::now());
        record.details = plan.recipe.details.clone();
        record.watch.clone_from(&plan.watch);
        surroundings
            .dispatcher
            .dispatch(Event::Started { run: &record });
        Self {
            surroundings,
            record: RefCell::new(record),
            advice_of_kind: plan.rules.advice,
            is_runnable_by_name: plan.is_runnable_by_name(),
            started: Instant::now(),
            asleep_before: sys::time_asleep(),
        }
    }

    pub fn id(&self) -> String {
        self.record.borrow().id.clone()
    }

    pub fn elapsed(&self) -> Duration {
        self.started.elapsed()
    }

    /// Puts an attempt on record before it starts, in case we are killed, and gives its index there.
    pub fn open_attempt(
        &self,
        role: Role,
        timeout: Duration,
        provider: Option<&ProviderUse>,
    ) -> usize {
        let mut record = self.record.borrow_mut();
        let earlier = record
            .attempts
            .iter()
            .filter(|attempt| attempt.role == Role::Main)
            .count() as u32;
        record.attempts.push(Attempt {
            // A control request has the number of the attempt that it goes with.
            attempt: if role == Role::Main {
                earlier + 1
            } else {
                earlier
            },
            role,
            reason: Reason::Lost,
            started_at: Time(clock::now()),
            timeout_ms: (timeout != NO_DEADLINE).then_some(timeout.as_millis() as u64),
            duration_ms: 0,
            provider: provider.map(|provider| provider.name.clone()),
            model: provider.map(|provider| provider.model.clone()),
            origin: provider.and_then(|provider| provider.origin.clone()),
            provider_request_id: None,
            client_request_id: None,
            tokens: provider.map(ProviderUse::expected_tokens),
            prompt_chars: provider.map(|provider| provider.prompt_chars),
            tokens_per_day: provider.and_then(|provider| provider.tokens_per_day),
            retry_after_ms: None,
            skips: Skips::default(),
        });
        self.dispatch(Event::AttemptStarting { run: &record });
        record.attempts.len() - 1
    }

    pub fn close_attempt(&self, index: usize, took: Duration, seen: &Observation) {
        let mut record = self.record.borrow_mut();
        let attempt = &mut record.attempts[index];
        attempt.reason = seen.reason();
        attempt.skips = seen.relayed.skips;
        attempt.duration_ms = took.as_millis() as u64;
        attempt
            .provider_request_id
            .clone_from(&seen.details.provider_request_id);
        attempt
            .client_request_id
            .clone_from(&seen.details.client_request_id);
        attempt.retry_after_ms = seen.finding.retry_after.map(|wait| wait.as_millis() as u64);
        attempt.tokens = attempt.tokens.map(|expected| tokens_spent(seen, expected));
        self.dispatch(Event::AttemptEnded {
            run: &record,
            attempt: &record.attempts[index],
        });
    }

    /// Later evidence may show what an attempt's failure really was.
    pub fn revise_attempt(&self, index: usize, reason: Reason) {
        self.record.borrow_mut().attempts[index].reason = reason;
    }

    pub fn note_phase(&self, phase: &Phase) {
        self.dispatch(Event::Phase {
            run: &self.record.borrow(),
            phase,
        });
    }

    pub async fn wait_to_retry(&self, wait: Duration) {
        self.dispatch(Event::Retrying {
            run: &self.record.borrow(),
            wait,
        });
        self.surroundings.pause(wait).await;
    }

    pub async fn finish(self, mut seen: Observation) -> Record {
        let took = self.elapsed();
        if seen.reason().sleep_explains() {
            self.excuse_sleep(&mut seen).await;
        }
        if seen.reason() == Reason::Interrupted {
            self.note_interrupt(&mut seen);
        }
        let mut finding = redacted(seen.finding, self.surroundings.redactor);
        if finding.advice.is_none() {
            let usual =
                (self.advice_of_kind)(finding.reason).or(advice::for_reason(finding.reason));
            finding.advice = usual.map(str::to_owned);
        }

        let mut record = self.record.into_inner();
        record.conclude(finding);
        record.duration_ms = took.as_millis() as u64;
        record.process = seen.process;
        record.output = seen.output;
        record.metrics = seen.metrics;
        let planned = std::mem::replace(&mut record.details, seen.details);
        record.details.follow(planned);
        advice::complete(
            &mut record,
            self.is_runnable_by_name,
            self.surroundings.own_flags,
        );
        self.surroundings
            .dispatcher
            .dispatch(Event::Finished { run: &record });
        record
    }

    fn note_interrupt(&self, seen: &mut Observation) {
        match self.surroundings.interrupts.last() {
            Some(Interrupt::Expired) => {
                seen.details.wait_expired = true;
                seen.finding
                    .summary
                    .insert_str(0, "the wait ended, so it was ");
            }
            Some(Interrupt::Signal(signal)) => {
                seen.details.interrupted_by = Some(sys::signal_name(signal));
            }
            None => {}
        }
    }

    async fn excuse_sleep(&self, seen: &mut Observation) {
        let slept = sys::time_asleep().saturating_sub(self.asleep_before);
        let started_at = self.record.borrow().started_at;
        let sleep_log = self.surroundings.dispatcher.recorder.sleep_log().await;
        verdict::excuse_sleep(seen, slept, sleep_log.woke_shortly_before(started_at.0));
    }

    fn dispatch(&self, event: Event) {
        self.surroundings.dispatcher.dispatch(event);
    }
}

/// A finding's text may quote the other side, and must pass through this before anybody sees it.
pub fn redacted(finding: Finding, redactor: &Redactor) -> Finding {
    Finding {
        summary: redactor.line(&finding.summary),
        advice: finding.advice.map(|advice| redactor.text(&advice)),
        ..finding
    }
}

fn tokens_spent(seen: &Observation, expected: u64) -> u64 {
    let estimate = if seen.reason().costs_no_tokens() {
        0
    } else {
        expected
    };
    seen.metrics.reported_tokens().unwrap_or(estimate)
}
