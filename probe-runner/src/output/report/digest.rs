//! History boiled down to what the page shows, in one pass.

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::Result;
use jiff::civil::Date;
use jiff::tz::TimeZone;
use model::policy::summary::{Brief, Summary, Tally};
use model::reason::{Reason, Status};
use model::record::Record;
use model::time::{self, Millis};
use store::{BreakerEvent, Database, Filter};

pub const BUCKETS: usize = 90;
const MOST_EVIDENCE: usize = 600;

pub struct Digest {
    pub from: Millis,
    pub to: Millis,
    pub summary: Summary,
    pub tracks: BTreeMap<String, Track>,
    pub failures_by_day: BTreeMap<Date, [usize; 24]>,
    /// Ongoing ones first, then newest first.
    pub incidents: Vec<Incident>,
    pub evidence: Vec<Record>,
    pub troubled_runs: usize,
    pub breaker_events: Vec<BreakerEvent>,
}

pub struct Track {
    pub buckets: Vec<Bucket>,
    /// The incident that the runs just seen belong to. They come newest first.
    incident: Option<usize>,
    has_passed_since: bool,
}

#[derive(Clone, Default)]
pub struct Bucket {
    pub worst: Option<Status>,
    pub runs: usize,
    pub failures: usize,
    pub first_tokens: Vec<u64>,
}

pub struct Incident {
    pub probe: String,
    pub from: Millis,
    pub to: Millis,
    pub failures: usize,
    /// Of its first failure.
    pub reason: Reason,
    pub ongoing: bool,
}

impl Digest {
    pub fn read(
        database: &Database,
        period: Duration,
        to: Millis,
        zone: &TimeZone,
    ) -> Result<Self> {
        let since = to - time::millis(period);
        let from = database
            .first_start(since)?
            .unwrap_or(since)
            .min(to - time::millis(time::HOUR));
        let (mut tally, mut tracks, mut incidents) = (
            Tally::default(),
            BTreeMap::<String, Track>::new(),
            Vec::new(),
        );
        let (mut failures_by_day, mut troubled, mut troubled_runs) =
            (BTreeMap::<_, [usize; 24]>::new(), Vec::new(), 0);
        database.each_brief(
            &Filter {
                since: Some(since),
                ..Filter::default()
            },
            |run| {
                tally.add(&run);
                let new_track = || Track {
                    buckets: vec![Bucket::default(); BUCKETS],
                    incident: None,
                    has_passed_since: false,
                };
                let track = match tracks.get_mut(run.probe) {
                    Some(track) => track,
                    None => tracks.entry(run.probe.to_owned()).or_insert_with(new_track),
                };
                track.add(
                    &run,
                    ((run.at - from) as i128 * BUCKETS as i128 / (to - from) as i128) as usize,
                    &mut incidents,
                );
                if run.reason.failed() {
                    let time = zone.to_datetime(time::timestamp(run.at));
                    failures_by_day.entry(time.date()).or_default()[time.hour() as usize] += 1;
                }
                if !run.reason.succeeded() && !run.reason.turned_away() {
                    troubled_runs += 1;
                    troubled.extend((troubled.len() < MOST_EVIDENCE).then_some(run.position));
                }
            },
        )?;
        incidents.sort_by_key(|incident| !incident.ongoing);
        let evidence = troubled
            .into_iter()
            .filter_map(|position| database.at_position(position).transpose())
            .collect::<Result<_, _>>()?;
        Ok(Self {
            from,
            to,
            summary: tally.summarise(zone),
            tracks,
            failures_by_day,
            incidents,
            evidence,
            troubled_runs,
            breaker_events: database.breaker_events()?,
        })
    }

    pub fn bucket(&self) -> Duration {
        time::between(self.from, self.to) / BUCKETS as u32
    }
}

impl Track {
    fn add(&mut self, run: &Brief, bucket: usize, incidents: &mut Vec<Incident>) {
        let bucket = &mut self.buckets[bucket.min(BUCKETS - 1)];
        bucket.worst = bucket.worst.max(Some(run.reason.status()));
        bucket.runs += 1;
        bucket.first_tokens.extend(run.first_token_ms);
        if run.reason.succeeded() {
            (self.incident, self.has_passed_since) = (None, true);
        } else if run.reason.failed() {
            bucket.failures += 1;
            let index = *self.incident.get_or_insert_with(|| {
                let to = run.at.saturating_add_unsigned(run.duration_ms);
                incidents.push(Incident {
                    probe: run.probe.to_owned(),
                    from: run.at,
                    to,
                    failures: 0,
                    reason: run.reason,
                    ongoing: !self.has_passed_since,
                });
                incidents.len() - 1
            });
            let incident = &mut incidents[index];
            (incident.from, incident.reason, incident.failures) =
                (run.at, run.reason, incident.failures + 1);
        }
    }
}
