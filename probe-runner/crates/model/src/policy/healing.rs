//! `hermes heal` remembers this much between its steps, so that it repeats and spends only so often.

use std::collections::BTreeMap;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::reason::Reason;
use crate::time::{self, DAY, HOUR, Millis};

pub const MOST_TRIES: usize = 2;
/// Hermes's scheduler looks once a minute, so a job that is neither due nor running after this was never started.
const LONGEST_PICKUP: Duration = Duration::from_mins(3);
/// A re-run that takes longer no longer holds a place in the batch.
const LONGEST_RERUN: Duration = HOUR;
const FAILURES_BEFORE_BACKOFF: u32 = 3;
const FIRST_BACKOFF: Duration = Duration::from_mins(10);
const LONGEST_BACKOFF: Duration = HOUR;
/// A step may come this much earlier than a whole number of intervals after a probe began.
const STEP_JITTER: Duration = Duration::from_mins(1);
/// Failures that are this long ago belong to an earlier outage.
const FORGOTTEN_AFTER: Duration = HOUR.saturating_mul(3);

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Memory {
    /// Every run that had ended by then is recorded.
    pub recorded_through: Option<Millis>,
    /// The key is a job's id.
    pub jobs: BTreeMap<String, JobMemory>,
    /// The key is a probe's name.
    probes: BTreeMap<String, FailedProbes>,
}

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
    /// These were made since it last passed, and the oldest comes first.
    tries: Vec<Try>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Try {
    failed_run: String,
    at: Millis,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
struct FailedProbes {
    count: u32,
    last_started: Millis,
    reason: Reason,
}

/// This says where a failed run that may be repeated stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Standing {
    Ready,
    /// Its job has been made due, or is about to run by itself.
    UnderWay {
        holds_place: bool,
    },
    OutOfTries,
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

    pub fn note_try(&mut self, failed_run: &str, now: Millis) {
        self.tries
            .retain(|earlier| time::distance(earlier.at, now) < DAY);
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

    /// `is_busy` says that the job is due or running.
    pub fn standing(&self, failed_run: &str, is_busy: bool, now: Millis) -> Standing {
        let age = |made: &Try| time::distance(made.at, now);
        let last_try = self
            .tries
            .last()
            .filter(|made| made.failed_run == failed_run)
            .map(age);
        if last_try.is_some_and(|age| is_busy || age < LONGEST_PICKUP) {
            return Standing::UnderWay {
                holds_place: last_try < Some(LONGEST_RERUN),
            };
        }
        if self.tries.iter().filter(|made| age(made) < DAY).count() >= MOST_TRIES {
            return Standing::OutOfTries;
        }
        if is_busy {
            Standing::UnderWay { holds_place: false }
        } else {
            Standing::Ready
        }
    }
}

impl Memory {
    /// Gives the reason for which a probe last failed, if it is too soon to send it again.
    pub fn backing_off(&self, probe: &str, now: Millis) -> Option<Reason> {
        let failed = self.probes.get(probe)?;
        let doublings = failed.count.checked_sub(FAILURES_BEFORE_BACKOFF)?;
        let pause = FIRST_BACKOFF
            .saturating_mul(2u32.saturating_pow(doublings))
            .min(LONGEST_BACKOFF);
        (time::distance(failed.last_started, now) + STEP_JITTER < pause).then_some(failed.reason)
    }

    pub fn note_probe(&mut self, probe: &str, reason: Reason, started: Millis) {
        self.probes
            .retain(|_, failed| time::distance(failed.last_started, started) < FORGOTTEN_AFTER);
        if reason.opens_gates() {
            self.probes.remove(probe);
        } else if !matches!(
            reason,
            Reason::Blocked | Reason::Offline | Reason::Slept | Reason::Interrupted
        ) {
            let count = self.probes.get(probe).map_or(0, |failed| failed.count) + 1;
            self.probes.insert(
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
        let mut memory = Memory::default();
        let mut sent = Vec::new();
        for minute in (0..=200).step_by(5) {
            if memory.backing_off("p", minute * MINUTE).is_none() {
                memory.note_probe("p", Reason::Deadline, minute * MINUTE);
                sent.push(minute);
            }
        }
        assert_eq!(sent, [0, 5, 10, 20, 40, 80, 140, 200]);
        memory.note_probe("p", Reason::Ok, 260 * MINUTE);
        assert_eq!(memory.backing_off("p", 261 * MINUTE), None);
    }

    #[test]
    fn a_probe_that_was_not_sent_is_no_failure() {
        let mut memory = Memory::default();
        for _ in 0..5 {
            memory.note_probe("p", Reason::Blocked, 0);
        }
        assert_eq!(memory.backing_off("p", 0), None);
    }

    #[test]
    fn a_job_has_two_tries_until_it_passes_or_a_day_has_gone() {
        let mut job = JobMemory::default();
        job.note_try("first", 0);
        assert_eq!(job.standing("second", false, 5 * MINUTE), Standing::Ready);
        job.note_try("second", 5 * MINUTE);
        assert_eq!(
            job.standing("third", false, 10 * MINUTE),
            Standing::OutOfTries
        );
        assert_eq!(job.standing("later", false, 1441 * MINUTE), Standing::Ready);
        job.note_pass(-MINUTE);
        assert_eq!(
            job.standing("third", false, 10 * MINUTE),
            Standing::OutOfTries
        );
        job.note_pass(20 * MINUTE);
        assert_eq!(job.standing("later", false, 30 * MINUTE), Standing::Ready);
    }

    #[test]
    fn a_try_that_never_began_is_made_again_only_after_the_scheduler_has_had_its_chance() {
        let mut job = JobMemory::default();
        job.note_try("run", 0);
        for (is_busy, minute, expected) in [
            (false, 1, Standing::UnderWay { holds_place: true }),
            (true, 30, Standing::UnderWay { holds_place: true }),
            (true, 90, Standing::UnderWay { holds_place: false }),
            (false, 5, Standing::Ready),
        ] {
            assert_eq!(job.standing("run", is_busy, minute * MINUTE), expected);
        }
    }
}
