//! A laptop lives through a month of outages, flaps, sleep, kills and failed deliveries, with processes side by side.
//!
//! The world knows each episode that it has caused. Every one must be told, and ended, exactly once.

use std::collections::BTreeMap;

use fastrand::Rng;

use super::bench::{MINUTE, job, probe, request, with_watch};
use crate::policy::incidents::{
    Census, Condition, Incident, Ledger, Listed, Listings, Notice, Rules, Sighting, Silences,
};
use crate::policy::roster::{Entry, Listing};
use crate::reason::Reason;
use crate::record::Record;
use crate::sleep_log::{ClockReading, SleepLog};
use crate::time::{self, Millis};
use crate::watch::Source;

const TICK: Millis = 5 * MINUTE;
const MONTH: Millis = 30 * 24 * 60 * MINUTE;
/// After an episode its subject is well for this many ticks, so that the next is another.
const TICKS_OF_REST: usize = 30;
/// An episode is sure after this many ticks at most, and the first process that can deliver must then tell it.
const TICKS_TO_BE_SURE: usize = 8;

/// Each subject is what one incident is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Subject {
    /// A probe, the guard and a job that needs the probe all fail with it.
    Provider,
    Site,
    Backup,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Fault {
    Outage,
    Flap,
    Kills,
    Silence,
}

#[derive(Debug)]
struct Episode {
    fault: Fault,
    age: usize,
    length: usize,
    told: Vec<(Notice, Condition)>,
}

/// A process stores its results, and later takes its turn at the channel unless it is killed first.
enum Step {
    Store(Box<Record>, Option<Box<Record>>),
    Tell,
}

#[derive(Default)]
struct World {
    rng: Rng,
    now: Millis,
    asleep: Millis,
    sleep_log: SleepLog,
    episodes: BTreeMap<Subject, Episode>,
    finished: Vec<Fault>,
    is_channel_down: bool,
    sightings: Vec<Sighting>,
    watches: BTreeMap<String, Vec<Entry>>,
    stored_ledger: Option<String>,
    seen: usize,
}

impl Episode {
    fn is_on(&self) -> bool {
        self.age < self.length
    }

    /// Gives the reason of a run now, or `None` if nothing runs.
    fn reason(&self, failure: Reason) -> Option<Reason> {
        match self.fault {
            _ if !self.is_on() => Some(Reason::Ok),
            Fault::Flap if self.age % 2 == 1 => Some(Reason::Ok),
            Fault::Outage | Fault::Flap => Some(failure),
            Fault::Kills => Some(Reason::Lost),
            Fault::Silence => None,
        }
    }

    fn expected(&self, subject: Subject) -> Vec<(Notice, Condition)> {
        let conditions = match (self.fault, subject) {
            (Fault::Outage | Fault::Kills, _) => vec![Condition::Failing],
            (Fault::Silence, _) => vec![Condition::Overdue],
            (Fault::Flap, Subject::Site) => vec![Condition::Intermittent],
            (Fault::Flap, _) => vec![Condition::Failing, Condition::Failing, Condition::Flapping],
        };
        conditions
            .into_iter()
            .flat_map(|condition| [(Notice::Alert, condition), (Notice::End, condition)])
            .collect()
    }
}

impl World {
    fn one_in(&mut self, count: u32) -> bool {
        self.rng.u32(..count) == 0
    }

    fn tick(&mut self) {
        self.now += TICK;
        if self.one_in(200) {
            self.sleep();
        }
        self.note_clocks();
        if self.one_in(if self.is_channel_down { 3 } else { 30 }) {
            self.is_channel_down = !self.is_channel_down;
        }
        self.begin_episodes();
        let mut processes = self.processes();
        while !processes.is_empty() {
            let chosen = self.rng.usize(..processes.len());
            match processes[chosen].pop() {
                Some(Step::Store(record, root)) => self.store(*record, root.as_deref()),
                Some(Step::Tell) if self.one_in(10) => {}
                Some(Step::Tell) => self.tell(),
                None => drop(processes.swap_remove(chosen)),
            }
        }
        self.age_episodes();
    }

    /// Nothing runs for hours, and then a probe wakes to find its connection dead.
    fn sleep(&mut self) {
        let length = self.rng.i64(1..150) * TICK;
        self.now += length;
        self.asleep += length;
        self.note_clocks();
        if !self
            .episodes
            .get(&Subject::Site)
            .is_some_and(|episode| episode.fault == Fault::Silence)
        {
            self.store(probe("site", Reason::Slept), None);
        }
    }

    fn note_clocks(&mut self) {
        let reading = ClockReading {
            at: self.now,
            awake: self.now - self.asleep,
            asleep: self.asleep,
        };
        self.sleep_log.update(reading, None);
    }

    fn begin_episodes(&mut self) {
        for (subject, faults) in [
            (Subject::Provider, &[Fault::Outage][..]),
            (Subject::Site, &[Fault::Outage, Fault::Flap, Fault::Silence]),
            (
                Subject::Backup,
                &[Fault::Outage, Fault::Flap, Fault::Kills, Fault::Silence],
            ),
        ] {
            if !self.episodes.contains_key(&subject) && self.one_in(60) {
                let fault = faults[self.rng.usize(..faults.len())];
                let length = self.rng.usize(20..120);
                self.episodes.insert(
                    subject,
                    Episode {
                        fault,
                        age: 0,
                        length,
                        told: Vec::new(),
                    },
                );
            }
        }
    }

    fn reason_of(&self, subject: Subject, failure: Reason) -> Option<Reason> {
        self.episodes
            .get(&subject)
            .map_or(Some(Reason::Ok), |episode| episode.reason(failure))
    }

    /// Each process's steps are in reverse order.
    fn processes(&mut self) -> Vec<Vec<Step>> {
        let alone = |record: Record| vec![Step::Tell, Step::Store(Box::new(record), None)];
        let mut processes = Vec::new();
        processes.extend(
            self.reason_of(Subject::Site, Reason::Connect)
                .map(|reason| alone(probe("site", reason))),
        );
        processes.extend(
            self.reason_of(Subject::Backup, Reason::ExitCode)
                .map(|reason| alone(job("backup", reason))),
        );

        let failure = [Reason::Deadline, Reason::Overloaded, Reason::Cut][self.rng.usize(..3)];
        let reason = self.reason_of(Subject::Provider, failure).unwrap();
        processes.push(alone(request(
            "guard",
            reason,
            Source::Client,
            "m",
            400_000,
        )));
        let mut need = request("large", reason, Source::File, "m", 80_000);
        need.id = format!("need at {}", self.now);
        need.started_at.0 = self.now;
        let digest = if reason == Reason::Ok {
            Step::Store(Box::new(job("digest", Reason::Ok)), None)
        } else {
            Step::Store(
                Box::new(job("digest", Reason::Blocked)),
                Some(Box::new(need.clone())),
            )
        };
        processes.push(vec![Step::Tell, digest, Step::Store(Box::new(need), None)]);
        // Somebody tries a small request, which may pass or fail in an outage, and a deploy waits for the site.
        if self.one_in(20)
            && self
                .episodes
                .get(&Subject::Provider)
                .is_some_and(Episode::is_on)
        {
            let small = if self.rng.bool() { reason } else { Reason::Ok };
            processes.push(alone(request("large", small, Source::Override, "m", 1000)));
        }
        if self.one_in(20) && !self.episodes.contains_key(&Subject::Site) {
            processes.push(alone(with_watch(probe("site", Reason::Connect), |watch| {
                watch.muted = true;
            })));
        }
        processes
    }

    fn store(&mut self, mut record: Record, root: Option<&Record>) {
        record.id = self.sightings.len().to_string();
        record.started_at.0 = self.now;
        self.sightings.extend(Sighting::of(&record, root));
        let entry = Entry {
            aim: None,
            definition: None,
            source: Source::File,
            was_configured: true,
            first_run: 0,
            last_run: self.now,
            position: 0,
        };
        self.watches.insert(record.probe, vec![entry]);
    }

    fn tell(&mut self) {
        let rules = Rules::default();
        let mut ledger: Ledger = self
            .stored_ledger
            .as_deref()
            .map_or_else(Ledger::default, |json| serde_json::from_str(json).unwrap());
        for sighting in &self.sightings[self.seen..] {
            ledger.fold(&rules, sighting, &self.sleep_log);
        }
        self.seen = self.sightings.len();
        let listed = Listed {
            listing: Listing::Enabled {
                every: Some(time::duration(2 * TICK)),
            },
            tags: Vec::new(),
        };
        let by_name = ["site", "backup"]
            .map(|name| (name.to_owned(), listed.clone()))
            .into();
        let listings = Listings {
            by_name,
            of_any_other: Listing::Unknown,
        };
        ledger.take_census(
            &rules,
            &Census {
                listings: &listings,
                watches: &self.watches,
                sleep_log: &self.sleep_log,
                now: self.now,
            },
        );
        let due = ledger.due(&rules, &Silences::default(), self.now);
        if !self.is_channel_down {
            for (notice, incident) in due {
                self.hear(notice, &incident);
                ledger.mark_told([incident.id.as_str()], self.now);
            }
            for episode in self.episodes.values() {
                assert!(
                    episode.age <= TICKS_TO_BE_SURE || !episode.told.is_empty(),
                    "not told promptly: {episode:?}"
                );
            }
        }
        self.stored_ledger = Some(serde_json::to_string(&ledger).unwrap());
    }

    fn hear(&mut self, notice: Notice, incident: &Incident) {
        let subject = match incident.members[0].key.name.as_str() {
            "site" => Subject::Site,
            "backup" => Subject::Backup,
            _ => Subject::Provider,
        };
        let episode = self
            .episodes
            .get_mut(&subject)
            .expect("nothing is told while all is well");
        // One message stands for both, if the first could not be delivered in time.
        if notice == Notice::End && !incident.was_told() {
            episode.told.push((Notice::Alert, incident.condition()));
        }
        if notice != Notice::Reminder {
            episode.told.push((notice, incident.condition()));
        }
    }

    fn age_episodes(&mut self) {
        for episode in self.episodes.values_mut() {
            episode.age += 1;
        }
        let is_over =
            |_: &Subject, episode: &mut Episode| episode.age > episode.length + TICKS_OF_REST;
        for (subject, episode) in self.episodes.extract_if(.., is_over) {
            assert_eq!(
                episode.told,
                episode.expected(subject),
                "{subject:?} {episode:?}"
            );
            self.finished.push(episode.fault);
        }
    }
}

#[test]
fn in_a_month_every_incident_is_told_and_none_twice() {
    for seed in 0..3 {
        let mut world = World {
            rng: Rng::with_seed(seed),
            ..World::default()
        };
        world.store(probe("site", Reason::Ok), None);
        world.store(job("backup", Reason::Ok), None);
        while world.now < MONTH {
            world.tick();
        }
        for fault in [Fault::Outage, Fault::Flap, Fault::Kills, Fault::Silence] {
            assert!(
                world.finished.contains(&fault),
                "seed {seed} never had {fault:?}"
            );
        }
        assert!(world.asleep > 0);
    }
}
