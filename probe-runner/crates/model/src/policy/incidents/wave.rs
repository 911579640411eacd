//! Hermes's jobs fail on a provider one by one, as their slots come. Only some of those failures are news.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::policy::waves::FEWEST_NAMES;
use crate::time::{self, HOUR, Millis};

/// A job that starts to fail this long after the last one did begins a new wave.
const LULL: Duration = HOUR;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct JobArrivals {
    jobs: usize,
    last_joined: Millis,
}

impl JobArrivals {
    /// Counts a job that has started to fail. Says whether it is the first of a wave, or the one that shows it to be one.
    pub fn join(&mut self, at: Millis) -> bool {
        if time::distance(self.last_joined, at) > LULL {
            self.jobs = 0;
        }
        self.last_joined = at;
        self.jobs += 1;
        self.jobs == 1 || self.jobs == FEWEST_NAMES
    }
}
