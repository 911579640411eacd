//! A process may wait only so long for other writers, however many statements it runs.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

const FULL_MICROS: u64 = 1_500_000;
const SHORTEST_PAUSE_MICROS: u64 = 200;
/// Each pause may be this much longer than the one before, until `MOST_STEPS` have passed.
const STEP_MICROS: u64 = 500;
const MOST_STEPS: u64 = 40;

/// Clones draw on the same budget.
#[derive(Clone)]
pub struct WaitBudget {
    micros_left: Arc<AtomicU64>,
}

impl WaitBudget {
    pub fn full() -> Self {
        Self {
            micros_left: Arc::new(AtomicU64::new(FULL_MICROS)),
        }
    }

    pub fn refill(&self) {
        self.micros_left.store(FULL_MICROS, Ordering::Relaxed);
    }

    /// Does `work`, which fails at once wherever it would have waited.
    pub fn without_waiting<T>(&self, work: impl FnOnce() -> T) -> T {
        let left = self.micros_left.swap(0, Ordering::Relaxed);
        let result = work();
        // The work may have refilled the budget.
        self.micros_left.fetch_max(left, Ordering::Relaxed);
        result
    }

    /// Sleeps for a moment, or returns false if the budget is spent.
    pub fn pause(&self, earlier_pauses: u64) -> bool {
        let left = self.micros_left.load(Ordering::Relaxed);
        if left == 0 {
            return false;
        }
        let jitter = fastrand::u64(..=STEP_MICROS * earlier_pauses.min(MOST_STEPS));
        let pause = (SHORTEST_PAUSE_MICROS + jitter).min(left);
        let started = Instant::now();
        std::thread::sleep(Duration::from_micros(pause));
        let slept = started.elapsed().as_micros() as u64;
        self.micros_left
            .store(left.saturating_sub(slept), Ordering::Relaxed);
        true
    }
}
