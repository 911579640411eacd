//! A tally takes results one at a time, and keeps only what their summary needs.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use jiff::tz::TimeZone;
use serde::Serialize;

use super::guard_use::{GuardBrief, GuardTally, GuardUse};
use super::job_use::{JobTally, JobTokens, JobUse};
use super::percentiles::{Percentiles, percentiles};
use crate::policy::waves::{self, Wave};
use crate::reason::{Reason, Status};
use crate::time::{self, Millis};

/// Summaries need only this part of a record.
pub struct Brief<'a> {
    pub position: i64,
    pub probe: &'a str,
    pub reason: Reason,
    pub at: Millis,
    pub duration_ms: u64,
    pub first_token_ms: Option<u64>,
    pub guard: Option<GuardBrief<'a>>,
    pub hermes_job: Option<JobTokens>,
}

#[derive(Serialize)]
pub struct Summary {
    pub probes: Vec<ProbeSummary>,
    /// The most common comes first.
    pub causes: Vec<Cause>,
    /// The hours are those of local time.
    pub failures_by_hour: [usize; 24],
    pub waves: Vec<Wave>,
    /// Guard calls are counted here, and nowhere above.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub guard: Vec<GuardUse>,
    /// Their runs are counted above too.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub hermes_jobs: Vec<JobUse>,
}

#[derive(Serialize)]
pub struct ProbeSummary {
    pub probe: String,
    pub runs: usize,
    pub ok: usize,
    pub degraded: usize,
    pub failing: usize,
    pub unknown: usize,
    /// Only the runs that were judged count.
    pub success_rate: Option<f64>,
    /// Only the runs that succeeded count, since a failure's duration is mostly its deadline.
    pub duration_ms: Option<Percentiles>,
    pub first_token_ms: Option<Percentiles>,
}

#[derive(Serialize)]
pub struct Cause {
    pub reason: Reason,
    pub failures: usize,
    pub probes: Vec<String>,
}

#[derive(Default)]
pub struct Tally {
    probes: BTreeMap<String, Results>,
    guard: GuardTally,
    hermes_jobs: JobTally,
}

impl Tally {
    pub fn add(&mut self, run: &Brief) {
        if let Some(call) = run.guard {
            let calls = self.guard.calls_of(run.probe, call.model);
            calls.add(run.reason, run.first_token_ms, call);
            return;
        }
        if let Some(tokens) = run.hermes_job {
            self.hermes_jobs.add(run.probe, run.reason, tokens);
        }
        // The name is copied only the first time, since there may be millions of runs.
        let results = match self.probes.get_mut(run.probe) {
            Some(results) => results,
            None => self.probes.entry(run.probe.to_owned()).or_default(),
        };
        results.add(run);
    }

    pub fn summarise(self, zone: &TimeZone) -> Summary {
        Summary {
            causes: self.causes(),
            failures_by_hour: self.failures_by_hour(zone),
            waves: self.waves(),
            guard: self.guard.summarise(),
            hermes_jobs: self.hermes_jobs.summarise(),
            probes: self
                .probes
                .into_iter()
                .map(|(probe, results)| results.summarise(probe))
                .collect(),
        }
    }

    pub fn into_uses(self) -> (Vec<GuardUse>, Vec<JobUse>) {
        (self.guard.summarise(), self.hermes_jobs.summarise())
    }

    /// Gives the failures probe by probe, each with its probe's name.
    fn failures(&self) -> impl Iterator<Item = (&str, &FailedRun)> {
        self.probes
            .iter()
            .flat_map(|(probe, results)| results.failures.iter().map(|run| (probe.as_str(), run)))
    }

    fn causes(&self) -> Vec<Cause> {
        let mut by_reason = BTreeMap::new();
        for (probe, run) in self.failures() {
            let cause = by_reason
                .entry(run.reason)
                .or_insert(Cause::new(run.reason));
            cause.count(probe);
        }
        let mut causes: Vec<_> = by_reason.into_values().collect();
        causes.sort_by_key(|cause| Reverse(cause.failures));
        causes
    }

    fn failures_by_hour(&self, zone: &TimeZone) -> [usize; 24] {
        let mut by_hour = [0; 24];
        for (_, run) in self.failures() {
            let hour = zone.to_datetime(time::timestamp(run.at)).hour();
            by_hour[usize::from(hour.unsigned_abs())] += 1;
        }
        by_hour
    }

    fn waves(&self) -> Vec<Wave> {
        let failures = self.failures().map(|(probe, run)| (run.at, probe));
        waves::find(failures.collect())
    }
}

impl Cause {
    fn new(reason: Reason) -> Self {
        Self {
            reason,
            failures: 0,
            probes: Vec::new(),
        }
    }

    /// The failures of one probe must be counted together.
    fn count(&mut self, probe: &str) {
        self.failures += 1;
        if self.probes.last().is_none_or(|last| last != probe) {
            self.probes.push(probe.to_owned());
        }
    }
}

/// These are the results of one probe.
#[derive(Default)]
struct Results {
    ok: usize,
    degraded: usize,
    unknown: usize,
    failures: Vec<FailedRun>,
    durations: Vec<u64>,
    first_tokens: Vec<u64>,
}

struct FailedRun {
    at: Millis,
    reason: Reason,
}

impl Results {
    fn add(&mut self, run: &Brief) {
        match run.reason.status() {
            Status::Ok => self.ok += 1,
            Status::Degraded => self.degraded += 1,
            Status::Unknown => self.unknown += 1,
            Status::Failing => self.failures.push(FailedRun {
                at: run.at,
                reason: run.reason,
            }),
        }
        if run.reason.succeeded() {
            self.durations.push(run.duration_ms);
            self.first_tokens.extend(run.first_token_ms);
        }
    }

    fn summarise(mut self, probe: String) -> ProbeSummary {
        let succeeded = self.ok + self.degraded;
        let judged = succeeded + self.failures.len();
        ProbeSummary {
            probe,
            runs: judged + self.unknown,
            ok: self.ok,
            degraded: self.degraded,
            failing: self.failures.len(),
            unknown: self.unknown,
            success_rate: (judged > 0).then(|| succeeded as f64 / judged as f64),
            duration_ms: percentiles(&mut self.durations),
            first_token_ms: percentiles(&mut self.first_tokens),
        }
    }
}
