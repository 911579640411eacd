//! A store from before there were watches knew an outage only by its name. That name's next run takes it over.

use super::incident::Member;
use super::ledger::Ledger;
use super::look::{Look, Outcome, Topic};
use super::track::{Condition, Trouble};
use crate::record::Record;
use crate::time::Millis;
use crate::watch::Watch;

impl Ledger {
    /// `latest` is the last result under the outage's name.
    pub fn inherit(&mut self, latest: &Record, since: Millis, told_at: Option<Millis>) {
        let Some(look) = Look::under(Watch::default(), latest) else {
            return;
        };
        let topic = Topic::Failure(look.key.clone());
        let mut member = Member::seen_in(
            &look,
            Trouble {
                condition: Condition::Failing,
                since,
            },
        );
        if look.has_passed() {
            member.pass_with(&look);
        }
        self.incidents.enrol(&topic, &look.record_id, member);
        if let Some(incident) = self.incidents.open(&topic) {
            incident.is_inherited = true;
        }
        self.mark_as_told_then(&topic, told_at);
        self.incidents.close_what_is_over(look.ended);
    }

    pub(super) fn take_over_inherited(&mut self, look: &Look) {
        let unaimed = look.key.without_aim();
        let place = self
            .incidents
            .places_of(&unaimed)
            .find(|(incident, _)| incident.is_inherited);
        let Some((inherited, earlier)) = place else {
            return;
        };
        let is_its_heir = look.is_own_run() || earlier.has_made(look.request.as_ref());
        if !is_its_heir || look.outcome == Outcome::Offline {
            return;
        }
        let id = inherited.id.clone();
        let told_at = inherited.told_at();
        let mut heir = Member::seen_in(
            look,
            Trouble {
                condition: Condition::Failing,
                since: earlier.since,
            },
        );
        heir.record_id.clone_from(&earlier.record_id);
        let topic = if look.has_passed() {
            Topic::Failure(look.key.clone())
        } else {
            look.topic.clone()
        };
        self.incidents.retain(|incident| incident.id != id);
        self.incidents.enrol(&topic, &id, heir);
        self.track(look).confirm(look);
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
