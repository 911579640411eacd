//! An attempt ends with a finding, and perhaps with a reply that the client could be given.
//!
//! A provider's error may quote the prompt or the key, and a refusal is an answer. So no finding here quotes one.

use model::finding::{Failure, Finding};
use model::observation::Relayed;
use model::reason::Reason;
use model::record::Skips;
use probes::llm::ReplyError;
use probes::llm::exchange::Rejection;

use super::clock::{Alarm, Clock};
use crate::budget::OverBudget;
use crate::wire::ProviderReply;

pub struct AttemptResult {
    pub finding: Finding,
    pub reply: Option<ProviderReply>,
    pub relayed: Relayed,
}

impl AttemptResult {
    pub fn answered(reply: ProviderReply) -> Self {
        Self::from(Finding::new(Reason::Ok, "answered")).with(reply)
    }

    pub fn rejected(rejection: Rejection) -> Self {
        let summary = format!("HTTP {}", rejection.head.status.as_u16());
        let reply = ProviderReply::as_it_came(&rejection.head, rejection.body);
        let mut result = Self::reworded(&rejection.error.failure, summary).with(reply);
        result.relayed.has_error_status = true;
        result
    }

    pub fn no_answer(error: &ReplyError) -> Self {
        let failure = &error.failure;
        let summary = match (failure.reason, &error.provider_words) {
            (_, Some(_)) => "an error inside HTTP 200",
            (Reason::Refused, None) => "the model refused",
            (Reason::Protocol, None) => {
                "HTTP 200, but the reply is not a model's valid JSON, or is over 64 MiB"
            }
            (_, None) => &failure.summary,
        };
        Self::reworded(failure, summary.to_owned())
    }

    /// The client's own timeout, or the total, may end a wait long before the provider's limit does.
    pub fn timed_out(clock: &Clock, alarm: Alarm, has_fallback: bool) -> Self {
        let mut result = Self::from(Finding::new(Reason::Deadline, clock.describe(alarm)));
        // An open breaker helps an impatient client to a fallback. With none, it would only shut out the patient ones.
        let is_a_stall =
            clock.has_reached_silence_limit() || (has_fallback && clock.silence_shows_trouble());
        result.relayed.skips = Skips {
            breaker: !is_a_stall,
            alerts: clock.is_output_flowing(),
        };
        result
    }

    pub fn over_budget(over: &OverBudget) -> Self {
        let mut result = Self::from(Finding::new(Reason::Overloaded, over.to_string()));
        result.relayed.skips = Skips::BOTH;
        result
    }

    pub fn with(self, reply: ProviderReply) -> Self {
        Self {
            reply: Some(reply),
            ..self
        }
    }

    fn reworded(failure: &Failure, summary: String) -> Self {
        Self::from(Finding {
            retry_after: failure.retry_after,
            ..Finding::new(failure.reason, summary)
        })
    }
}

impl From<Finding> for AttemptResult {
    fn from(finding: Finding) -> Self {
        Self {
            finding,
            reply: None,
            relayed: Relayed::default(),
        }
    }
}

impl From<Failure> for AttemptResult {
    fn from(failure: Failure) -> Self {
        Finding::from(failure).into()
    }
}
