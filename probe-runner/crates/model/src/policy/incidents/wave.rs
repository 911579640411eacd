//! Hermes's jobs fail on a provider one by one, as their slots come. Only some of those failures are news.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::member::Member;
use super::sighting::{Part, Repair};
use super::track::Condition;
use crate::policy::waves::FEWEST_NAMES;
use crate::time::{self, HOUR, Millis};

/// A job that starts to fail this long after the last one did begins a new wave.
const LULL: Duration = HOUR;
/// A job that is left to a person waits this long for others to be named with.
const GATHERING_TAKES: Duration = Duration::from_mins(15);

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

/// Whoever was promised re-runs must hear how they ended, even if the incident goes on.
pub(super) fn is_last_rerun_given_up(members: &[Member], job: &Member) -> bool {
    let awaited = members.iter().filter(|member| member.awaits_rerun());
    job.progress.repair == Some(Repair::ByPerson)
        && awaited.map(|member| &member.key).eq([&job.key])
}

/// While re-runs are awaited, the message that gives their outcome will name a job that was left to a person.
pub(super) fn has_job_to_name(members: &[Member], now: Millis) -> bool {
    let in_trouble = members.iter().filter(|member| member.is_in_trouble());
    let first_left = in_trouble
        .filter_map(|member| member.progress.left_untold_at)
        .min();
    first_left.is_some_and(|at| time::distance(at, now) >= GATHERING_TAKES)
        && !members.iter().any(Member::awaits_rerun)
}

/// A job that comes and goes is kept quiet only among its like. In a real outage, it must not hold the outcome back.
pub(super) fn accept_unsettled_passes(members: &mut [Member]) {
    if members
        .iter()
        .all(|member| member.condition != Condition::Failing)
    {
        return;
    }
    for member in members.iter_mut().filter(|member| member.is_in_trouble()) {
        member.resolution = member.progress.unsettled_pass.take();
    }
}

/// A pass from before a new failure must not end the incident, or that failure would be told as a recovery.
pub(super) fn stop_waiting_for_unsettled(members: &mut [Member]) {
    for member in members {
        if member.progress.unsettled_pass.is_some() {
            member.part = Part::Follower;
        }
    }
}

/// A guard or a probe may keep the incident open for hours after the re-runs have ended, and their outcome must not wait.
pub(super) fn has_outcome(members: &[Member]) -> bool {
    members.iter().any(Member::is_repaired) && !members.iter().any(Member::awaits_rerun)
}
