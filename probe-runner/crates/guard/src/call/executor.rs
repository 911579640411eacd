//! This is the executor that the engine's attempt loop drives for one call. It runs each attempt in this process.

use std::cell::RefCell;
use std::time::Duration;

use engine::attempts::{Executor, Gathered, Order};
use model::finding::{Failure, Finding};
use model::observation::Observation;
use model::policy::breaker::{Admission, Effect, Sample};
use model::reason::Reason;
use model::record::Skips;
use model::redact::Redactor;
use model::text::human;
use model::time::Millis;
use probes::reporter::Reporter;
use store::{Claim, LockName, Recorder};
use tokio::time::Instant;
use warden::{Interrupts, clock};

use super::attempt::attempt;
use super::cache::ProviderCache;
use super::client::Client;
use super::context::AttemptContext;
use super::leg::Leg;
use super::request::CallRequest;
use super::result::AttemptResult;
use crate::budget::Budget;
use crate::wire::{Caller, OwnError, ProviderReply, Stamp};

pub struct CallExecutor<'a> {
    pub request: &'a CallRequest,
    pub caller: Caller,
    pub client: Client,
    pub id: &'a str,
    pub end: Instant,
    pub cache: &'a ProviderCache,
    pub budget: &'a Budget,
    pub recorder: &'a Recorder,
    pub redactor: &'a Redactor,
    pub client_left: &'a Interrupts,
    /// The client gets this, unless a later attempt does better.
    pub last_resort: RefCell<Option<LastResort>>,
    /// With this, the call is its breaker's one trial.
    pub trial: RefCell<Option<Claim>>,
}

/// This is a failed reply of the client's own provider, unchanged.
pub struct LastResort {
    reply: ProviderReply,
    has_error_status: bool,
}

impl<'a> Executor for CallExecutor<'a> {
    type Work = Leg<'a>;

    fn admit(&self, leg: &Leg) -> Result<(), Failure> {
        // A call's own failures are its policy's to judge, so only its first attempt asks the breaker.
        if self.caller != Caller::Stranger && !leg.was_tried.get() {
            self.pass_breaker(leg)?;
        }
        match self.spent_ceiling(leg) {
            Some(summary) => Err(Failure::new(Reason::Blocked, summary)),
            None => Ok(()),
        }
    }

    /// Nothing else runs beside an attempt of the guard's, so only the client's leaving cancels it.
    async fn execute(
        &self,
        order: &Order<'_, Leg<'a>>,
        _: impl Future<Output = ()>,
    ) -> Observation {
        let leg = order.work;
        leg.was_tried.set(true);
        self.spend_estimate(leg);
        let context = AttemptContext {
            request: self.request,
            leg,
            client: &self.client,
            budget: self.budget,
            id: self.id,
            end: self.end,
        };
        let started = clock::now();
        let circumstances = leg.upstream.link.prepare();
        let reporter = Reporter::in_memory();
        let mut result = self
            .attempt_while_wanted(&context, order.timeout, &reporter)
            .await;
        self.deliver_or_keep(&context, &mut result);

        let mut seen = self.observe(result, reporter, order);
        leg.upstream.link.excuse(&mut seen, circumstances);
        leg.has_stalled.set(seen.reason() == Reason::Deadline);
        self.count(leg, &mut seen, started);
        self.spend_beyond_estimate(leg, &seen);
        seen
    }

    fn conclude(&self, verdict: &Observation) {
        let stamp = Stamp {
            id: self.id,
            provider: &self.request.addressed.provider,
        };
        if let Some(last_resort) = self.last_resort.take() {
            self.client.answer(last_resort.reply, stamp);
        }
        let summary = self.redactor.line(&verdict.finding.summary);
        self.client
            .fail(&OwnError::call_failed(verdict.reason(), summary), stamp);
    }
}

impl CallExecutor<'_> {
    fn pass_breaker(&self, leg: &Leg) -> Result<(), Failure> {
        let circuit = leg.circuit();
        let breaker = self.cache.breaker(&circuit);
        // With nowhere else to go, a provider's quick error serves the client better than ours.
        if leg.is_last && !breaker.last_failure_was_a_stall() {
            return Ok(());
        }
        let standing = circuit.standing_for(&breaker, self.request.body.length());
        if let Some(refusal) = standing.refusal() {
            return Err(refusal.advise("The guard tries the provider again when that time is up."));
        }
        if standing.admission == Admission::Trial {
            let claim = self
                .recorder
                .claim(LockName::Named(&circuit.key.to_stored()));
            let claim = claim.ok_or_else(|| circuit.refusal_during_trial())?;
            self.trial.replace(Some(claim));
        }
        Ok(())
    }

    /// Says so if this call would take a fallback past its ceiling.
    pub fn spent_ceiling(&self, leg: &Leg) -> Option<String> {
        let ceiling = leg.ceiling()?;
        let provider = &leg.upstream.name;
        if self
            .cache
            .has_room(provider, self.request.expected_tokens(), ceiling)
        {
            return None;
        }
        let ceiling = human::count(ceiling);
        Some(format!(
            "{provider} has reached its {ceiling} tokens a day as a fallback"
        ))
    }

    /// This comes before the request, so that calls side by side cannot pass the ceiling together.
    fn spend_estimate(&self, leg: &Leg) {
        if leg.ceiling().is_some() {
            let tokens = self.request.expected_tokens();
            self.cache.spend_as_fallback(&leg.upstream.name, tokens);
        }
    }

    /// A long answer costs far more than the request that was charged for it.
    fn spend_beyond_estimate(&self, leg: &Leg, seen: &Observation) {
        if leg.ceiling().is_some()
            && let Some(reported) = seen.metrics.reported_tokens()
        {
            let more = reported.saturating_sub(self.request.expected_tokens());
            self.cache.spend_as_fallback(&leg.upstream.name, more);
        }
    }

    /// Dropping the attempt closes its connection, which tells the provider to stop.
    async fn attempt_while_wanted(
        &self,
        context: &AttemptContext<'_>,
        time_left: Duration,
        reporter: &Reporter,
    ) -> AttemptResult {
        tokio::select! {
            biased;
            () = self.client_left.any() => Finding::new(Reason::Interrupted, "the client left").into(),
            result = attempt(context, time_left, reporter) => result,
        }
    }

    fn deliver_or_keep(&self, context: &AttemptContext, result: &mut AttemptResult) {
        let leg = context.leg;
        let mut last_resort = self.last_resort.borrow_mut();
        // An error status invites retries. Once a fallback has been tried, those would only repeat all that we did.
        last_resort.take_if(|earlier| leg.is_own() || earlier.has_error_status);
        if let Some(reply) = result.reply.take() {
            if is_for_the_client(result.finding.reason, leg) {
                *last_resort = None;
                self.client
                    .answer(context.fit_for_caller(reply), context.stamp());
            } else if leg.is_own() && self.client.is_waiting() {
                let has_error_status = result.relayed.has_error_status;
                *last_resort = Some(LastResort {
                    reply,
                    has_error_status,
                });
            }
        }
        result.relayed.is_final = !self.client.is_waiting();
    }

    fn observe(
        &self,
        result: AttemptResult,
        reporter: Reporter,
        order: &Order<Leg>,
    ) -> Observation {
        let mut gathered = Gathered::default();
        for update in reporter.into_updates() {
            gathered.add(update, self.redactor, order.progress);
        }
        let mut seen = Observation::from(result.finding);
        seen.relayed = result.relayed;
        seen.metrics = gathered.metrics;
        seen.details = gathered.details;
        if seen.reason().succeeded() {
            seen.details.phase = None;
        }
        seen
    }

    /// A success that leaves the breaker as it was, as a much smaller one does, must end no outage either.
    fn count(&self, leg: &Leg, seen: &mut Observation, started: Millis) {
        if self.caller == Caller::Stranger {
            seen.relayed.skips = Skips::BOTH;
        }
        if seen.relayed.skips.breaker {
            return;
        }
        let sample = Sample {
            position: 0,
            started,
            at: clock::now(),
            reason: seen.reason(),
            effect: Effect::of_request(seen.reason(), seen.finding.retry_after),
            prompt_chars: Some(self.request.body.length()),
        };
        let is_clear = self.cache.note(&leg.circuit(), sample);
        seen.relayed.skips.alerts = seen.reason().succeeded() && !is_clear;
    }
}

/// The client may shorten or reword its request. But it cannot mend what a fallback's own settings got wrong.
fn is_for_the_client(reason: Reason, leg: &Leg) -> bool {
    match reason {
        Reason::Ok | Reason::Refused => true,
        // The next fallback may have a longer context.
        Reason::TooLarge => leg.is_own() || leg.is_last,
        Reason::Config => leg.is_own(),
        Reason::Empty => leg.is_own() && leg.is_last,
        _ => false,
    }
}
