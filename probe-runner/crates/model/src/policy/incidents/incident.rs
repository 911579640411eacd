//! An incident is one thing that has gone wrong, with every watch that it touches and all that was told of it.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::member::{Member, Resolution};
use super::sighting::{Cause, Part, Repair, Topic};
use super::silence::Silences;
use super::track::Condition;
use super::wave::{self, JobArrivals};
use crate::time::{self, DAY, HOUR, Millis};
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
    /// Something has happened that is news, though it has no new cause.
    #[serde(rename = "has_spread")]
    has_news: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    wave: Option<JobArrivals>,
    /// It comes from a store that had no watches, and knew neither its aim nor its cause.
    pub(super) is_inherited: bool,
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

impl Incident {
    pub(super) fn new(id: String, topic: Topic, first: Member) -> Self {
        let mut incident = Self {
            id,
            topic,
            members: Vec::new(),
            ended: None,
            told: None,
            has_news: false,
            wave: None,
            is_inherited: false,
        };
        incident.enrol(first);
        incident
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

    /// Gives the members whose end is the incident's: its leads, or all if none is still checked.
    pub fn principals(&self) -> impl Iterator<Item = &Member> {
        let is_checked_lead = |member: &Member| {
            member.part == Part::Lead && member.resolution != Some(Resolution::Unchecked)
        };
        let has_lead = self.members.iter().any(is_checked_lead);
        self.members
            .iter()
            .filter(move |member| !has_lead || member.part == Part::Lead)
    }

    /// Gives the members that a change is about: those with a cause that was not told, else the last to fail.
    pub fn newsworthy(&self) -> Vec<&Member> {
        let in_trouble = || self.principals().filter(|member| member.is_in_trouble());
        let with_new_cause: Vec<_> = in_trouble()
            .filter(|member| self.is_untold(member))
            .collect();
        if !with_new_cause.is_empty() {
            return with_new_cause;
        }
        let last_seen = in_trouble().map(|member| member.last_seen).max();
        in_trouble()
            .filter(|member| Some(member.last_seen) == last_seen)
            .collect()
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

    pub(super) fn enrol(&mut self, mut member: Member) {
        if self.is_of_provider() && member.condition == Condition::Failing {
            wave::stop_waiting_for_unsettled(&mut self.members);
        }
        if member.is_hermes_job {
            self.note_failed_job(&mut member);
        } else {
            self.has_news |= self.is_spread_by(&member);
        }
        match self
            .members
            .iter_mut()
            .find(|known| known.key == member.key)
        {
            Some(known) => {
                let earlier = std::mem::replace(known, member);
                if earlier.is_in_trouble() {
                    known.follow_on_from(earlier);
                }
            }
            None => self.members.push(member),
        }
    }

    /// Ends it if its principals are out of trouble, and says whether it has done so.
    pub(super) fn end_if_over(&mut self, now: Millis) -> bool {
        if self.is_of_provider() {
            wave::accept_unsettled_passes(&mut self.members);
        }
        let is_over = self.is_open() && !self.principals().any(Member::is_in_trouble);
        if is_over {
            self.ended = Some(now);
        }
        is_over
    }

    /// Says whether the next message is to name the jobs that have been repaired.
    pub fn has_outcome(&self) -> bool {
        wave::has_outcome(&self.members)
    }

    fn is_of_provider(&self) -> bool {
        matches!(self.topic, Topic::Provider(_))
    }

    /// A job that fails every time joins no new wave, and so cannot use up the news of one.
    fn note_failed_job(&mut self, job: &mut Member) {
        self.has_news |= wave::is_last_rerun_given_up(&self.members, job);
        if !self.is_of_provider() {
            return;
        }
        if job.progress.repair == Some(Repair::ByPerson) {
            job.progress.left_untold_at = Some(job.last_seen);
        }
        if !self
            .members
            .iter()
            .any(|member| member.is_in_trouble_as(&job.key))
        {
            self.has_news |= self.wave.get_or_insert_default().join(job.last_seen);
        }
    }

    pub(super) fn lift(&mut self, key: &WatchKey) {
        for member in &mut self.members {
            if member.is_in_trouble_as(key) {
                member.resolution = Some(Resolution::Lifted);
            }
        }
    }

    /// Neither a model that stays broken nor an old experiment may hide what happens later.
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
                || (earlier.part == Part::Lead && earlier.model() == member.model())
                || is_of_its_wave(earlier)
        });
        self.is_of_provider()
            && member.part == Part::Lead
            && !is_covered
            && !self.members.is_empty()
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
        let has_new_cause = self.members.iter().any(|member| self.is_untold(member));
        if has_worsened
            || self.has_news
            || has_new_cause
            || wave::has_job_to_name(&self.members, now)
        {
            return Some(Notice::Change);
        }
        let has_silence_ended = silent_until.is_some_and(|until| told.at < until);
        let is_due =
            has_silence_ended || self.has_outcome() || self.is_time_to_remind(told, remind, now);
        is_due.then_some(Notice::Reminder)
    }

    pub(super) fn mark_told(&mut self, now: Millis) {
        let earlier = self.told.take();
        let mut condition = self.condition();
        let mut causes = Vec::new();
        if let Some(earlier) = earlier {
            condition = condition.max(earlier.condition);
            causes = earlier.causes;
        }
        let in_trouble = self.members.iter().filter(|member| member.is_in_trouble());
        for cause in in_trouble.filter_map(|member| member.cause.as_ref()) {
            if !causes.contains(cause) {
                causes.push(cause.clone());
            }
        }
        self.told = Some(Told {
            at: now,
            condition,
            causes,
        });
        self.has_news = false;
        if self.has_outcome() {
            self.members.retain(|member| !member.is_repaired());
        }
        for member in &mut self.members {
            member.progress.left_untold_at = None;
        }
    }

    /// Says whether it came and went while nobody wanted to hear of it.
    pub(super) fn was_silenced_away(&self, silences: &Silences) -> bool {
        let was_covered = |member: &Member| silences.covered(&member.key.name, member.last_seen);
        self.is_unheard_of() && self.principals().all(was_covered)
    }

    fn is_untold(&self, member: &Member) -> bool {
        let told_causes = || self.told.iter().flat_map(|told| &told.causes);
        let is_told = |cause| told_causes().any(|told| told.covers(cause));
        member.is_in_trouble() && member.cause.as_ref().is_some_and(|cause| !is_told(cause))
    }

    pub(super) fn told_at(&self) -> Option<Millis> {
        self.told.as_ref().map(|told| told.at)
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
        let has_failed_again = self.members.iter().any(has_been_seen_since);
        let (has_more_to_say, wait) = match self.condition() {
            Condition::Failing | Condition::Offline => (has_failed_again, remind),
            // What never settles must not stay silent for ever.
            Condition::Intermittent | Condition::Flapping => (has_failed_again, remind.max(DAY)),
            // A second address may have been given up on purpose, and there is no way to say so.
            Condition::Overdue => (self.members[0].part == Part::Lead, remind),
            Condition::Warning => return false,
        };
        has_more_to_say && !remind.is_zero() && time::distance(told.at, now) >= wait
    }
}
