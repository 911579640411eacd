//! A probe that keeps failing is sent less and less often, since each one costs as much as a job's call.

use std::collections::BTreeMap;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::reason::Reason;
use crate::time::{self, HOUR, Millis};

const FAILURES_BEFORE_BACKOFF: u32 = 3;
const FIRST_BACKOFF: Duration = Duration::from_mins(10);
const LONGEST_BACKOFF: Duration = HOUR;
/// A step may come this much earlier than a whole number of intervals after a probe began.
const STEP_JITTER: Duration = Duration::from_mins(1);
/// Failures that are this long ago belong to an earlier outage.
const FORGOTTEN_AFTER: Duration = HOUR.saturating_mul(3);

/// The key is a probe's name.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Backoffs(BTreeMap<String, FailedProbes>);

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
struct FailedProbes {
    count: u32,
    last_started: Millis,
    reason: Reason,
}

impl Backoffs {
    /// Gives the reason for which a probe last failed, if it is too soon to send it again.
    pub fn held_back_by(&self, probe: &str, now: Millis) -> Option<Reason> {
        let failed = self.0.get(probe)?;
        let doublings = failed.count.checked_sub(FAILURES_BEFORE_BACKOFF)?;
        let pause = FIRST_BACKOFF
            .saturating_mul(2u32.saturating_pow(doublings))
            .min(LONGEST_BACKOFF);
        (time::distance(failed.last_started, now) + STEP_JITTER < pause).then_some(failed.reason)
    }

    pub fn note(&mut self, probe: &str, reason: Reason, started: Millis) {
        self.0
            .retain(|_, failed| time::distance(failed.last_started, started) < FORGOTTEN_AFTER);
        if reason.opens_gates() {
            self.0.remove(probe);
        } else if !matches!(
            reason,
            Reason::Blocked | Reason::Offline | Reason::Slept | Reason::Interrupted
        ) {
            let count = self.0.get(probe).map_or(0, |failed| failed.count) + 1;
            self.0.insert(
                probe.to_owned(),
                FailedProbes {
                    count,
                    last_started: started,
                    reason,
                },
            );
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const MINUTE: Millis = 60_000;

    #[test]
    fn probes_back_off_after_three_failures_up_to_an_hour() {
        let mut backoffs = Backoffs::default();
        let mut sent = Vec::new();
        for minute in (0..=200).step_by(5) {
            if backoffs.held_back_by("p", minute * MINUTE).is_none() {
                backoffs.note("p", Reason::Deadline, minute * MINUTE);
                sent.push(minute);
            }
        }
        assert_eq!(sent, [0, 5, 10, 20, 40, 80, 140, 200]);
        backoffs.note("p", Reason::Ok, 260 * MINUTE);
        assert_eq!(backoffs.held_back_by("p", 261 * MINUTE), None);
    }

    #[test]
    fn a_probe_that_was_not_sent_is_no_failure() {
        let mut backoffs = Backoffs::default();
        for _ in 0..5 {
            backoffs.note("p", Reason::Blocked, 0);
        }
        assert_eq!(backoffs.held_back_by("p", 0), None);
    }
}
