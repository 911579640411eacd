//! What many results say together.

use std::collections::BTreeMap;

use serde::Serialize;

use super::waves::{self, Wave};
use crate::reason::{Reason, Status};
use crate::time::{self, Millis};

#[derive(Default)]
pub struct Tally {
    probes: BTreeMap<String, Results>,
}

#[derive(Default)]
struct Results {
    statuses: [usize; 4],
    durations: Vec<u64>,
    first_tokens: Vec<u64>,
    failures: Vec<(Millis, Reason)>,
}

#[derive(Serialize)]
pub struct Summary {
    pub probes: Vec<ProbeSummary>,
    /// Most common first.
    pub causes: Vec<Cause>,
    /// Local time.
    pub failures_by_hour: [usize; 24],
    pub waves: Vec<Wave>,
}

#[derive(Serialize)]
pub struct ProbeSummary {
    pub probe: String,
    pub runs: usize,
    pub ok: usize,
    pub degraded: usize,
    pub failing: usize,
    pub unknown: usize,
    /// Of the runs that were judged.
    pub success_rate: Option<f64>,
    /// Of the runs that succeeded, since a failure's duration is mostly its deadline.
    pub duration_ms: Option<Percentiles>,
    pub first_token_ms: Option<Percentiles>,
}

#[derive(Clone, Copy, Serialize)]
pub struct Percentiles {
    pub p50: u64,
    pub p95: u64,
    pub p99: u64,
}

#[derive(Serialize)]
pub struct Cause {
    pub reason: Reason,
    pub failures: usize,
    pub probes: Vec<String>,
}

impl Tally {
    pub fn add(&mut self, run: &Brief) {
        let results = match self.probes.get_mut(run.probe) {
            Some(results) => results,
            None => self.probes.entry(run.probe.to_owned()).or_default(),
        };
        results.statuses[run.reason.status() as usize] += 1;
        if run.reason.succeeded() {
            results.durations.push(run.duration_ms);
            results.first_tokens.extend(run.first_token_ms);
        } else if run.reason.failed() {
            results.failures.push((run.at, run.reason));
        }
    }

    pub fn summarise(mut self, zone: &jiff::tz::TimeZone) -> Summary {
        let probes = self
            .probes
            .iter_mut()
            .map(|(probe, results)| results.summarise(probe))
            .collect();
        let (mut causes, mut failures_by_hour, mut failures) =
            (BTreeMap::new(), [0; 24], Vec::new());

        for (probe, results) in &self.probes {
            for &(at, reason) in &results.failures {
                let cause = causes.entry(reason).or_insert(Cause {
                    reason,
                    failures: 0,
                    probes: Vec::new(),
                });
                cause.failures += 1;
                cause
                    .probes
                    .extend((cause.probes.last() != Some(probe)).then(|| probe.clone()));
                failures_by_hour[zone.to_datetime(time::timestamp(at)).hour() as usize] += 1;
                failures.push((at, probe.as_str()));
            }
        }
        let mut causes: Vec<_> = causes.into_values().collect();
        causes.sort_by_key(|cause| std::cmp::Reverse(cause.failures));
        Summary {
            probes,
            causes,
            failures_by_hour,
            waves: waves::find(failures),
        }
    }
}

impl Results {
    fn summarise(&mut self, probe: &str) -> ProbeSummary {
        let [ok, degraded, failing, unknown] = [
            Status::Ok,
            Status::Degraded,
            Status::Failing,
            Status::Unknown,
        ]
        .map(|status| self.statuses[status as usize]);
        let judged = ok + degraded + failing;
        ProbeSummary {
            probe: probe.to_owned(),
            runs: judged + unknown,
            ok,
            degraded,
            failing,
            unknown,
            success_rate: (judged > 0).then(|| (ok + degraded) as f64 / judged as f64),
            duration_ms: percentiles(&mut self.durations),
            first_token_ms: percentiles(&mut self.first_tokens),
        }
    }
}

pub fn nearest_rank(sorted: &[u64], percent: usize) -> Option<u64> {
    sorted
        .get((sorted.len() * percent).div_ceil(100).checked_sub(1)?)
        .copied()
}

pub fn percentiles(values: &mut [u64]) -> Option<Percentiles> {
    values.sort_unstable();
    let rank = |percent| nearest_rank(values, percent);
    Some(Percentiles {
        p50: rank(50)?,
        p95: rank(95)?,
        p99: rank(99)?,
    })
}

/// The part of a record that summaries need.
pub struct Brief<'a> {
    pub position: i64,
    pub probe: &'a str,
    pub reason: Reason,
    pub at: Millis,
    pub duration_ms: u64,
    pub first_token_ms: Option<u64>,
}
