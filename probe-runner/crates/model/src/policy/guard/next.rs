//! After each attempt the guard asks the same provider once more, moves to the next, or stops.

use std::time::Duration;

use crate::policy::retry::{Next, Situation};
use crate::policy::tried::Tried;
use crate::reason::Reason;

/// A provider that asks for a longer wait is left for the fallback at once.
const LONGEST_STATED_WAIT: Duration = Duration::from_secs(15);

enum ProviderState {
    /// The client has its reply, or has gone.
    Settled,
    Stalled,
    /// It could not be reached, or its answer was no good.
    Broken,
    /// This machine slept or changed its network, and may need a moment.
    Disconnected,
    /// Its status says that it may do better later.
    Busy,
    /// Asking it again would change nothing.
    Closed,
}

pub fn next(situation: &Situation) -> Next {
    let Some(last) = situation.tried.last() else {
        return Next::Stop;
    };
    let backoff = situation.limits.backoff_after(1);
    let wait = match ProviderState::of(last) {
        ProviderState::Settled => return Next::Stop,
        ProviderState::Stalled => (!situation.has_fallback).then_some(Duration::ZERO),
        ProviderState::Broken => Some(Duration::ZERO),
        ProviderState::Disconnected => Some(backoff),
        // With no fallback the client gets the reply, and owns the retries.
        ProviderState::Busy if situation.has_fallback => wait_for_busy_provider(last, backoff),
        ProviderState::Busy | ProviderState::Closed => None,
    };
    let is_first_attempt = situation.tried.len() == 1;
    match wait {
        Some(wait) if is_first_attempt && wait < situation.time_left => Next::Retry(wait),
        _ if situation.has_fallback => Next::Fallback,
        _ => Next::Stop,
    }
}

fn wait_for_busy_provider(last: &Tried, backoff: Duration) -> Option<Duration> {
    match last.seen.finding.retry_after {
        None => Some(backoff),
        Some(stated) => (stated <= LONGEST_STATED_WAIT).then_some(stated),
    }
}

impl ProviderState {
    fn of(attempt: &Tried) -> Self {
        let reason = attempt.reason();
        let relayed = attempt.seen.relayed;
        if relayed.is_final || reason.succeeded() || reason == Reason::Interrupted {
            return Self::Settled;
        }
        if !reason.may_clear() || !attempt.was_started() {
            return Self::Closed;
        }
        if relayed.has_error_status {
            return match reason {
                Reason::HttpStatus => Self::Closed,
                _ => Self::Busy,
            };
        }
        match reason {
            Reason::Deadline => Self::Stalled,
            Reason::Slept | Reason::Offline => Self::Disconnected,
            _ => Self::Broken,
        }
    }
}
