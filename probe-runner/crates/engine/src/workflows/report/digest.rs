//! A digest is made in one pass over history, and keeps few whole records however long that is.

use std::collections::BTreeMap;
use std::time::Duration;

use jiff::civil::Date;
use jiff::tz::TimeZone;
use model::policy::summary::{Brief, Summary, Tally};
use model::record::Record;
use model::time::{self, Millis};
use store::{BreakerEvent, Database, Filter};

use super::track::{BUCKETS, Stretch, Track};

const MOST_EVIDENCE: usize = 600;
/// One outage fails thousands of guard calls, which must not crowd out the probes.
const MOST_CALLS_AS_EVIDENCE: usize = 5;
const SHORTEST_SPAN: Duration = time::HOUR;

pub struct Digest {
    pub from: Millis,
    pub to: Millis,
    pub summary: Summary,
    pub tracks: BTreeMap<String, Track>,
    /// Each day has a count for each hour, in local time.
    pub failures_by_day: BTreeMap<Date, [usize; 24]>,
    /// The ongoing ones come first, and then the newest.
    pub stretches: Vec<Stretch>,
    /// These are the newest of the troubled runs.
    pub evidence: Vec<Record>,
    /// This many runs failed, or could not tell.
    pub troubled_runs: usize,
    pub breaker_events: Vec<BreakerEvent>,
}

impl Digest {
    pub fn read(
        database: &Database,
        period: Duration,
        to: Millis,
        zone: &TimeZone,
    ) -> Result<Self, store::Error> {
        let since = to - time::millis(period);
        let first_start = database.first_start(since)?.unwrap_or(since);
        let from = first_start.min(to - time::millis(SHORTEST_SPAN));
        let filter = Filter {
            since: Some(since),
            ..Filter::default()
        };
        let mut pass = Pass {
            from,
            to,
            ..Pass::default()
        };
        database.each_brief(&filter, |run| pass.add(&run, zone))?;

        let mut evidence = Vec::new();
        for position in pass.evidence_positions {
            evidence.extend(database.at_position(position)?);
        }
        pass.stretches.sort_by_key(|stretch| !stretch.is_ongoing);
        Ok(Self {
            from,
            to,
            summary: pass.tally.summarise(zone),
            tracks: pass.tracks,
            failures_by_day: pass.failures_by_day,
            stretches: pass.stretches,
            evidence,
            troubled_runs: pass.troubled_runs,
            breaker_events: database.breaker_events()?,
        })
    }

    pub fn bucket_length(&self) -> Duration {
        time::between(self.from, self.to) / BUCKETS as u32
    }
}

/// This is what has been gathered so far.
#[derive(Default)]
struct Pass {
    from: Millis,
    to: Millis,
    tally: Tally,
    tracks: BTreeMap<String, Track>,
    stretches: Vec<Stretch>,
    failures_by_day: BTreeMap<Date, [usize; 24]>,
    evidence_positions: Vec<i64>,
    troubled_calls: usize,
    troubled_runs: usize,
}

impl Pass {
    fn add(&mut self, run: &Brief, zone: &TimeZone) {
        self.tally.add(run);
        self.add_to_track(run);
        if run.guard.is_none() && run.reason.failed() {
            let started = zone.to_datetime(time::timestamp(run.at));
            let hour = usize::from(started.hour().unsigned_abs());
            self.failures_by_day.entry(started.date()).or_default()[hour] += 1;
        }
        if !run.reason.succeeded() && !run.reason.turned_away() {
            self.add_troubled(run);
        }
    }

    fn add_troubled(&mut self, run: &Brief) {
        self.troubled_runs += 1;
        if run.guard.is_some() {
            self.troubled_calls += 1;
            if self.troubled_calls > MOST_CALLS_AS_EVIDENCE {
                return;
            }
        }
        if self.evidence_positions.len() < MOST_EVIDENCE {
            self.evidence_positions.push(run.position);
        }
    }

    fn add_to_track(&mut self, run: &Brief) {
        let bucket = self.bucket_of(run.at);
        // Looking first saves copying the name of each of a million runs.
        let track = match self.tracks.get_mut(run.probe) {
            Some(track) => track,
            None => self
                .tracks
                .entry(run.probe.to_owned())
                .or_insert_with(Track::new),
        };
        track.add(run, bucket, &mut self.stretches);
    }

    /// A run that is dated in the future goes into the last bucket.
    fn bucket_of(&self, start: Millis) -> usize {
        let elapsed = u128::from(start.abs_diff(self.from));
        let span = u128::from(self.to.abs_diff(self.from));
        let bucket = elapsed * BUCKETS as u128 / span;
        (bucket as usize).min(BUCKETS - 1)
    }
}
