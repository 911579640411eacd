//! The call policy and the verdict both decide on the attempts that have ended.

use std::time::Duration;

use crate::finding::Finding;
use crate::observation::Observation;
use crate::reason::Reason;

#[derive(Clone, Debug)]
pub struct Tried {
    /// This is the index of its target: 0 for the first, and then each fallback.
    pub target: usize,
    pub seen: Observation,
    pub took: Duration,
    pub timeout: Duration,
    /// This is its index among the record's attempts. It has none if it was refused before anything ran.
    pub index_in_record: Option<usize>,
}

impl Tried {
    pub fn unstarted(target: usize, why: impl Into<Finding>) -> Self {
        Self {
            target,
            seen: why.into().into(),
            took: Duration::ZERO,
            timeout: Duration::ZERO,
            index_in_record: None,
        }
    }

    pub fn reason(&self) -> Reason {
        self.seen.reason()
    }

    pub fn was_started(&self) -> bool {
        self.index_in_record.is_some()
    }
}
