//! A job is marked as due, and then followed to the end of its new run.

use std::collections::HashSet;

use model::finding::Finding;
use model::reason::Reason;

use super::selection::{FailureScope, WhySkipped, eligibility};
use crate::assessment::{self, Assessment};
use crate::cron::job::CronJob;
use crate::cron::jobs_file::JobsFile;
use crate::error::Error;
use crate::home::Home;
use crate::ledger::Execution;
use crate::outputs;
use crate::settings::Settings;
use crate::snapshot::Snapshot;

#[derive(Default)]
pub struct QueuedBatch {
    pub queued: Vec<Queued>,
    pub skipped: Vec<SkippedJob>,
}

pub struct SkippedJob {
    pub job: CronJob,
    pub why: WhySkipped,
}

/// This job is due, and Hermes's scheduler is to run it.
pub struct Queued {
    pub job: CronJob,
    /// The new run is the first whose id is not among these.
    earlier_runs: HashSet<String>,
}

/// This says how far the new run of a queued job has got.
#[derive(Debug, PartialEq)]
pub enum RerunProgress {
    NotPickedUp,
    Running,
    /// The run may or may not have ended, and the finding says that we cannot tell.
    UnknownStatus(Finding),
    Ended(Finding),
}

/// Marks the jobs as due. Under Hermes's lock, each is first checked again in a fresh snapshot.
pub fn queue(
    home: &Home,
    take_snapshot: impl FnOnce() -> Result<Snapshot, Error>,
    jobs: &[&CronJob],
    scope: FailureScope,
) -> Result<QueuedBatch, Error> {
    let settings = Settings::load(home)?;
    settings.profile.edit_jobs(|file| {
        let snapshot = take_snapshot()?;
        Ok(queue_all(file, &snapshot, jobs, scope))
    })
}

fn queue_all(
    file: &mut JobsFile,
    snapshot: &Snapshot,
    jobs: &[&CronJob],
    scope: FailureScope,
) -> QueuedBatch {
    let mut batch = QueuedBatch::default();
    for &job in jobs {
        match queue_one(file, snapshot, &job.id, scope) {
            Ok(queued) => batch.queued.push(queued),
            Err(why) => batch.skipped.push(SkippedJob {
                job: job.clone(),
                why,
            }),
        }
    }
    batch
}

fn queue_one(
    file: &mut JobsFile,
    snapshot: &Snapshot,
    id: &str,
    scope: FailureScope,
) -> Result<Queued, WhySkipped> {
    let job = snapshot.job(id).ok_or(WhySkipped::Deleted)?;
    eligibility(snapshot, job, scope)?;
    make_due(file, snapshot, job);
    let earlier_runs = snapshot.runs_of(job).iter().map(|run| run.id.clone());
    Ok(Queued {
        job: job.clone(),
        earlier_runs: earlier_runs.collect(),
    })
}

pub(crate) fn make_due(file: &mut JobsFile, snapshot: &Snapshot, job: &CronJob) {
    if !snapshot.is_due(job) {
        file.make_due(&job.id, &snapshot.settings.profile.stamp_now());
    }
}

impl Queued {
    /// Judges the new run by the ledger and by its output file.
    pub fn progress(&self, snapshot: &Snapshot) -> RerunProgress {
        let new_run = snapshot
            .runs_of(&self.job)
            .iter()
            .find(|run| !self.earlier_runs.contains(&run.id));
        let Some(run) = new_run else {
            return RerunProgress::NotPickedUp;
        };
        match assessment::with_output(snapshot, run) {
            Assessment::Running { .. } => RerunProgress::Running,
            Assessment::Completed => RerunProgress::Ended(completion(snapshot, run)),
            Assessment::Failed(failure) => RerunProgress::Ended(failure.finding),
            Assessment::UnknownStatus => {
                let status = &run.status;
                let summary = format!("its run has the status `{status}`, which we do not know");
                RerunProgress::UnknownStatus(Finding::new(Reason::ProbeError, summary))
            }
        }
    }
}

fn completion(snapshot: &Snapshot, run: &Execution) -> Finding {
    if outputs::file_of(snapshot.settings.folder(), run).is_none() {
        let summary = "completed, but left no output file to check";
        return Finding::new(Reason::Unverified, summary);
    }
    Finding::new(Reason::Ok, run.describe_completion())
}
