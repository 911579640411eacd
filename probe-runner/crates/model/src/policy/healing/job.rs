//! A job is re-run only so often, and each try is remembered before it is made.

use std::collections::HashSet;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::why_left::WhyLeft;
use crate::time::{self, HOUR, Millis};

const MOST_RERUNS: usize = 2;
/// Each try costs a probe, so a job that Hermes will not start cannot be tried for ever.
const MOST_FRUITLESS_TRIES: usize = 3;
/// A run that starts this long after the last try belongs to another outage, and has tries of its own.
const OUTAGES_APART: Duration = HOUR.saturating_mul(12);
/// Hermes's scheduler looks once a minute, so a job that is neither due nor running after this was never started.
const LONGEST_PICKUP: Duration = Duration::from_mins(3);
/// A re-run that takes longer no longer holds a place in the batch.
const LONGEST_RERUN: Duration = HOUR;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct JobMemory {
    /// Hermes's ledger has no names, and a job that ran once is deleted.
    pub name: String,
    /// There is none while it is paused.
    schedule: Option<String>,
    /// It has been seen active, with this schedule, from then on.
    pub on_schedule_since: Millis,
    /// This is when the last run that is recorded ended.
    pub last_recorded: Option<Millis>,
    /// The record of the failure with this key called no person, since it awaited a re-run or its job was paused.
    pub withheld: Option<String>,
    /// These were made since it last passed, and the oldest comes first.
    tries: Vec<Try>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Try {
    failed_run: String,
    at: Millis,
}

/// This is what is to become of a failure that no later run has followed.
#[derive(Clone, Debug, PartialEq)]
pub enum Prospect {
    /// It is re-run once its provider passes.
    Waiting,
    /// Its job has been made due, or is about to run by itself.
    UnderWay {
        holds_place: bool,
    },
    NeedsPerson(WhyLeft),
}

impl Prospect {
    pub fn why_left(&self) -> Option<&WhyLeft> {
        match self {
            Self::NeedsPerson(why) => Some(why),
            Self::Waiting | Self::UnderWay { .. } => None,
        }
    }
}

impl JobMemory {
    pub fn note_schedule(&mut self, schedule: Option<&str>, now: Millis) {
        if schedule.is_none() || self.schedule.as_deref() != schedule {
            self.on_schedule_since = now;
        }
        self.schedule = schedule.map(str::to_owned);
    }

    pub fn note_pass(&mut self, started: Millis) {
        self.tries.retain(|earlier| earlier.at > started);
    }

    pub fn note_failure(&mut self, started: Millis) {
        let is_of_earlier_outage = |last: &Try| time::between(last.at, started) >= OUTAGES_APART;
        if self.tries.last().is_some_and(is_of_earlier_outage) {
            self.tries.clear();
        }
    }

    pub fn note_try(&mut self, failed_run: &str, now: Millis) {
        self.tries.push(Try {
            failed_run: failed_run.to_owned(),
            at: now,
        });
    }

    pub fn take_back_try(&mut self) {
        self.tries.pop();
    }

    pub fn has_tried_after(&self, run: &str) -> bool {
        self.tries.iter().any(|made| made.failed_run == run)
    }

    /// Gives the prospect of a failure that is safe to repeat. `is_busy` says that the job is due or running.
    pub fn prospect(&self, failed_run: &str, is_busy: bool, now: Millis) -> Prospect {
        let (for_this_run, for_earlier_runs): (Vec<_>, Vec<_>) = self
            .tries
            .iter()
            .partition(|made| made.failed_run == failed_run);
        if let Some(last) = for_this_run.last() {
            let age = time::distance(last.at, now);
            if is_busy || age < LONGEST_PICKUP {
                return Prospect::UnderWay {
                    holds_place: age < LONGEST_RERUN,
                };
            }
        }
        // A try led to a re-run if another run has followed the one that it was for.
        let repeated_runs: HashSet<_> = for_earlier_runs
            .iter()
            .map(|made| &made.failed_run)
            .collect();
        if repeated_runs.len() >= MOST_RERUNS {
            Prospect::NeedsPerson(WhyLeft::OutOfTries(MOST_RERUNS))
        } else if is_busy {
            Prospect::UnderWay { holds_place: false }
        } else if for_this_run.len() >= MOST_FRUITLESS_TRIES {
            Prospect::NeedsPerson(WhyLeft::NeverStarted(MOST_FRUITLESS_TRIES))
        } else {
            Prospect::Waiting
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const MINUTE: Millis = 60_000;
    const OUT_OF_TRIES: Prospect = Prospect::NeedsPerson(WhyLeft::OutOfTries(2));

    fn tried_twice() -> JobMemory {
        let mut job = JobMemory::default();
        job.note_try("first", 0);
        assert_eq!(job.prospect("second", false, 5 * MINUTE), Prospect::Waiting);
        job.note_try("second", 5 * MINUTE);
        job
    }

    #[test]
    fn a_job_has_two_re_runs_until_it_passes() {
        let mut job = tried_twice();
        job.note_pass(-MINUTE);
        assert_eq!(job.prospect("third", false, 10 * MINUTE), OUT_OF_TRIES);
        job.note_pass(20 * MINUTE);
        assert_eq!(job.prospect("later", false, 30 * MINUTE), Prospect::Waiting);
    }

    #[test]
    fn the_next_days_failure_has_new_tries_and_one_that_only_grows_old_has_none() {
        let mut job = tried_twice();
        job.note_failure(6 * MINUTE);
        assert_eq!(job.prospect("third", false, 1443 * MINUTE), OUT_OF_TRIES);
        job.note_failure(1380 * MINUTE);
        assert_eq!(
            job.prospect("next day", false, 1385 * MINUTE),
            Prospect::Waiting
        );
    }

    #[test]
    fn a_try_that_never_began_is_made_again_only_after_the_scheduler_has_had_its_chance() {
        let mut job = JobMemory::default();
        job.note_try("run", 0);
        for (is_busy, minute, expected) in [
            (false, 1, Prospect::UnderWay { holds_place: true }),
            (true, 30, Prospect::UnderWay { holds_place: true }),
            (true, 90, Prospect::UnderWay { holds_place: false }),
            (false, 5, Prospect::Waiting),
        ] {
            assert_eq!(job.prospect("run", is_busy, minute * MINUTE), expected);
        }
    }

    #[test]
    fn tries_that_never_began_are_no_re_runs_and_have_a_limit_of_their_own() {
        let mut job = JobMemory::default();
        for minute in [0, 5, 10] {
            assert_eq!(
                job.prospect("run", false, minute * MINUTE),
                Prospect::Waiting
            );
            job.note_try("run", minute * MINUTE);
        }
        assert_eq!(
            job.prospect("run", false, 15 * MINUTE),
            Prospect::NeedsPerson(WhyLeft::NeverStarted(3))
        );
        assert_eq!(
            job.prospect("re-run", false, 15 * MINUTE),
            Prospect::Waiting
        );
    }
}
