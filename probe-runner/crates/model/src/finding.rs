//! A finding is what a probe, or a step on the way to one, concludes.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::reason::Reason;

/// A conclusion and its evidence. The text is unredacted and uncut: the supervisor does both, in that order.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Finding {
    pub reason: Reason,
    pub summary: String,
    pub advice: Option<String>,
    /// How long the other side asked to be left alone.
    pub retry_after: Option<Duration>,
    pub hint: Option<Hint>,
}

/// What is known about a failure that could change its reason.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Hint {
    /// Nothing that we know says why the request was refused. If a smaller one passes, its size did.
    UnexplainedRefusal,
    /// The model was serving, and spent its whole output cap before it had an answer.
    OutputCapReached,
}

impl Finding {
    pub fn new(reason: Reason, summary: impl Into<String>) -> Self {
        Self { reason, summary: summary.into(), advice: None, retry_after: None, hint: None }
    }

    pub fn config(summary: impl Into<String>) -> Self {
        Self::new(Reason::Config, summary)
    }

    /// A smaller request might not have ended this way.
    pub fn size_explains(&self) -> bool {
        self.reason.size_explains() || self.hint == Some(Hint::UnexplainedRefusal)
    }

    pub fn advise(self, advice: impl Into<String>) -> Self {
        Self { advice: Some(advice.into()), ..self }
    }
}
