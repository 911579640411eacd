//! A sample is one result, as a breaker sees it.

use std::time::Duration;

use crate::reason::Reason;
use crate::time::Millis;

/// This is the pause after a rate limit that states none.
const RATE_LIMIT_PAUSE: Duration = Duration::from_mins(1);

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Effect {
    Success,
    Failure,
    /// The provider asked for this long a pause.
    Pause(Duration),
    /// It counts on neither side.
    Neutral,
}

impl Effect {
    pub fn of(reason: Reason) -> Self {
        if reason.succeeded() {
            Self::Success
        } else if reason.failed() {
            Self::Failure
        } else {
            Self::Neutral
        }
    }

    /// A job that fails with one of `ignored_exits` counts on neither side.
    pub fn of_job(reason: Reason, exit_code: Option<i32>, ignored_exits: &[i32]) -> Self {
        let is_ignored = exit_code.is_some_and(|code| ignored_exits.contains(&code));
        if reason == Reason::ExitCode && is_ignored {
            Self::Neutral
        } else {
            Self::of(reason)
        }
    }

    pub fn of_request(reason: Reason, retry_after: Option<Duration>) -> Self {
        match reason {
            Reason::TooLarge | Reason::Refused => Self::Neutral,
            Reason::RateLimit | Reason::Quota => {
                Self::Pause(retry_after.unwrap_or(RATE_LIMIT_PAUSE))
            }
            _ => Self::of(reason),
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Sample {
    /// This is its place in the store, which no clock change can reorder.
    pub position: i64,
    pub started: Millis,
    /// It ended at this time.
    pub at: Millis,
    pub reason: Reason,
    pub effect: Effect,
    /// Only a request has a size.
    pub prompt_chars: Option<u64>,
}
