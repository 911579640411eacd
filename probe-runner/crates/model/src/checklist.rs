//! `check` and `preflight` answer with lines that hold or do not.

use serde::{Deserialize, Serialize};

use crate::reason::Status;

#[derive(Serialize, Deserialize)]
pub struct CheckLine {
    pub check: String,
    /// Null for a note, which does not count.
    pub status: Option<Status>,
    pub detail: String,
    pub advice: Option<String>,
}

impl CheckLine {
    pub fn new(status: Status, check: impl Into<String>, detail: impl Into<String>) -> Self {
        Self {
            check: check.into(),
            status: Some(status),
            detail: detail.into(),
            advice: None,
        }
    }

    pub fn check(holds: bool, check: impl Into<String>, detail: impl Into<String>) -> Self {
        Self::new(
            if holds { Status::Ok } else { Status::Failing },
            check,
            detail,
        )
    }

    pub fn note(check: impl Into<String>, detail: impl Into<String>) -> Self {
        Self {
            status: None,
            ..Self::check(true, check, detail)
        }
    }

    pub fn advise(self, advice: Option<impl Into<String>>) -> Self {
        Self {
            advice: advice
                .filter(|_| self.status != Some(Status::Ok))
                .map(Into::into),
            ..self
        }
    }
}
