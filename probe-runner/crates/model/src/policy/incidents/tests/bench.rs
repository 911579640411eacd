//! A bench feeds one ledger with runs, and says in words what its channel was told.

use std::collections::BTreeMap;
use std::time::Duration;

use serde_json::json;

use crate::kind::Kind;
use crate::policy::incidents::{
    Census, Incident, Ledger, Listed, Listings, Notice, Rules, Sighting, Silences,
};
use crate::policy::roster::{Entry, Listing};
use crate::reason::Reason;
use crate::record::Record;
use crate::sleep_log::SleepLog;
use crate::time::{self, Millis};
use crate::watch::{Aim, ProviderSite, Source, Watch};

pub const MINUTE: Millis = 60_000;

#[derive(Default)]
pub struct Bench {
    pub rules: Rules,
    pub silences: Silences,
    pub now: Millis,
    pub ledger: Ledger,
}

pub fn probe(name: &str, reason: Reason) -> Record {
    let mut record = Record::begin(String::new(), name, Kind::named("command"), 0);
    record.set_reason(reason);
    record.watch = Some(Watch {
        configured: true,
        ..Watch::default()
    });
    record
}

pub fn job(name: &str, reason: Reason) -> Record {
    with_watch(probe(name, reason), |watch| watch.settled = true)
}

/// Gives a run of two attempts at the one provider.
pub fn request(name: &str, reason: Reason, source: Source, model: &str, chars: u64) -> Record {
    let mut record = with_watch(probe(name, reason), |watch| {
        watch.aim = Some(Aim {
            id: format!("{model} {chars}"),
            definition: String::new(),
            source,
            address: String::new(),
            provider: Some(ProviderSite {
                name: "ark".to_owned(),
                origin: String::new(),
            }),
            model: Some(model.to_owned()),
            size: None,
        });
    });
    let attempt = json!({
        "attempt": 1, "role": "main", "reason": reason, "started_at": record.started_at, "duration_ms": 0,
        "provider": "ark", "model": model, "prompt_chars": chars,
    });
    record.attempts = serde_json::from_value(json!([attempt, attempt])).unwrap();
    record
}

pub fn with_watch(mut record: Record, change: impl FnOnce(&mut Watch)) -> Record {
    change(record.watch.as_mut().unwrap());
    record
}

pub fn listings_of(name: &str, listing: Listing) -> Listings {
    let listed = Listed {
        listing,
        tags: Vec::new(),
    };
    Listings {
        by_name: BTreeMap::from([(name.to_owned(), listed)]),
        of_any_other: Listing::Unknown,
    }
}

impl Bench {
    /// Runs something a minute after the last, and gives what is told then.
    pub fn run(&mut self, record: Record) -> String {
        self.fold(record, None);
        self.tell()
    }

    pub fn run_blocked(&mut self, name: &str, need: Record) -> String {
        let need = self.fold(need, None);
        self.fold(job(name, Reason::Blocked), Some(&need));
        self.tell()
    }

    pub fn fold(&mut self, mut record: Record, root: Option<&Record>) -> Record {
        self.now += MINUTE;
        record.id = self.now.to_string();
        record.started_at.0 = self.now;
        if let Some(sighting) = Sighting::of(&record, root) {
            self.ledger
                .fold(&self.rules, &sighting, &SleepLog::default());
        }
        record
    }

    pub fn wait(&mut self, duration: Duration) {
        self.now += time::millis(duration);
    }

    pub fn take_census(
        &mut self,
        listings: &Listings,
        watches: &BTreeMap<String, Vec<Entry>>,
    ) -> String {
        let census = Census {
            listings,
            watches,
            sleep_log: &SleepLog::default(),
            now: self.now,
        };
        self.ledger.take_census(&self.rules, &census);
        self.tell()
    }

    /// The ledger goes through JSON, since every command is a new process.
    pub fn tell(&mut self) -> String {
        let due = self.ledger.due(&self.rules, &self.silences, self.now);
        self.ledger.mark_told(
            due.iter().map(|(_, incident)| incident.id.as_str()),
            self.now,
        );
        let told: Vec<_> = due
            .iter()
            .map(|(notice, incident)| describe(*notice, incident))
            .collect();
        self.ledger = serde_json::from_value(json!(self.ledger)).unwrap();
        told.join("; ")
    }
}

fn describe(notice: Notice, incident: &Incident) -> String {
    let names: Vec<_> = incident
        .members
        .iter()
        .map(|member| member.key.name.as_str())
        .collect();
    let names = names.join("+");
    match notice {
        Notice::Alert => format!("{:?} {names}", incident.condition()).to_lowercase(),
        Notice::Change => format!("change {names}"),
        Notice::Reminder => format!("reminder {names}"),
        Notice::End => format!("end {names}"),
    }
}
