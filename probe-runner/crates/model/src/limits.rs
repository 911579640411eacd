//! Limits bound a run, and each attempt within it.

use std::time::Duration;

/// Only a job may have no deadline, and this stands for that.
pub const NO_DEADLINE: Duration = Duration::MAX;
const KILL_AFTER: Duration = Duration::from_secs(1);
const BACKOFF: [Duration; 2] = [Duration::from_secs(3), Duration::from_secs(15)];

#[derive(Clone, Debug)]
pub struct Limits {
    /// This bounds the whole run, retries and waits included.
    pub timeout: Duration,
    pub attempt_timeout: Option<Duration>,
    pub attempt_clock: AttemptClock,
    /// This is the time from TERM to KILL.
    pub kill_after: Duration,
    pub slow_after: Option<Duration>,
    pub retries: u32,
    /// These are the waits before retries. The last one repeats.
    pub backoff: Vec<Duration>,
}

/// This says what `attempt_timeout` measures.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AttemptClock {
    SinceStart,
    /// An answer that keeps coming may use the rest of the run.
    SinceLastOutput,
}

impl Limits {
    /// Gives the limits of a run that has one attempt.
    pub fn once(timeout: Duration) -> Self {
        Self {
            timeout,
            attempt_timeout: None,
            attempt_clock: AttemptClock::SinceStart,
            kill_after: KILL_AFTER,
            slow_after: None,
            retries: 0,
            backoff: BACKOFF.into(),
        }
    }

    /// Gives the wait that follows this many failed attempts.
    pub fn backoff_after(&self, failures: usize) -> Duration {
        let listed = self.backoff.get(failures.saturating_sub(1));
        listed.or(self.backoff.last()).copied().unwrap_or_default()
    }
}
