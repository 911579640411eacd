//! A finding is what a probe, or a step on the way to one, concludes.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::reason::Reason;

/// The text is unredacted and uncut: the supervisor does both, in that order.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Finding {
    pub reason: Reason,
    pub summary: String,
    pub advice: Option<String>,
    /// The other side asked to be left alone for this long.
    pub retry_after: Option<Duration>,
    pub hint: Option<Hint>,
}

/// This is known about a failure, and could change its reason.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Hint {
    /// Nothing that we know says why the request was refused. If a smaller one passes, its size did.
    UnexplainedRefusal,
    /// The model was serving, and spent its whole output cap before it had an answer.
    OutputCapReached,
    /// The container was never created, rather than stopped.
    NoSuchContainer,
}

impl Finding {
    pub fn new(reason: Reason, summary: impl Into<String>) -> Self {
        Self {
            reason,
            summary: summary.into(),
            advice: None,
            retry_after: None,
            hint: None,
        }
    }

    /// A smaller request might not have ended this way.
    pub fn size_explains(&self) -> bool {
        self.reason.size_explains() || self.hint == Some(Hint::UnexplainedRefusal)
    }

    /// Adds a clause to the summary.
    pub fn append(&mut self, clause: &str) {
        self.summary.push_str("; ");
        self.summary.push_str(clause);
    }

    pub fn advise(self, advice: impl Into<String>) -> Self {
        Self {
            advice: Some(advice.into()),
            ..self
        }
    }
}

/// A step that fails ends its attempt with this error. It is a finding whose reason is never a success.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("{}", .0.summary)]
pub struct Failure(Finding);

impl Failure {
    pub fn new(reason: Reason, summary: impl Into<String>) -> Self {
        debug_assert!(!reason.succeeded(), "`{reason}` is not a failure");
        Self(Finding::new(reason, summary))
    }

    pub fn config(summary: impl Into<String>) -> Self {
        Self::new(Reason::Config, summary)
    }

    /// Whatever a mistake in the configuration has disabled ends in this.
    pub fn disabled_by(mistake: &str) -> Self {
        let place_and_cause = mistake.lines().next().unwrap_or_default();
        Self::config(place_and_cause).advise("Fix that, and run `probe-runner check`.")
    }

    pub fn advise(self, advice: impl Into<String>) -> Self {
        Self(self.0.advise(advice))
    }

    pub fn with_hint(self, hint: Option<Hint>) -> Self {
        Self(Finding { hint, ..self.0 })
    }

    pub fn with_retry_after(self, retry_after: Option<Duration>) -> Self {
        Self(Finding {
            retry_after,
            ..self.0
        })
    }

    /// Puts `context` in front of the summary.
    pub fn preceded_by(mut self, context: &str) -> Self {
        self.0.summary.insert_str(0, context);
        self
    }
}

impl std::ops::Deref for Failure {
    type Target = Finding;

    fn deref(&self) -> &Finding {
        &self.0
    }
}

impl From<Failure> for Finding {
    fn from(failure: Failure) -> Self {
        failure.0
    }
}
