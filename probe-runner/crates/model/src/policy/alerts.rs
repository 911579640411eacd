//! When to tell somebody: once for an outage, again as a reminder, and once when it is over.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::reason::Reason;
use crate::time::{self, Millis};

#[derive(Clone, Copy, Debug)]
pub struct Rules {
    /// Bad runs in a row.
    pub after: usize,
    /// Zero for never.
    pub remind: Duration,
}

/// What one channel knows of one probe's current outage.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Outage {
    pub since: Millis,
    /// When a message about it was last delivered.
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
    let bad = latest
        .iter()
        .take_while(|(reason, _)| !reason.succeeded())
        .count();
    let outage = known.or_else(|| {
        (bad >= rules.after).then(|| Outage {
            since: latest[bad - 1].1,
            told_at: None,
        })
    })?;
    let notice = match outage.told_at {
        _ if bad == 0 => Some(Notice::Recovery),
        None => Some(Notice::Alert),
        // The distance counts both ways, so that a clock set back cannot silence reminders.
        Some(told_at) => (!rules.remind.is_zero()
            && now.abs_diff(told_at) >= time::millis(rules.remind) as u64)
            .then_some(Notice::Reminder),
    };
    Some((outage, notice))
}

/// The outage once `notice` has been delivered.
pub fn delivered(outage: Outage, notice: Notice, now: Millis) -> Option<Outage> {
    (notice != Notice::Recovery).then_some(Outage {
        told_at: Some(now),
        ..outage
    })
}
