//! Re-running failed jobs. We only mark a job as due and Hermes's scheduler runs it, so killing us leaves no zombie,
//! and the scheduler's own guard keeps it from running twice.

use std::collections::HashSet;

use anyhow::Result;
use model::finding::Finding;
use model::reason::Reason;

use crate::jobs::{self, CronJob};
use crate::{Snapshot, State};

/// The failure that makes this job worth running again, or why it is to be skipped.
pub fn eligibility(
    snapshot: &Snapshot,
    job: &CronJob,
    any_failure: bool,
) -> Result<Finding, String> {
    use Reason::{Connect, Deadline, Empty, Overloaded, RateLimit, ServerError, Zombie};
    let runs = snapshot.runs_of(&job.id);
    let live = runs.iter().find(|run| run.is_live());
    match runs.last().map(|run| snapshot.state(run)) {
        _ if live.is_some() => Err("running now".into()),
        None => Err("it has no run on record".into()),
        Some(State::Completed) if runs.iter().any(|run| run.status != "completed") => {
            Err("recovered: its latest run completed".into())
        }
        Some(State::Completed) => Err("its latest run completed".into()),
        Some(State::Running(_) | State::Unknown) => {
            Err("its latest run has a status that we do not know".into())
        }
        _ if let Some(successor) = snapshot.successor_of(job) => {
            Err(format!("superseded by {successor}"))
        }
        _ if runs
            .last()
            .is_some_and(|run| run.finished.is_some_and(|at| at < snapshot.since)) =>
        {
            Err("its failure is older than --since".into())
        }
        _ if job.is_paused() => Err("paused".into()),
        _ if job.is_repeat_limited() => {
            Err("repeat-limited: a re-run would use up one of its runs".into())
        }
        Some(State::Failed {
            finding,
            is_provider,
        }) => match finding.reason {
            _ if any_failure => Ok(finding),
            Zombie => Ok(finding),
            Deadline | Overloaded | ServerError | RateLimit | Connect | Empty if is_provider => {
                Ok(finding)
            }
            reason => Err(format!(
                "{reason} is not a passing provider fault (--any-failure takes it all the same)"
            )),
        },
    }
}

pub struct Queued {
    pub job: CronJob,
    pub earlier_runs: HashSet<String>,
}

pub type Skipped = Vec<(CronJob, String)>;

/// Marks the jobs as due, after checking each again under Hermes's lock.
pub fn queue(
    home: &crate::Home,
    look: impl Fn() -> Result<Snapshot>,
    batch: &[&CronJob],
    any_failure: bool,
) -> Result<(Vec<Queued>, Skipped)> {
    jobs::edit(&crate::Settings::load(home)?, |document| {
        let (snapshot, mut queued, mut skipped) = (look()?, Vec::new(), Vec::new());
        for wanted in batch {
            let job = snapshot
                .job(&wanted.id)
                .ok_or("it no longer exists".to_owned());
            match job.and_then(|job| eligibility(&snapshot, job, any_failure).map(|_| job)) {
                Ok(job) => {
                    if job.time("next_run_at").is_none_or(|due| due > snapshot.now) {
                        document.set(
                            &job.id,
                            "next_run_at",
                            jobs::stamp_now(&snapshot.settings).into(),
                        );
                    }
                    queued.push(Queued {
                        job: job.clone(),
                        earlier_runs: snapshot
                            .runs_of(&job.id)
                            .iter()
                            .map(|run| run.id.clone())
                            .collect(),
                    });
                }
                Err(why) => skipped.push(((*wanted).clone(), why)),
            }
        }
        Ok((queued, skipped))
    })
}
