//! Re-running failed jobs. We only mark a job as due and Hermes's scheduler runs it, so killing us leaves no zombie,
//! and the scheduler's own guard keeps it from running twice.

use std::collections::HashSet;
use std::time::{Duration, Instant};

use anyhow::Result;
use model::finding::Finding;
use model::reason::Reason;
use model::text::human;
use model::time;

use super::jobs::{self, Job};
use super::{Snapshot, State};
use crate::output::say;
use crate::supervisor::Supervisor;

/// The scheduler looks once a minute.
const PICKUP_LIMIT: Duration = Duration::from_secs(180);
const LOOK_EVERY: Duration = Duration::from_millis(500);

/// The failure that makes this job worth running again, or why it is to be skipped.
pub fn eligibility(snapshot: &Snapshot, job: &Job, any_failure: bool) -> Result<Finding, String> {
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
        Some(State::Running(_) | State::Unknown) => Err("its latest run has a status that we do not know".into()),
        _ if let Some(successor) = snapshot.successor_of(job) => Err(format!("superseded by {successor}")),
        _ if runs.last().is_some_and(|run| run.finished.is_some_and(|at| at < snapshot.since)) => {
            Err("its failure is older than --since".into())
        }
        _ if job.is_paused() => Err("paused".into()),
        _ if job.is_repeat_limited() => Err("repeat-limited: a re-run would use up one of its runs".into()),
        Some(State::Failed { finding, is_provider }) => match finding.reason {
            _ if any_failure => Ok(finding),
            Zombie => Ok(finding),
            Deadline | Overloaded | ServerError | RateLimit | Connect | Empty if is_provider => Ok(finding),
            reason => Err(format!("{reason} is not a passing provider fault (--any-failure takes it all the same)")),
        },
    }
}

pub struct Queued {
    job: Job,
    earlier_runs: HashSet<String>,
}

pub type Skipped = Vec<(Job, String)>;

/// Marks the jobs as due, after checking each again under Hermes's lock.
pub fn queue(
    home: &super::Home,
    look: impl Fn() -> Result<Snapshot>,
    batch: &[&Job],
    any_failure: bool,
) -> Result<(Vec<Queued>, Skipped)> {
    jobs::edit(&super::Settings::load(home)?, |document| {
        let (snapshot, mut queued, mut skipped) = (look()?, Vec::new(), Vec::new());
        for wanted in batch {
            let job = snapshot.job(&wanted.id).ok_or("it no longer exists".to_owned());
            match job.and_then(|job| eligibility(&snapshot, job, any_failure).map(|_| job)) {
                Ok(job) => {
                    if job.time("next_run_at").is_none_or(|due| due > snapshot.now) {
                        document.set(&job.id, "next_run_at", jobs::stamp_now(&snapshot.settings).into());
                    }
                    queued.push(Queued {
                        job: job.clone(),
                        earlier_runs: snapshot.runs_of(&job.id).iter().map(|run| run.id.clone()).collect(),
                    });
                }
                Err(why) => skipped.push(((*wanted).clone(), why)),
            }
        }
        Ok((queued, skipped))
    })
}

/// Follows each job to the end of its new run, and judges that by the ledger and the output file.
pub async fn follow(
    supervisor: &Supervisor,
    look: impl Fn() -> Result<Snapshot>,
    mut waiting: Vec<Queued>,
    mut ended: impl FnMut(&Job, Finding),
) {
    let (queued_at, mut started) = (Instant::now(), HashSet::new());
    let mut last_read = queued_at;
    while !waiting.is_empty() {
        let interrupted = !supervisor.pause(LOOK_EVERY).await;
        // Hermes may be in the middle of a write; only a lasting failure matters.
        let snapshot = look().inspect(|_| last_read = Instant::now());
        waiting.retain(|Queued { job, earlier_runs }| {
            let run = snapshot.as_ref().ok().and_then(|snapshot| {
                Some((snapshot, snapshot.runs_of(&job.id).iter().find(|run| !earlier_runs.contains(&run.id))?))
            });
            let finding =
                match (run.map(|(snapshot, run)| (snapshot.state(run), snapshot.has_output(run), run)), &snapshot) {
                    (Some((State::Completed, true, run)), _) => {
                        let took = time::between(run.started, run.finished.unwrap_or(run.started));
                        Finding::new(Reason::Ok, format!("completed in {}", human::duration(took)))
                    }
                    (Some((State::Completed, false, _)), _) => {
                        Finding::new(Reason::Unverified, "completed, but left no output file to check")
                    }
                    (Some((State::Failed { finding, .. }, ..)), _) => finding,
                    _ if interrupted => {
                        Finding::new(Reason::Interrupted, "we stopped watching; Hermes will still run it")
                    }
                    (Some((State::Unknown, _, run)), _) => Finding::new(
                        Reason::ProbeError,
                        format!("its run has the status `{}`, which we do not know", run.status),
                    ),
                    (Some((State::Running(_), ..)), _) => {
                        if started.insert(job.id.clone()) {
                            say(format_args!("{} is running", job.name));
                        }
                        return true;
                    }
                    (None, Err(error)) if last_read.elapsed() > PICKUP_LIMIT => Finding::config(format!("{error:#}")),
                    (None, Ok(_)) if queued_at.elapsed() > PICKUP_LIMIT => {
                        Finding::new(Reason::Stale, "the scheduler has not picked it up; it stays due")
                    }
                    (None, _) => return true,
                };
            ended(job, finding);
            false
        });
    }
}
