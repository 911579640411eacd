//! `hermes heal` remembers this much between its steps, so that it repeats and spends only so often.

mod backoff;
mod job;
mod why_left;

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

pub use self::backoff::Backoffs;
pub use self::job::{JobMemory, Prospect};
pub use self::why_left::WhyLeft;
use crate::time::Millis;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Memory {
    /// Every run that had ended by then is recorded.
    pub recorded_through: Option<Millis>,
    /// The key is a job's id.
    pub jobs: BTreeMap<String, JobMemory>,
    pub probes: Backoffs,
}

impl Memory {
    pub fn job(&mut self, id: &str) -> &mut JobMemory {
        self.jobs.entry(id.to_owned()).or_default()
    }
}
