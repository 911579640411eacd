//! A member is one watch's part in an incident.

use std::ops::Not;

use serde::{Deserialize, Serialize};

use super::census::Late;
use super::sighting::{Cause, Part, Repair, Request, Sighting};
use super::track::{Condition, Trouble};
use crate::time::Millis;
use crate::watch::WatchKey;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Member {
    pub key: WatchKey,
    pub part: Part,
    pub condition: Condition,
    pub since: Millis,
    /// This is its latest bad result. One that is overdue has none.
    pub record_id: Option<String>,
    /// There is none while it is in trouble.
    pub resolution: Option<Resolution>,
    pub(super) last_seen: Millis,
    pub(super) cause: Option<Cause>,
    pub(super) request: Option<Request>,
    is_traffic: bool,
    #[serde(default, skip_serializing_if = "Not::not")]
    pub is_hermes_job: bool,
    #[serde(default, skip_serializing_if = "JobProgress::is_blank")]
    pub(super) progress: JobProgress,
}

/// This is how far the repair of a Hermes job has come.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct JobProgress {
    pub repair: Option<Repair>,
    /// It was left to a person then, and no message has named it since.
    pub left_untold_at: Option<Millis>,
    /// It has passed, but has been coming and going too often for that to end its trouble.
    pub unsettled_pass: Option<Resolution>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Resolution {
    Passed {
        record_id: String,
        at: Millis,
    },
    /// It has not passed, but is no longer overdue, offline, kept from running by a mistake, or failed by this provider.
    Lifted,
    Unchecked,
}

impl JobProgress {
    fn is_blank(&self) -> bool {
        *self == Self::default()
    }
}

impl Resolution {
    fn passed_with(sighting: &Sighting) -> Self {
        Self::Passed {
            record_id: sighting.record_id.clone(),
            at: sighting.ended,
        }
    }
}

impl Member {
    pub(super) fn seen_in(sighting: &Sighting, trouble: Trouble) -> Self {
        Self {
            key: sighting.key.clone(),
            part: sighting.part,
            condition: trouble.condition,
            since: trouble.since,
            record_id: Some(sighting.record_id.clone()),
            resolution: None,
            last_seen: sighting.ended,
            cause: sighting.cause.clone(),
            request: sighting.request.clone(),
            is_traffic: sighting.is_traffic(),
            is_hermes_job: sighting.is_hermes_job(),
            progress: JobProgress {
                repair: sighting.repair,
                ..JobProgress::default()
            },
        }
    }

    pub(super) fn overdue(key: WatchKey, late: Late, now: Millis) -> Self {
        Self {
            key,
            part: if late.is_main {
                Part::Lead
            } else {
                Part::Follower
            },
            condition: Condition::Overdue,
            since: late.since,
            record_id: None,
            resolution: None,
            last_seen: now,
            cause: None,
            request: None,
            is_traffic: false,
            is_hermes_job: false,
            progress: JobProgress::default(),
        }
    }

    pub fn is_in_trouble(&self) -> bool {
        self.resolution.is_none()
    }

    pub(super) fn is_in_trouble_as(&self, key: &WatchKey) -> bool {
        self.is_in_trouble() && self.key == *key
    }

    pub(super) fn awaits_rerun(&self) -> bool {
        self.is_in_trouble() && self.progress.repair == Some(Repair::ByRerun)
    }

    /// It awaited a re-run, and has passed.
    pub fn is_repaired(&self) -> bool {
        self.passed_at().is_some() && self.progress.repair == Some(Repair::ByRerun)
    }

    /// Carries over what still holds of the same watch's earlier trouble.
    pub(super) fn follow_on_from(&mut self, earlier: Self) {
        self.since = earlier.since;
        self.cause = self.cause.take().or(earlier.cause);
        self.request = self.request.take().or(earlier.request);
        // A failure that a later run had followed when it was recorded says nothing of the repair.
        if self.is_hermes_job && self.progress.repair.is_none() {
            self.part = earlier.part;
            self.progress.repair = earlier.progress.repair;
        }
        if self.progress.repair == earlier.progress.repair {
            self.progress.left_untold_at = earlier.progress.left_untold_at;
        }
    }

    /// Notes a failure that changes nothing, so that a reminder can quote it.
    pub(super) fn note_repeat(&mut self, sighting: &Sighting) {
        if self.condition >= Condition::Intermittent {
            self.record_id = Some(sighting.record_id.clone());
            self.last_seen = sighting.ended;
        }
    }

    pub(super) fn pass_with(&mut self, sighting: &Sighting) {
        self.resolution = Some(Resolution::passed_with(sighting));
    }

    pub(super) fn note_unsettled_pass(&mut self, sighting: &Sighting) {
        self.progress = JobProgress {
            unsettled_pass: Some(Resolution::passed_with(sighting)),
            ..JobProgress::default()
        };
    }

    pub(super) fn passed_at(&self) -> Option<Millis> {
        match self.resolution {
            Some(Resolution::Passed { at, .. }) => Some(at),
            _ => None,
        }
    }

    pub fn pass_id(&self) -> Option<&String> {
        match self
            .resolution
            .as_ref()
            .or(self.progress.unsettled_pass.as_ref())
        {
            Some(Resolution::Passed { record_id, .. }) => Some(record_id),
            _ => None,
        }
    }

    /// A guard may get no call for hours, so a probe's later pass on the same model, at half the size or more, speaks for
    /// its calls.
    pub(super) fn is_answered_by(&self, pass: &Sighting) -> bool {
        let (Some(failed), Some(passed)) = (&self.request, &pass.request) else {
            return false;
        };
        let is_later_probe =
            pass.part == Part::Lead && !pass.is_traffic() && pass.started >= self.last_seen;
        let is_failing_traffic =
            self.is_traffic && self.is_in_trouble() && self.condition == Condition::Failing;
        is_failing_traffic
            && is_later_probe
            && pass.reason.opens_gates()
            && passed.model == failed.model
            && passed.chars.saturating_mul(2) >= failed.chars
    }

    pub(super) fn has_made(&self, request: Option<&Request>) -> bool {
        request.is_some() && self.request.as_ref() == request
    }

    pub(super) fn model(&self) -> Option<&str> {
        self.request.as_ref().map(|request| request.model.as_str())
    }
}
