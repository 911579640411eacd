//! Somebody is told once for an outage, again as a reminder, and once when it is over.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::reason::Reason;
use crate::time::{self, Millis};

#[derive(Clone, Copy, Debug)]
pub struct Rules {
    /// An outage begins with this many bad runs in a row.
    pub after: usize,
    /// Zero means never.
    pub remind: Duration,
}

/// One channel knows this of one probe's current outage.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Outage {
    pub since: Millis,
    /// A message about it was last delivered at this time.
    pub told_at: Option<Millis>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Notice {
    Alert,
    Reminder,
    Recovery,
}

/// `latest` is the probe's last `rules.after` results and their times, newest first, without overlaps.
/// Returns the outage as it stands before any delivery, and what is due.
pub fn due(
    rules: Rules,
    known: Option<Outage>,
    latest: &[(Reason, Millis)],
    now: Millis,
) -> Option<(Outage, Option<Notice>)> {
    let bad_runs: Vec<Millis> = latest
        .iter()
        .take_while(|(reason, _)| !reason.succeeded())
        .map(|(_, at)| *at)
        .collect();
    let outage = known.or_else(|| rules.new_outage(&bad_runs))?;
    if bad_runs.is_empty() {
        return Some((outage, Some(Notice::Recovery)));
    }
    let notice = match outage.told_at {
        None => Some(Notice::Alert),
        Some(told_at) if rules.is_time_to_remind(told_at, now) => Some(Notice::Reminder),
        Some(_) => None,
    };
    Some((outage, notice))
}

/// Gives the outage as it stands once `notice` has been delivered.
pub fn delivered(outage: Outage, notice: Notice, now: Millis) -> Option<Outage> {
    match notice {
        Notice::Alert | Notice::Reminder => Some(Outage {
            told_at: Some(now),
            ..outage
        }),
        Notice::Recovery => None,
    }
}

impl Rules {
    fn new_outage(self, bad_runs: &[Millis]) -> Option<Outage> {
        if bad_runs.len() < self.after {
            return None;
        }
        Some(Outage {
            since: *bad_runs.last()?,
            told_at: None,
        })
    }

    /// The distance counts both ways, so that a clock set back cannot silence reminders.
    fn is_time_to_remind(self, told_at: Millis, now: Millis) -> bool {
        !self.remind.is_zero() && time::distance(told_at, now) >= self.remind
    }
}

#[cfg(test)]
mod tests;
