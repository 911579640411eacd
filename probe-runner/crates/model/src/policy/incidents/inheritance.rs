//! A store from before there were watches knew an outage only by its name. That name's next run takes it over.

use super::ledger::Ledger;
use super::member::Member;
use super::sighting::{Grade, Sighting, Topic};
use super::track::{Condition, Trouble};
use crate::record::Record;
use crate::time::Millis;
use crate::watch::Watch;

impl Ledger {
    /// `latest` is the last result under the outage's name.
    pub fn inherit(&mut self, latest: &Record, since: Millis, told_at: Option<Millis>) {
        let Some(sighting) = Sighting::under(Watch::default(), latest) else {
            return;
        };
        let topic = Topic::Failure(sighting.key.clone());
        let mut member = Member::seen_in(
            &sighting,
            Trouble {
                condition: Condition::Failing,
                since,
            },
        );
        if sighting.has_passed() {
            member.pass_with(&sighting);
        }
        self.incidents.enrol(&topic, &sighting.record_id, member);
        if let Some(incident) = self.incidents.open(&topic) {
            incident.is_inherited = true;
        }
        self.mark_as_told_then(&topic, told_at);
        self.incidents.close_what_is_over(sighting.ended);
    }

    pub(super) fn take_over_inherited(&mut self, sighting: &Sighting) {
        let unaimed = sighting.key.without_aim();
        let place = self
            .incidents
            .places_of(&unaimed)
            .find(|(incident, _)| incident.is_inherited);
        let Some((inherited, earlier)) = place else {
            return;
        };
        let is_its_heir = sighting.is_own_run() || earlier.has_made(sighting.request.as_ref());
        if !is_its_heir || sighting.grade == Grade::Offline {
            return;
        }
        let id = inherited.id.clone();
        let told_at = inherited.told_at();
        let mut heir = Member::seen_in(
            sighting,
            Trouble {
                condition: Condition::Failing,
                since: earlier.since,
            },
        );
        heir.record_id.clone_from(&earlier.record_id);
        let topic = if sighting.has_passed() {
            Topic::Failure(sighting.key.clone())
        } else {
            sighting.topic.clone()
        };
        self.incidents.retain(|incident| incident.id != id);
        self.incidents.enrol(&topic, &id, heir);
        self.track(sighting).confirm(sighting);
        self.mark_as_told_then(&topic, told_at);
    }

    fn mark_as_told_then(&mut self, topic: &Topic, told_at: Option<Millis>) {
        if let Some(told_at) = told_at
            && let Some(incident) = self.incidents.open(topic)
        {
            incident.mark_told(told_at);
        }
    }
}
