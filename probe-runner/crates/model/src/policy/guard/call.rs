//! The record of a guard call says what became of the client's call, and also how its own provider did.

use crate::kind::Kind;
use crate::policy::breaker::Effect;
use crate::reason::Reason;
use crate::record::{Attempt, Record};

/// A provider's calls are recorded under this name.
pub fn probe_name(provider: &str) -> String {
    format!("guard:{provider}")
}

#[derive(Clone, Copy)]
pub struct GuardCall<'a>(&'a Record);

impl<'a> GuardCall<'a> {
    pub fn of(record: &'a Record) -> Option<Self> {
        (record.kind == Kind::GUARD).then_some(Self(record))
    }

    /// Gives the model that the client asked for.
    pub fn model(self) -> &'a str {
        self.0.details.model.as_deref().unwrap_or_default()
    }

    pub fn is_on_fallback(self, attempt: &Attempt) -> bool {
        let asked = &self.0.details;
        attempt.provider != asked.provider || attempt.model != asked.model
    }

    /// Says how the provider itself did, even if a fallback saved the call. Gives `None` if the call shows nothing
    /// about its health, as when the client left or the request was wrong.
    pub fn provider_reason(self) -> Option<Reason> {
        let record = self.0;
        if self.own_attempts().next().is_none() {
            // Either its breaker turned the call away, or its own set-up is wrong and fails every call.
            let reason = if record.attempts.is_empty() {
                record.reason
            } else {
                Reason::Blocked
            };
            return matches!(reason, Reason::Blocked | Reason::Config).then_some(reason);
        }
        let last = self.own_attempts().rfind(|attempt| is_judged(attempt))?;
        (!last.skips.alerts).then_some(last.reason)
    }

    /// Counts the tokens of an answer from the provider itself.
    pub fn own_tokens(self) -> u64 {
        tokens_of_answers(self.own_attempts())
    }

    /// Counts the tokens of an answer from a fallback.
    pub fn fallback_tokens(self) -> u64 {
        let attempts = self.0.attempts.iter();
        tokens_of_answers(attempts.filter(|attempt| self.is_on_fallback(attempt)))
    }

    fn own_attempts(self) -> impl DoubleEndedIterator<Item = &'a Attempt> {
        let attempts = self.0.attempts.iter();
        attempts.filter(move |attempt| !self.is_on_fallback(attempt))
    }
}

fn is_judged(attempt: &Attempt) -> bool {
    Effect::of_request(attempt.reason, None) != Effect::Neutral
}

fn tokens_of_answers<'a>(attempts: impl Iterator<Item = &'a Attempt>) -> u64 {
    attempts
        .filter(|attempt| attempt.reason.succeeded())
        .filter_map(|attempt| attempt.tokens)
        .fold(0, u64::saturating_add)
}
