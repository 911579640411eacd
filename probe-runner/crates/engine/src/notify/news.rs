//! A piece of news is what one channel is to be told of one incident, with the records that show it.

use std::collections::HashSet;

use model::policy::guard::GuardCall;
use model::policy::incidents::{Condition, Incident, Member, Notice, Resolution, Topic};
use model::record::Record;
use model::time::Millis;
use serde::Serialize;
use store::Database;

#[derive(Clone)]
pub struct News {
    pub incident: String,
    pub notice: Notice,
    pub condition: Condition,
    pub was_told: bool,
    /// There is one if the incident is a provider's outage.
    pub provider: Option<String>,
    /// The principals come first, and there is always one.
    pub items: Vec<Item>,
}

/// This is what there is to say of one watch.
#[derive(Clone)]
pub struct Item {
    pub name: String,
    pub event: Development,
    pub condition: Condition,
    pub since: Millis,
    /// The incident is about it, and not merely something that it suffers from.
    pub is_principal: bool,
    pub is_hermes_job: bool,
    /// This is its last bad result. There is none if it is overdue, or the record has been deleted.
    pub failure: Option<Record>,
    pub pass: Option<Record>,
    /// The guard has spent this many tokens on fallbacks during the incident.
    pub fallback_tokens: u64,
}

/// The most urgent comes first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Development {
    Alert,
    Reminder,
    Recovery,
    /// It has not passed, but is no longer overdue, offline, kept from running by a mistake, or failed by this provider.
    Lifted,
    Unchecked,
    /// What stopped it is over, and it has not passed since.
    Pending,
}

impl News {
    pub fn of(
        notice: Notice,
        incident: &Incident,
        unstored: &[Record],
        database: Option<&Database>,
    ) -> Result<Self, store::Error> {
        let principals: HashSet<_> = incident.principals().map(|member| &member.key).collect();
        let newsworthy: HashSet<_> = incident
            .newsworthy()
            .into_iter()
            .map(|member| &member.key)
            .collect();
        let has_outcome = incident.has_outcome();
        let mut items = Vec::new();
        for member in &incident.members {
            let is_part_of_outcome = has_outcome && member.is_repaired();
            if incident.is_open() && !member.is_in_trouble() && !is_part_of_outcome {
                continue;
            }
            let find =
                |id: Option<&String>| id.map_or(Ok(None), |id| find_record(id, unstored, database));
            let failure = find(member.record_id.as_ref())?;
            let is_guard_call = failure.as_ref().and_then(GuardCall::of).is_some();
            items.push(Item {
                name: member.key.name.clone(),
                event: event_of(member, notice, newsworthy.contains(&member.key)),
                condition: member.condition,
                since: member.since,
                is_principal: principals.contains(&member.key),
                is_hermes_job: member.is_hermes_job,
                pass: find(member.pass_id())?,
                fallback_tokens: match database {
                    Some(database) if is_guard_call => {
                        database.fallback_tokens_of(&member.key.name, member.since)?
                    }
                    _ => 0,
                },
                failure,
            });
        }
        items.sort_by_key(|item| (!item.is_principal, item.event));
        Ok(Self {
            incident: incident.id.clone(),
            notice,
            condition: incident.condition(),
            was_told: incident.was_told(),
            provider: match &incident.topic {
                Topic::Provider(site) => Some(site.name.clone()),
                _ => None,
            },
            items,
        })
    }

    pub fn event(&self) -> Development {
        self.items[0].event
    }
}

impl Item {
    pub fn latest(&self) -> Option<&Record> {
        self.pass.as_ref().or(self.failure.as_ref())
    }
}

pub fn find_record(
    id: &str,
    unstored: &[Record],
    database: Option<&Database>,
) -> Result<Option<Record>, store::Error> {
    if let Some(record) = unstored.iter().find(|record| record.id == id) {
        return Ok(Some(record.clone()));
    }
    database.map_or(Ok(None), |database| database.record(id))
}

fn event_of(member: &Member, notice: Notice, is_newsworthy: bool) -> Development {
    match (&member.resolution, notice) {
        (Some(Resolution::Passed { .. }), _) => Development::Recovery,
        (Some(Resolution::Lifted), _) => Development::Lifted,
        (Some(Resolution::Unchecked), _) => Development::Unchecked,
        (None, Notice::Alert) => Development::Alert,
        (None, Notice::Change) if is_newsworthy => Development::Alert,
        (None, Notice::Change | Notice::Reminder) => Development::Reminder,
        (None, Notice::End) => Development::Pending,
    }
}
