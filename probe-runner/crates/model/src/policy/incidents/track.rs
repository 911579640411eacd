//! A track follows the results of one watch, and says when they amount to trouble.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::sighting::{Grade, Sighting, Topic};
use crate::reason::Reason;
use crate::sleep_log::SleepLog;
use crate::time::{self, HOUR, Millis};

/// Failures and earlier incidents are remembered for this many runs.
const WINDOW: u64 = 10;
const FAILURES_IN_WINDOW: usize = 4;
const INCIDENTS_IN_WINDOW: usize = 3;
/// The guard's incidents are also remembered for this long, however many calls there are.
const TRAFFIC_WINDOW: Duration = HOUR;
/// A daily job that a provider fails every evening is not flapping, and each evening is news.
const WAVES_APART: Duration = HOUR.saturating_mul(6);
/// What comes and goes has settled after this many like results in a row.
const SETTLES_AFTER: usize = 5;
const TRAFFIC_SETTLES_AFTER: Duration = Duration::from_mins(15);
/// A warning lasts, and is over, after this many runs in a row.
const WARNING_LASTS: usize = 3;
const OFFLINE_LASTS: Duration = HOUR;

/// These are the ways of being in trouble, from the mildest to the worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Condition {
    Warning,
    Offline,
    Overdue,
    /// It fails often, though not often enough in a row.
    Intermittent,
    /// It keeps recovering and failing again.
    Flapping,
    Failing,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Track {
    /// This is only ever about failures. Warnings and being offline are counted apart.
    trouble: Option<Condition>,
    runs: u64,
    failures: Streak,
    passes: Streak,
    last_reason: Option<Reason>,
    /// This many failures have had the last reason, with no other between.
    failures_with_reason: usize,
    /// These failures have been part of no incident that is over.
    recent_failures: Vec<Moment>,
    incident_starts: Vec<Moment>,
    warnings: Streak,
    clean_runs: usize,
    offline_since: Option<Millis>,
}

/// A watch has been in this condition since this time.
#[derive(Clone, Copy)]
pub(super) struct Trouble {
    pub condition: Condition,
    pub since: Millis,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
struct Streak {
    count: usize,
    since: Millis,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
struct Moment {
    run: u64,
    at: Millis,
}

impl Streak {
    fn extend(&mut self, sighting: &Sighting) {
        if self.count == 0 {
            self.since = sighting.started;
        }
        self.count += 1;
    }

    fn has_settled(self, sighting: &Sighting) -> bool {
        let has_lasted = time::distance(self.since, sighting.ended) >= TRAFFIC_SETTLES_AFTER;
        self.count >= SETTLES_AFTER && (has_lasted || !sighting.is_traffic())
    }
}

impl Track {
    /// Gives the trouble that this failure begins or confirms. `threshold` is how many in a row that takes.
    pub fn note_failure(&mut self, sighting: &Sighting, threshold: usize) -> Option<Trouble> {
        self.count_run(sighting);
        self.passes = Streak::default();
        self.failures.extend(sighting);
        self.recent_failures.push(self.moment(sighting));
        if self.last_reason.replace(sighting.reason) != Some(sighting.reason) {
            self.failures_with_reason = 0;
        }
        self.failures_with_reason += 1;

        let is_enough_in_a_row = self.failures.count >= threshold;
        match self.trouble {
            None if is_enough_in_a_row => Some(self.confirm(sighting)),
            None if self.recent_failures.len() >= FAILURES_IN_WINDOW.max(threshold) => {
                Some(self.enter(Condition::Intermittent, self.recent_failures[0].at))
            }
            None => None,
            Some(Condition::Intermittent | Condition::Flapping)
                if is_enough_in_a_row && self.failures.has_settled(sighting) =>
            {
                Some(self.enter(Condition::Failing, self.failures.since))
            }
            // Another cause must be as sure as the first was.
            Some(_) => (self.failures_with_reason >= threshold).then(|| self.confirm(sighting)),
        }
    }

    /// Takes a failure for trouble, however few there have been.
    pub fn confirm(&mut self, sighting: &Sighting) -> Trouble {
        let since = if self.failures.count > 0 {
            self.failures.since
        } else {
            sighting.started
        };
        if let Some(condition) = self.trouble {
            return Trouble { condition, since };
        }
        if sighting.is_hermes_job() && matches!(sighting.topic, Topic::Provider(_)) {
            self.incident_starts
                .retain(|start| time::distance(start.at, sighting.started) < WAVES_APART);
        }
        self.incident_starts.push(self.moment(sighting));
        if self.incident_starts.len() >= INCIDENTS_IN_WINDOW {
            self.enter(Condition::Flapping, since)
        } else {
            self.enter(Condition::Failing, since)
        }
    }

    /// Counts a run that did its work, with or without a warning.
    pub fn note_pass(&mut self, sighting: &Sighting) {
        self.count_run(sighting);
        self.failures = Streak::default();
        self.passes.extend(sighting);
        if self.trouble == Some(Condition::Failing) {
            self.end_trouble();
        } else if self.is_in_trouble() && self.passes.has_settled(sighting) {
            self.incident_starts.clear();
            self.end_trouble();
        }
        if sighting.grade == Grade::Warning {
            self.warnings.extend(sighting);
            self.clean_runs = 0;
        } else {
            self.warnings = Streak::default();
            self.clean_runs += 1;
        }
    }

    pub fn note_offline(&mut self, sighting: &Sighting, sleep_log: &SleepLog) -> Option<Trouble> {
        let since = *self.offline_since.get_or_insert(sighting.started);
        let has_lasted = sleep_log.awake_between(since, sighting.ended) >= OFFLINE_LASTS;
        has_lasted.then_some(Trouble {
            condition: Condition::Offline,
            since,
        })
    }

    pub fn note_online(&mut self) {
        self.offline_since = None;
    }

    pub fn lasting_warning(&self, threshold: usize) -> Option<Trouble> {
        let trouble = Trouble {
            condition: Condition::Warning,
            since: self.warnings.since,
        };
        (self.warnings.count >= WARNING_LASTS.max(threshold)).then_some(trouble)
    }

    pub fn is_clear_of_warnings(&self) -> bool {
        self.clean_runs >= WARNING_LASTS
    }

    pub fn has_passed_since(&self, moment: Millis) -> bool {
        self.passes.count > 0 && self.passes.since > moment
    }

    pub fn is_in_trouble(&self) -> bool {
        self.trouble.is_some()
    }

    /// The next failure then starts afresh.
    pub fn end_trouble(&mut self) {
        self.trouble = None;
        self.failures = Streak::default();
        self.last_reason = None;
        self.recent_failures.clear();
    }

    /// Says whether it remembers nothing that could still matter.
    pub fn is_blank(&self) -> bool {
        let has_no_failure = !self.is_in_trouble()
            && self.recent_failures.is_empty()
            && self.incident_starts.is_empty();
        has_no_failure && self.warnings.count == 0 && self.offline_since.is_none()
    }

    fn enter(&mut self, condition: Condition, since: Millis) -> Trouble {
        self.trouble = Some(condition);
        Trouble { condition, since }
    }

    fn moment(&self, sighting: &Sighting) -> Moment {
        Moment {
            run: self.runs,
            at: sighting.started,
        }
    }

    fn count_run(&mut self, sighting: &Sighting) {
        self.runs += 1;
        let is_in_window = |moment: &Moment| self.runs - moment.run < WINDOW;
        let is_recent_traffic = |moment: &Moment| {
            sighting.is_traffic() && time::distance(moment.at, sighting.started) < TRAFFIC_WINDOW
        };
        self.recent_failures.retain(is_in_window);
        self.incident_starts
            .retain(|start| is_in_window(start) || is_recent_traffic(start));
    }
}
