//! The register holds a ledger's incidents, so that a result finds its own without reading them all.

use std::collections::{BTreeSet, HashMap};

use serde::{Deserialize, Serialize, Serializer};

use super::incident::Incident;
use super::member::Member;
use super::sighting::Topic;
use super::track::Condition;
use crate::time::Millis;
use crate::watch::WatchKey;

/// This is an incident's place in the list.
type Number = usize;

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(from = "Vec<Incident>")]
pub(super) struct Register {
    incidents: Vec<Incident>,
    open_by_topic: HashMap<Topic, Number>,
    by_member: HashMap<WatchKey, BTreeSet<Number>>,
    /// These have been lent out since the last `close_what_is_over`.
    touched: BTreeSet<Number>,
}

impl Register {
    pub fn is_empty(&self) -> bool {
        self.incidents.is_empty()
    }

    pub fn all(&self) -> impl Iterator<Item = &Incident> {
        self.incidents.iter()
    }

    pub fn open(&mut self, topic: &Topic) -> Option<&mut Incident> {
        let number = *self.open_by_topic.get(topic)?;
        self.touched.insert(number);
        Some(&mut self.incidents[number])
    }

    /// Puts a member in the open incident of a topic, or in a new one with this id.
    pub fn enrol(&mut self, topic: &Topic, id: &str, member: Member) {
        let Some(&number) = self.open_by_topic.get(topic) else {
            self.add(Incident::new(id.to_owned(), topic.clone(), member));
            return;
        };
        self.by_member
            .entry(member.key.clone())
            .or_default()
            .insert(number);
        self.incidents[number].enrol(member);
        self.touched.insert(number);
    }

    /// Gives each place where a watch is in trouble, also in an incident that is over.
    pub fn places_of(&self, key: &WatchKey) -> impl Iterator<Item = (&Incident, &Member)> {
        let incidents = self
            .by_member
            .get(key)
            .into_iter()
            .flatten()
            .map(|number| &self.incidents[*number]);
        incidents.filter_map(move |incident| {
            Some((
                incident,
                incident
                    .members
                    .iter()
                    .find(|member| member.is_in_trouble_as(key))?,
            ))
        })
    }

    pub fn change_places_of(&mut self, key: &WatchKey, mut change: impl FnMut(&mut Member)) {
        for number in self.by_member.get(key).into_iter().flatten() {
            let members = self.incidents[*number].members.iter_mut();
            for member in members.filter(|member| member.is_in_trouble_as(key)) {
                change(member);
                self.touched.insert(*number);
            }
        }
    }

    /// Visits every member in trouble in an open incident.
    pub fn change_all_in_trouble(&mut self, change: impl FnMut(&mut Member)) {
        self.touched.extend(self.open_by_topic.values());
        let open = self
            .incidents
            .iter_mut()
            .filter(|incident| incident.is_open());
        open.flat_map(|incident| &mut incident.members)
            .filter(|member| member.is_in_trouble())
            .for_each(change);
    }

    /// Says whether a watch's failures are part of an open incident.
    pub fn has_failing(&self, key: &WatchKey) -> bool {
        self.places_of(key).any(|(incident, member)| {
            incident.is_open() && member.condition >= Condition::Intermittent
        })
    }

    /// Ends each incident whose principals are out of trouble, and gives the followers that it leaves behind.
    pub fn close_what_is_over(&mut self, now: Millis) -> Vec<WatchKey> {
        let mut left_behind = Vec::new();
        for number in std::mem::take(&mut self.touched) {
            let incident = &mut self.incidents[number];
            if incident.end_if_over(now) {
                self.open_by_topic.remove(&incident.topic);
                let followers = incident
                    .members
                    .iter()
                    .filter(|member| member.is_in_trouble());
                left_behind.extend(followers.map(|member| member.key.clone()));
            }
        }
        left_behind
    }

    /// `keep` may change an incident, since the indexes are built again.
    pub fn retain(&mut self, keep: impl FnMut(&mut Incident) -> bool) {
        let mut incidents = std::mem::take(&mut self.incidents);
        incidents.retain_mut(keep);
        *self = incidents.into();
    }

    fn add(&mut self, incident: Incident) {
        let number = self.incidents.len();
        if incident.is_open() {
            self.open_by_topic.insert(incident.topic.clone(), number);
        }
        for member in &incident.members {
            self.by_member
                .entry(member.key.clone())
                .or_default()
                .insert(number);
        }
        self.incidents.push(incident);
    }
}

impl From<Vec<Incident>> for Register {
    fn from(incidents: Vec<Incident>) -> Self {
        let mut register = Self::default();
        for incident in incidents {
            register.add(incident);
        }
        register
    }
}

impl PartialEq for Register {
    fn eq(&self, other: &Self) -> bool {
        self.incidents == other.incidents
    }
}

impl Serialize for Register {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.incidents.serialize(serializer)
    }
}
