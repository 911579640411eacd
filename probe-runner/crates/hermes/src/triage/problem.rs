//! A problem is something that is wrong now.

use std::net::SocketAddr;

use model::finding::Finding;
use model::reason::{Class, Reason};
use model::time::{Millis, Time};
use serde::{Deserialize, Serialize};

use crate::cron::job::CronJob;

#[derive(Serialize, Deserialize)]
pub struct Problem {
    pub job: String,
    pub job_id: Option<String>,
    pub reason: Reason,
    pub class: Option<Class>,
    pub at: Time,
    /// This is set when the fault is that provider's.
    pub provider: Option<String>,
    pub summary: String,
    pub paused: bool,
    /// `hermes rerun` would take it.
    pub rerunnable: bool,
}

/// Where a problem was found decides the next step, but is no part of the report.
pub struct FoundProblem {
    pub problem: Problem,
    pub found_in: FoundIn,
}

#[derive(Clone, Copy, PartialEq)]
pub enum FoundIn {
    Ticker,
    StoppedGuard(SocketAddr),
    UnfitGuard,
    MisconfiguredGuard,
    /// The job has no next run.
    JobSchedule,
    MissedSlot,
    SkippedSlot,
    LiveRun,
    /// A scheduler that had started since would have given this run up.
    RunOfDeadScheduler,
    EndedRun,
}

impl Problem {
    pub(super) fn of_job(job: &CronJob, finding: Finding, at: Millis) -> Self {
        Self {
            job_id: Some(job.id.clone()),
            paused: job.is_paused(),
            ..Self::without_job(&job.name, finding, at)
        }
    }

    /// The label is shown in place of a job's name.
    pub(super) fn without_job(label: &str, finding: Finding, at: Millis) -> Self {
        Self {
            job: label.to_owned(),
            job_id: None,
            reason: finding.reason,
            class: finding.reason.class(),
            at: Time(at),
            provider: None,
            summary: finding.summary,
            paused: false,
            rerunnable: false,
        }
    }
}
