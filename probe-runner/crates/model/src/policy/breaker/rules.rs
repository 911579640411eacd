//! A breaker's rules say when it opens, and for how long.

use std::time::Duration;

use crate::time;

const PROVIDER_FAILURES: u32 = 3;

#[derive(Clone, Debug)]
pub struct Rules {
    pub rate: Option<RateRule>,
    pub window: Duration,
    /// It opens after this many failures in a row.
    pub consecutive: Option<u32>,
    pub cooldown: Duration,
}

/// A breaker opens when more than the highest share of the results in its window failed, if there are enough of them.
#[derive(Clone, Copy, Debug)]
pub struct RateRule {
    pub highest_share: f64,
    pub fewest_runs: usize,
}

impl Rules {
    pub fn for_provider(cooldown: Duration) -> Self {
        Self {
            rate: None,
            window: time::DAY,
            consecutive: Some(PROVIDER_FAILURES),
            cooldown,
        }
    }

    pub(super) fn is_too_long_a_streak(&self, failures: u32) -> bool {
        self.consecutive.is_some_and(|limit| failures >= limit)
    }

    pub(super) fn is_too_high_a_rate(&self, failures: usize, runs: usize) -> bool {
        let Some(rule) = self.rate else {
            return false;
        };
        runs >= rule.fewest_runs && failures as f64 / runs as f64 > rule.highest_share
    }
}
