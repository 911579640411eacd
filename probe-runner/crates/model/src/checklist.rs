//! `check` and `preflight` answer with lines that hold or do not.

use serde::{Deserialize, Serialize};

use crate::reason::Status;

#[derive(Serialize, Deserialize)]
pub struct CheckLine {
    pub check: String,
    /// A note has none, and does not count.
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

    pub fn ok_if(holds: bool, check: impl Into<String>, detail: impl Into<String>) -> Self {
        let status = if holds { Status::Ok } else { Status::Failing };
        Self::new(status, check, detail)
    }

    pub fn note(check: impl Into<String>, detail: impl Into<String>) -> Self {
        Self {
            status: None,
            ..Self::new(Status::Ok, check, detail)
        }
    }

    /// A line that holds needs no advice.
    pub fn advise(self, advice: Option<impl Into<String>>) -> Self {
        if self.status == Some(Status::Ok) {
            return self;
        }
        Self {
            advice: advice.map(Into::into),
            ..self
        }
    }
}
