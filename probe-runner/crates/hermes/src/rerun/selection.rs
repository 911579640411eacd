//! Only some failures are worth a second run.

use model::finding::Finding;
use model::reason::Reason;

use crate::assessment::{self, Assessment};
use crate::cause::{Blame, RunFailure};
use crate::cron::job::{CronJob, Repetition};
use crate::ledger::Execution;
use crate::rules::RerunRule;
use crate::snapshot::Snapshot;

/// This says which failures are run again.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum FailureScope {
    /// It takes a dead owner, and a provider's fault that goes away by itself.
    Transient,
    Any,
}

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum WhySkipped {
    #[error("it no longer exists")]
    Deleted,
    #[error("running now")]
    Running,
    #[error("it has no run on record")]
    NeverRan,
    #[error("recovered: its latest run completed")]
    Recovered,
    #[error("its latest run completed")]
    NeverFailed,
    #[error("its latest run has a status that we do not know")]
    UnknownStatus,
    #[error("superseded by {0}")]
    SupersededBy(String),
    #[error("its failure is older than --since")]
    TooOld,
    #[error("its table says rerun = \"never\", so it is taken only if you name it")]
    Forbidden,
    #[error("paused")]
    Paused,
    #[error("repeat-limited: a re-run would use up one of its runs")]
    RepeatLimited,
    #[error("{0} is not a passing provider fault (--any-failure takes it all the same)")]
    OutOfScope(Reason),
}

/// Gives the failure that makes this job worth running again, or why it is to be skipped.
pub fn eligibility(
    snapshot: &Snapshot,
    job: &CronJob,
    scope: FailureScope,
) -> Result<Finding, WhySkipped> {
    if snapshot.is_running(job) {
        return Err(WhySkipped::Running);
    }
    let latest = snapshot.runs_of(job).last().ok_or(WhySkipped::NeverRan)?;
    let failure = failure_of(snapshot, job, latest)?;

    let rules = snapshot.rules_of(job);
    if let Some(successor) = rules.and_then(|rules| rules.superseded_by.clone()) {
        return Err(WhySkipped::SupersededBy(successor));
    }
    if job.is_paused() {
        return Err(WhySkipped::Paused);
    }
    if job.repetition == Repetition::Limited || job.is_finished() {
        return Err(WhySkipped::RepeatLimited);
    }
    if scope == FailureScope::Transient && !is_transient(&failure) {
        return Err(WhySkipped::OutOfScope(failure.finding.reason));
    }
    if latest.finished.is_some_and(|at| at < snapshot.since) {
        return Err(WhySkipped::TooOld);
    }
    Ok(failure.finding)
}

/// Works like `eligibility`, for a job that nobody has named.
pub fn eligibility_unnamed(
    snapshot: &Snapshot,
    job: &CronJob,
    scope: FailureScope,
) -> Result<Finding, WhySkipped> {
    let failure = eligibility(snapshot, job, scope)?;
    if snapshot
        .rules_of(job)
        .is_some_and(|rules| rules.rerun == RerunRule::Never)
    {
        return Err(WhySkipped::Forbidden);
    }
    Ok(failure)
}

/// Says whether the job's latest run, or any in the period, did anything but complete.
pub fn has_had_trouble(snapshot: &Snapshot, job: &CronJob) -> bool {
    let runs = snapshot.runs_of(job);
    let Some(latest) = runs.last() else {
        return false;
    };
    let had_trouble_in_period = runs
        .iter()
        .any(|run| !run.is_completed() && run.started >= snapshot.since);
    if had_trouble_in_period {
        return true;
    }
    let assessment = assessment::with_output(snapshot, latest);
    !matches!(assessment, Assessment::Completed)
}

fn failure_of(
    snapshot: &Snapshot,
    job: &CronJob,
    latest: &Execution,
) -> Result<RunFailure, WhySkipped> {
    match assessment::with_output(snapshot, latest) {
        Assessment::Failed(failure) => Ok(failure),
        Assessment::Running { .. } | Assessment::UnknownStatus => Err(WhySkipped::UnknownStatus),
        Assessment::Completed => {
            if snapshot.runs_of(job).iter().all(Execution::is_completed) {
                Err(WhySkipped::NeverFailed)
            } else {
                Err(WhySkipped::Recovered)
            }
        }
    }
}

/// Says whether the fault goes away by itself.
pub fn is_transient(failure: &RunFailure) -> bool {
    match failure.finding.reason {
        Reason::Zombie => true,
        Reason::Deadline
        | Reason::Overloaded
        | Reason::ServerError
        | Reason::RateLimit
        | Reason::Connect
        | Reason::Cut
        | Reason::Protocol
        | Reason::Empty => failure.blame == Blame::Provider,
        _ => false,
    }
}
