//! A breaker's rules say when it opens, and for how long.

use std::time::Duration;

use crate::time;

const PROVIDER_FAILURES: u32 = 3;

#[derive(Clone, Debug)]
pub struct Rules {
    /// It opens when more than this share of at least this many results in the window failed.
    pub rate: Option<(f64, usize)>,
    pub window: Duration,
    /// It opens after this many failures in a row.
    pub consecutive: Option<u32>,
    pub cooldown: Duration,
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
        let Some((highest_share, fewest_runs)) = self.rate else {
            return false;
        };
        runs >= fewest_runs && failures as f64 / runs as f64 > highest_share
    }
}

/// Names the breaker of one model at one provider.
pub fn provider_breaker(provider: &str, model: &str) -> String {
    format!("{provider}/{model}")
}
