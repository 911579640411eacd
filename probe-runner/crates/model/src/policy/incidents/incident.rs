//! An incident is one thing that has gone wrong, with every watch that it touches and all that was told of it.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::look::{Cause, Look, Part, Request, Topic};
use super::silence::Silences;
use super::track::{Condition, Trouble};
use crate::time::{self, HOUR, Millis};
use crate::watch::WatchKey;

/// Another model that fails this long after those in a provider's incident is news, whatever its cause.
const SAME_WAVE: Duration = HOUR;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Incident {
    pub id: String,
    pub topic: Topic,
    pub members: Vec<Member>,
    pub ended: Option<Millis>,
    told: Option<Told>,
    has_spread: bool,
    /// It comes from a store that had no watches, and knew neither its aim nor its cause.
    pub(super) is_inherited: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Member {
    pub key: WatchKey,
    pub part: Part,
    pub condition: Condition,
    pub since: Millis,
    /// This is its latest bad result. One that is overdue has none.
    pub record_id: Option<String>,
    /// There is none while it is in trouble.
    pub ending: Option<Ending>,
    pub(super) last_seen: Millis,
    cause: Option<Cause>,
    request: Option<Request>,
    is_traffic: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Ending {
    Passed {
        record_id: String,
        at: Millis,
    },
    /// It is no longer overdue, or no longer offline, but it has not passed.
    Lifted,
    Unchecked,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Told {
    at: Millis,
    condition: Condition,
    causes: Vec<Cause>,
}

/// The most urgent comes first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Notice {
    Alert,
    /// It has a new cause, has spread, or has settled into failing.
    Change,
    Reminder,
    End,
}

impl Member {
    pub(super) fn seen_in(look: &Look, trouble: Trouble) -> Self {
        Self {
            key: look.key.clone(),
            part: look.part,
            condition: trouble.condition,
            since: trouble.since,
            record_id: Some(look.record_id.clone()),
            ending: None,
            last_seen: look.ended,
            cause: look.cause,
            request: look.request.clone(),
            is_traffic: look.is_traffic(),
        }
    }

    pub(super) fn overdue(key: WatchKey, since: Millis, now: Millis) -> Self {
        Self {
            key,
            part: Part::Lead,
            condition: Condition::Overdue,
            since,
            record_id: None,
            ending: None,
            last_seen: now,
            cause: None,
            request: None,
            is_traffic: false,
        }
    }

    pub fn is_in_trouble(&self) -> bool {
        self.ending.is_none()
    }

    pub(super) fn is_in_trouble_as(&self, key: &WatchKey) -> bool {
        self.is_in_trouble() && self.key == *key
    }

    pub(super) fn pass_with(&mut self, look: &Look) {
        self.ending = Some(Ending::Passed {
            record_id: look.record_id.clone(),
            at: look.ended,
        });
    }

    pub(super) fn passed_at(&self) -> Option<Millis> {
        match self.ending {
            Some(Ending::Passed { at, .. }) => Some(at),
            _ => None,
        }
    }

    pub fn pass_id(&self) -> Option<&String> {
        match &self.ending {
            Some(Ending::Passed { record_id, .. }) => Some(record_id),
            _ => None,
        }
    }

    /// A guard may get no call for hours, so a probe's later pass on the same model, at half the size or more, speaks for
    /// its calls.
    pub(super) fn is_answered_by(&self, pass: &Look) -> bool {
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

impl Incident {
    pub(super) fn new(id: String, topic: Topic, first: Member) -> Self {
        Self {
            id,
            topic,
            members: vec![first],
            ended: None,
            told: None,
            has_spread: false,
            is_inherited: false,
        }
    }

    pub fn is_open(&self) -> bool {
        self.ended.is_none()
    }

    pub fn was_told(&self) -> bool {
        self.told.is_some()
    }

    /// Says whether it is over, and was never told.
    pub(super) fn is_unheard_of(&self) -> bool {
        !self.is_open() && !self.was_told()
    }

    /// Gives the members whose end is the incident's: its leads, or all if it has none.
    pub(super) fn principals(&self) -> impl Iterator<Item = &Member> {
        let has_lead = self.has_lead();
        self.members
            .iter()
            .filter(move |member| !has_lead || member.part == Part::Lead)
    }

    pub fn is_principal(&self, member: &Member) -> bool {
        member.part == Part::Lead || !self.has_lead()
    }

    fn has_lead(&self) -> bool {
        self.members.iter().any(|member| member.part == Part::Lead)
    }

    /// A warning that keeps jobs from running is as bad as they are.
    pub fn condition(&self) -> Condition {
        let is_present = |member: &&Member| member.is_in_trouble() || !self.is_open();
        let deciding: Vec<_> = match self.topic {
            Topic::Warning(_) => self.members.iter().filter(is_present).collect(),
            _ => self.principals().filter(is_present).collect(),
        };
        let worst = deciding.iter().map(|member| member.condition).max();
        worst.unwrap_or(Condition::Failing)
    }

    pub(super) fn member_in_trouble(&mut self, key: &WatchKey) -> Option<&mut Member> {
        self.members
            .iter_mut()
            .find(|member| member.is_in_trouble_as(key))
    }

    pub(super) fn enrol(&mut self, mut member: Member) {
        if std::mem::take(&mut self.is_inherited)
            && let Some(told) = &mut self.told
        {
            told.causes.extend(member.cause);
        }
        self.has_spread |= self.is_spread_by(&member);
        let Some(known) = self
            .members
            .iter_mut()
            .find(|known| known.key == member.key)
        else {
            self.members.push(member);
            return;
        };
        if known.is_in_trouble() {
            member.since = known.since;
            member.cause = member.cause.or(known.cause);
            member.request = member.request.or(known.request.take());
        }
        *known = member;
    }

    /// One model that stays broken must not hide what later happens to another.
    fn is_spread_by(&self, member: &Member) -> bool {
        let in_trouble = || {
            self.members
                .iter()
                .filter(|earlier| earlier.is_in_trouble())
        };
        let is_of_its_wave =
            |earlier: &Member| time::between(earlier.since, member.since) < SAME_WAVE;
        let is_covered = in_trouble().any(|earlier| {
            earlier.key == member.key
                || earlier.model() == member.model()
                || is_of_its_wave(earlier)
        });
        matches!(self.topic, Topic::Provider(_)) && member.part == Part::Lead && !is_covered
    }

    /// Gives the watch of `look` the place that `unaimed` has here, and says which topic then fits.
    pub(super) fn rename(&mut self, unaimed: &WatchKey, look: &Look) -> Topic {
        for member in self
            .members
            .iter_mut()
            .filter(|member| member.key == *unaimed)
        {
            member.key = look.key.clone();
        }
        if self.is_inherited && matches!(look.topic, Topic::Provider(_)) {
            return look.topic.clone();
        }
        let mut topic = self.topic.clone();
        if let Topic::Failure(key) | Topic::Warning(key) | Topic::Overdue(key) = &mut topic
            && key == unaimed
        {
            key.clone_from(&look.key);
        }
        topic
    }

    /// Gives what is due, if anything is. `remind` is zero for never.
    pub(super) fn notice(
        &self,
        remind: Duration,
        silences: &Silences,
        now: Millis,
    ) -> Option<Notice> {
        let silent_until = self.silent_until(silences);
        if silent_until.is_some_and(|until| now < until) {
            return None;
        }
        if !self.is_open() {
            return Some(Notice::End);
        }
        let Some(told) = &self.told else {
            return Some(Notice::Alert);
        };
        let has_worsened =
            self.condition() == Condition::Failing && told.condition != Condition::Failing;
        if has_worsened
            || self.has_spread
            || self.causes().any(|cause| !told.causes.contains(&cause))
        {
            return Some(Notice::Change);
        }
        let has_silence_ended = silent_until.is_some_and(|until| told.at < until);
        (has_silence_ended || self.is_time_to_remind(told, remind, now)).then_some(Notice::Reminder)
    }

    pub(super) fn mark_told(&mut self, now: Millis) {
        let earlier = self.told.take();
        let mut condition = self.condition();
        let mut causes = Vec::new();
        if let Some(earlier) = earlier {
            condition = condition.max(earlier.condition);
            causes = earlier.causes;
        }
        for cause in self.causes() {
            if !causes.contains(&cause) {
                causes.push(cause);
            }
        }
        self.told = Some(Told {
            at: now,
            condition,
            causes,
        });
        self.has_spread = false;
    }

    /// Says whether it came and went while nobody wanted to hear of it.
    pub(super) fn was_silenced_away(&self, silences: &Silences) -> bool {
        let was_covered = |member: &Member| silences.covered(&member.key.name, member.last_seen);
        self.is_unheard_of() && self.principals().all(was_covered)
    }

    fn causes(&self) -> impl Iterator<Item = Cause> {
        self.members
            .iter()
            .filter(|member| member.is_in_trouble())
            .filter_map(|member| member.cause)
    }

    /// It is held only while all that it is about are silenced.
    fn silent_until(&self, silences: &Silences) -> Option<Millis> {
        let concerned = self
            .principals()
            .filter(|member| member.is_in_trouble() || !self.is_open());
        let ends =
            concerned.map(|member| silences.over(&member.key.name).map(|silence| silence.until));
        ends.min().flatten()
    }

    /// The distance counts both ways, so that a clock set back cannot silence reminders.
    fn is_time_to_remind(&self, told: &Told, remind: Duration, now: Millis) -> bool {
        let has_been_seen_since = |member: &Member| {
            member.is_in_trouble() && (member.last_seen > told.at || told.at > now)
        };
        let has_more_to_say = match self.condition() {
            Condition::Failing | Condition::Offline => self.members.iter().any(has_been_seen_since),
            Condition::Overdue => true,
            Condition::Warning | Condition::Intermittent | Condition::Flapping => false,
        };
        has_more_to_say && !remind.is_zero() && time::distance(told.at, now) >= remind
    }
}
