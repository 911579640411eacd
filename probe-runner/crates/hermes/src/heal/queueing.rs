//! A provider's probe may take minutes, so each decision is made again under Hermes's lock.

use serde::{Deserialize, Serialize};

use super::decision::Decision;
use super::run_report::RunReport;
use crate::cron::job::CronJob;
use crate::error::Error;
use crate::home::Home;
use crate::rerun::make_due;
use crate::settings::Settings;
use crate::snapshot::Snapshot;

/// This job is to run again, if this is still its last run.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Repeat {
    pub job_id: String,
    pub run_id: String,
}

/// Gives those that are now due.
pub fn queue(
    home: &Home,
    take_snapshot: impl FnOnce() -> Result<Snapshot, Error>,
    repeats: &[Repeat],
) -> Result<Vec<Repeat>, Error> {
    Settings::load(home)?.profile.edit_jobs(|file| {
        let snapshot = take_snapshot()?;
        let mut queued = Vec::new();
        for repeat in repeats {
            if let Some(job) = snapshot.job(&repeat.job_id)
                && is_still_repeatable(&snapshot, job, &repeat.run_id)
            {
                make_due(file, &snapshot, job);
                queued.push(repeat.clone());
            }
        }
        Ok(queued)
    })
}

fn is_still_repeatable(snapshot: &Snapshot, job: &CronJob, run_id: &str) -> bool {
    let runs = snapshot.runs_of(job);
    if snapshot.is_running(job) || runs.last().is_none_or(|last| last.id != run_id) {
        return false;
    }
    let report = RunReport::of_run(snapshot, runs, runs.len() - 1);
    report.and_then(|report| report.decision) == Some(Decision::Rerun)
}
