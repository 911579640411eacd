//! A ledger is all that one channel knows: how each troubled watch has been doing, and the incidents.

use std::collections::{BTreeMap, HashSet};
use std::num::NonZeroU16;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::census::{Census, Late};
use super::incident::{Incident, Notice};
use super::member::{Member, Resolution};
use super::register::Register;
use super::sighting::{Grade, Sighting, Topic};
use super::silence::Silences;
use super::track::{Condition, Track, Trouble};
use crate::reason::Reason;
use crate::sleep_log::SleepLog;
use crate::time::{HOUR, Millis};
use crate::watch::WatchKey;

/// A channel that stays broken is owed no more than this many incidents that came and went meanwhile.
const MOST_UNTOLD_ENDINGS: usize = 1000;

#[derive(Clone, Debug)]
pub struct Rules {
    /// This many failures in a row replace the number that each sort of failure takes.
    pub after: Option<NonZeroU16>,
    /// Zero means never.
    pub remind: Duration,
    /// With none, the channel hears of everything.
    pub tags: Vec<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Ledger {
    /// A watch that is doing well has no track.
    #[serde(with = "super::pairs")]
    pub(super) tracks: BTreeMap<WatchKey, Track>,
    /// One that is over stays until that has been told.
    pub(super) incidents: Register,
    /// Each of these names should run, has never done so, and was first missed at this time.
    expected: BTreeMap<String, Millis>,
}

impl Default for Rules {
    fn default() -> Self {
        Self {
            after: None,
            remind: HOUR * 6,
            tags: Vec::new(),
        }
    }
}

impl Rules {
    pub fn covers(&self, tags: &[String]) -> bool {
        self.tags.is_empty() || self.tags.iter().any(|tag| tags.contains(tag))
    }
}

impl Ledger {
    /// A clean pass changes nothing in a calm ledger, and need not be read.
    pub fn is_calm(&self) -> bool {
        self.tracks.is_empty() && self.incidents.is_empty()
    }

    /// Takes in the next result.
    pub fn fold(&mut self, rules: &Rules, sighting: &Sighting, sleep_log: &SleepLog) {
        let may_alert = !sighting.watch.muted && rules.covers(&sighting.watch.tags);
        if sighting.grade == Grade::Unjudged || !(may_alert || sighting.has_passed()) {
            return;
        }
        self.take_over_inherited(sighting);
        self.note_mended_set_up(sighting);
        let threshold = sighting.threshold(rules.after);
        match sighting.grade {
            Grade::Pass | Grade::Warning => self.fold_pass(sighting, threshold, may_alert),
            Grade::Failure => self.fold_failure(sighting, threshold),
            Grade::Offline => {
                if let Some(trouble) = self.track(sighting).note_offline(sighting, sleep_log) {
                    self.enrol(sighting, trouble);
                }
            }
            Grade::Unjudged => {}
        }
        if sighting.grade != Grade::Offline {
            self.note_online(sighting);
        }
        self.close_what_is_over(sighting.ended);
        self.forget_if_blank(&sighting.key);
    }

    /// Takes in who is late, and who is no longer checked.
    pub fn take_census(&mut self, rules: &Rules, census: &Census) {
        let mut late = self.find_late(rules, census);
        self.incidents.change_all_in_trouble(|member| {
            if census.is_unchecked(&member.key, member.last_seen) {
                member.resolution = Some(Resolution::Unchecked);
            } else if member.condition == Condition::Overdue && late.remove(&member.key).is_none() {
                member.resolution = Some(Resolution::Lifted);
            }
        });
        self.close_what_is_over(census.now);
        for (key, late) in late {
            let aim = key.aim.as_deref().unwrap_or_default();
            let id = format!("overdue-{}-{aim}-{}", key.name, late.since);
            let member = Member::overdue(key.clone(), late, census.now);
            self.incidents.enrol(&Topic::Overdue(key), &id, member);
        }
        self.tracks.retain(|key, track| {
            let is_left_over = track.is_in_trouble() && !self.incidents.has_failing(key);
            !is_left_over && !census.is_unchecked(key, census.now)
        });
    }

    /// Gives each incident of which something is to be told now.
    pub fn due(
        &mut self,
        rules: &Rules,
        silences: &Silences,
        now: Millis,
    ) -> Vec<(Notice, Incident)> {
        self.forget_what_nobody_is_owed(silences);
        let mut due = Vec::new();
        for incident in self.incidents.all() {
            if let Some(notice) = incident.notice(rules.remind, silences, now) {
                due.push((notice, incident.clone()));
            }
        }
        due
    }

    /// Notes that what was due of the incidents with these ids has reached the channel.
    pub fn mark_told<'a>(&mut self, ids: impl IntoIterator<Item = &'a str>, now: Millis) {
        let ids: HashSet<_> = ids.into_iter().collect();
        self.incidents.retain(|incident| {
            if !ids.contains(incident.id.as_str()) {
                return true;
            }
            incident.mark_told(now);
            incident.is_open()
        });
    }

    /// A new channel is not told of what was over before it came.
    pub fn forget_ended_before(&mut self, moment: Millis) {
        self.incidents.retain(|incident| {
            let has_just_passed = incident
                .members
                .iter()
                .any(|member| member.passed_at() >= Some(moment));
            !incident.is_unheard_of() || incident.is_inherited || has_just_passed
        });
    }

    fn fold_pass(&mut self, sighting: &Sighting, threshold: usize, may_alert: bool) {
        let track = self.track(sighting);
        if sighting.reason == Reason::Fallback && track.is_in_trouble() && !sighting.is_hermes_job()
        {
            // Only another provider has passed. A job has done its work all the same.
            return;
        }
        track.note_pass(sighting);
        let is_in_trouble = track.is_in_trouble();
        let is_clear_of_warnings = track.is_clear_of_warnings();
        if may_alert && let Some(trouble) = track.lasting_warning(threshold) {
            self.enrol(sighting, trouble);
        }
        self.incidents.change_places_of(&sighting.key, |member| {
            let has_passed = match member.condition {
                Condition::Warning => is_clear_of_warnings,
                Condition::Offline | Condition::Overdue => true,
                Condition::Intermittent | Condition::Flapping | Condition::Failing => {
                    !is_in_trouble
                }
            };
            if has_passed {
                member.pass_with(sighting);
            } else if member.is_hermes_job && member.condition != Condition::Warning {
                member.note_unsettled_pass(sighting);
            }
        });
        self.answer_for_traffic(sighting);
    }

    fn answer_for_traffic(&mut self, pass: &Sighting) {
        let provider = pass.watch.aim.as_ref().and_then(|aim| aim.provider.clone());
        let Some(incident) =
            provider.and_then(|provider| self.incidents.open(&Topic::Provider(provider)))
        else {
            return;
        };
        let mut answered = Vec::new();
        for member in incident
            .members
            .iter_mut()
            .filter(|member| member.is_answered_by(pass))
        {
            member.pass_with(pass);
            answered.push(member.key.clone());
        }
        self.release(&answered);
    }

    fn fold_failure(&mut self, sighting: &Sighting, threshold: usize) {
        let has_recovered = |root: &Sighting| {
            self.tracks
                .get(&root.key)
                .is_some_and(|track| track.has_passed_since(root.started))
        };
        if sighting.root.as_deref().is_some_and(has_recovered) {
            return self.fold_failure(&sighting.without_root(), threshold);
        }
        // A missed slot is no run, so the provider's failure is still the last word.
        if sighting.is_hermes_job() && sighting.reason != Reason::Stale {
            self.leave_other_providers(sighting);
        }
        let trouble = self.track(sighting).note_failure(sighting, threshold);
        // A breaker that opens adds nothing to the failures that opened it.
        let is_aftermath = sighting.cause.is_none()
            && sighting.root.is_none()
            && self.incidents.has_failing(&sighting.key);
        let Some(trouble) = trouble.filter(|_| !is_aftermath) else {
            self.incidents
                .change_places_of(&sighting.key, |member| member.note_repeat(sighting));
            return;
        };
        // What has cost a job needs no second look.
        if let Some(root) = sighting.root.as_ref().filter(|root| !root.watch.muted) {
            let trouble = match root.grade {
                Grade::Warning => Trouble {
                    condition: Condition::Warning,
                    since: root.started,
                },
                _ => self.track(root).confirm(root),
            };
            self.enrol(root, trouble);
        }
        self.enrol(sighting, trouble);
    }

    /// A provider's incident must not wait for a job that something else is failing now.
    fn leave_other_providers(&mut self, job: &Sighting) {
        let places = self.incidents.places_of(&job.key);
        let others: Vec<_> = places
            .map(|(incident, _)| incident.topic.clone())
            .filter(|topic| matches!(topic, Topic::Provider(_)) && *topic != job.topic)
            .collect();
        for topic in others {
            if let Some(incident) = self.incidents.open(&topic) {
                incident.lift(&job.key);
            }
        }
    }

    /// One watch that gets through shows that the machine is online for them all.
    fn note_online(&mut self, sighting: &Sighting) {
        self.track(sighting).note_online();
        let Some(incident) = self.incidents.open(&Topic::Offline) else {
            return;
        };
        if incident
            .members
            .iter()
            .any(|member| member.key == sighting.key)
        {
            for member in &mut incident.members {
                member.resolution.get_or_insert(Resolution::Lifted);
            }
            self.tracks.values_mut().for_each(Track::note_online);
        }
    }

    fn enrol(&mut self, sighting: &Sighting, trouble: Trouble) {
        self.incidents.enrol(
            &sighting.topic,
            &sighting.record_id,
            Member::seen_in(sighting, trouble),
        );
    }

    /// A mistake may keep a run from having an aim. For that watch, each later run that has one is a pass.
    fn note_mended_set_up(&mut self, sighting: &Sighting) {
        let unaimed = sighting.key.without_aim();
        if sighting.key == unaimed || !sighting.is_own_run() || sighting.is_hermes_job() {
            return;
        }
        if let Some(track) = self.tracks.get_mut(&unaimed) {
            track.note_pass(sighting);
            if track.is_in_trouble() {
                return;
            }
        }
        // If it was failing as well, that incident has the recovery.
        let has_recovered = sighting.has_passed() && !self.incidents.has_failing(&sighting.key);
        self.incidents.change_places_of(&unaimed, |member| {
            if has_recovered {
                member.pass_with(sighting);
            } else {
                member.resolution = Some(Resolution::Lifted);
            }
        });
        self.forget_if_blank(&unaimed);
    }

    fn find_late(&mut self, rules: &Rules, census: &Census) -> BTreeMap<WatchKey, Late> {
        let mut late = BTreeMap::new();
        let expected_before = std::mem::take(&mut self.expected);
        for (name, listed) in &census.listings.by_name {
            if listed.listing.every().is_none() || !rules.covers(&listed.tags) {
                continue;
            }
            late.extend(census.late(name, listed.listing));
            if !census.watches.contains_key(name) {
                let since = expected_before.get(name).copied().unwrap_or(census.now);
                self.expected.insert(name.clone(), since);
                if listed
                    .listing
                    .is_late_after(census.sleep_log.awake_between(since, census.now))
                {
                    late.insert(
                        WatchKey {
                            name: name.clone(),
                            aim: None,
                        },
                        Late {
                            since,
                            is_main: true,
                        },
                    );
                }
            }
        }
        late
    }

    fn close_what_is_over(&mut self, now: Millis) {
        let left_behind = self.incidents.close_what_is_over(now);
        self.release(&left_behind);
    }

    /// Lets the next failure of these watches be a new incident, unless they are still part of one.
    fn release(&mut self, keys: &[WatchKey]) {
        for key in keys {
            if !self.incidents.has_failing(key)
                && let Some(track) = self.tracks.get_mut(key)
            {
                track.end_trouble();
            }
        }
    }

    fn forget_what_nobody_is_owed(&mut self, silences: &Silences) {
        let unheard_of = self
            .incidents
            .all()
            .filter(|incident| incident.is_unheard_of());
        let mut excess = unheard_of.count().saturating_sub(MOST_UNTOLD_ENDINGS);
        self.incidents.retain(|incident| {
            if excess > 0 && incident.is_unheard_of() {
                excess -= 1;
                return false;
            }
            !incident.was_silenced_away(silences)
        });
    }

    /// A warning is over only after several clean runs, which its track must count.
    fn forget_if_blank(&mut self, key: &WatchKey) {
        let is_warned_of = self
            .incidents
            .places_of(key)
            .any(|(_, member)| member.condition == Condition::Warning);
        if !is_warned_of && self.tracks.get(key).is_some_and(Track::is_blank) {
            self.tracks.remove(key);
        }
    }

    pub(super) fn track(&mut self, sighting: &Sighting) -> &mut Track {
        self.tracks.entry(sighting.key.clone()).or_default()
    }
}
