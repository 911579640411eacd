//! An observation is all that one attempt saw.

use crate::details::Details;
use crate::finding::{Failure, Finding};
use crate::metrics::Metrics;
use crate::reason::Reason;
use crate::record::{Output, Process, Skips};

#[derive(Clone, Debug)]
pub struct Observation {
    pub finding: Finding,
    pub metrics: Metrics,
    pub details: Details,
    /// There is none if nothing was started.
    pub process: Option<Process>,
    /// This many of its processes were left running on purpose. `process` does not count them until the verdict.
    pub left_running: u32,
    pub output: Output,
    pub relayed: Relayed,
}

/// The guard knows this much more of an attempt.
#[derive(Clone, Copy, Debug, Default)]
pub struct Relayed {
    /// The provider answered with a status other than success.
    pub has_error_status: bool,
    /// The client has this reply, or a part of it, so no other may follow.
    pub is_final: bool,
    pub skips: Skips,
}

impl Observation {
    pub fn reason(&self) -> Reason {
        self.finding.reason
    }
}

impl From<Finding> for Observation {
    fn from(finding: Finding) -> Self {
        Self {
            finding,
            metrics: Metrics::default(),
            details: Details::default(),
            process: None,
            left_running: 0,
            output: Output::default(),
            relayed: Relayed::default(),
        }
    }
}

impl From<Failure> for Observation {
    fn from(failure: Failure) -> Self {
        Finding::from(failure).into()
    }
}
