//! What a run really came to is not always what its status says.

use std::time::Duration;

use model::finding::Finding;
use model::reason::Reason;
use model::text::human;

use crate::agent_log::RunLog;
use crate::cause::{self, Blame, RunFailure};
use crate::cron::job::{CronJob, JobMode, LastStatus};
use crate::gateway::Gateway;
use crate::ledger::{Execution, ExecutionStatus};
use crate::outputs::{self, OutputCheck};
use crate::snapshot::Snapshot;

/// The watchdog looks every few seconds, and a run takes a while to wind up.
const WATCHDOG_SLACK: Duration = Duration::from_mins(2);
/// Each attempt restarts the watchdog, so a run that keeps trying is given only this long.
const LONGEST_RETRYING: Duration = Duration::from_mins(10);
/// A run that has been quiet for longer is not called healthy.
const USUAL_QUIET: Duration = Duration::from_mins(3);

pub enum Assessment {
    Completed,
    Running {
        evidence: String,
        is_progressing: bool,
    },
    Failed(RunFailure),
    /// A later Hermes has added its status.
    UnknownStatus,
}

/// Judges a run by the ledger and the log and, if those say completed, by its output file.
pub fn with_output(snapshot: &Snapshot, run: &Execution) -> Assessment {
    match without_output(snapshot, run) {
        Assessment::Completed => {
            false_success(snapshot, run).map_or(Assessment::Completed, Assessment::Failed)
        }
        assessment => assessment,
    }
}

pub fn without_output(snapshot: &Snapshot, run: &Execution) -> Assessment {
    match run.status {
        ExecutionStatus::Completed => {
            shortfall(snapshot, run).map_or(Assessment::Completed, Assessment::Failed)
        }
        ExecutionStatus::Failed => Assessment::Failed(of_failed(snapshot, run)),
        ExecutionStatus::Abandoned => {
            let summary = "Hermes gave it up, since its owner had died or was wedged";
            Assessment::Failed(RunFailure::local(Reason::Zombie, summary))
        }
        ExecutionStatus::Claimed | ExecutionStatus::Running => of_unfinished(snapshot, run),
        ExecutionStatus::Other(_) => Assessment::UnknownStatus,
    }
}

fn false_success(snapshot: &Snapshot, run: &Execution) -> Option<RunFailure> {
    let path = outputs::file_of(snapshot.settings.folder(), run)?;
    let job = snapshot.job(&run.job_id);
    let rules = job.and_then(|job| snapshot.rules_of(job));
    let check = OutputCheck {
        may_have_script: job.is_none_or(|job| job.script.is_some()),
        expect: rules.map(|rules| &rules.expect),
    };
    check.false_success(&path)
}

/// The ledger calls each of these completed.
fn shortfall(snapshot: &Snapshot, run: &Execution) -> Option<RunFailure> {
    if snapshot
        .log_of(run)
        .is_some_and(|log| log.hit_iteration_limit)
    {
        let summary = "recorded as completed, but it stopped at Hermes's iteration limit";
        return Some(RunFailure::local(Reason::Truncated, summary));
    }
    let memory = snapshot.memory_of(run)?;
    match memory.status {
        LastStatus::BlockedByConfig => Some(blocked_by_config(&memory.error)),
        LastStatus::NotDelivered => {
            let summary = format!("it ran, but its result was not delivered: {}", memory.error);
            Some(RunFailure {
                blame: Blame::Delivery,
                ..RunFailure::local(Reason::Connect, summary.trim_end_matches(": "))
            })
        }
        LastStatus::Ran | LastStatus::Failed => None,
    }
}

fn blocked_by_config(error: &str) -> RunFailure {
    let summary = format!("Hermes's configuration kept it from running: {error}");
    RunFailure::local(Reason::Config, summary.trim_end_matches(": "))
}

fn of_failed(snapshot: &Snapshot, run: &Execution) -> RunFailure {
    if snapshot
        .memory_of(run)
        .is_some_and(|memory| memory.status == LastStatus::BlockedByConfig)
    {
        return blocked_by_config(&run.error);
    }
    let mode = snapshot
        .job(&run.job_id)
        .map_or(JobMode::Agent, |job| job.mode);
    RunFailure::of(cause::of_error(&run.error, mode), &run.error)
}

fn of_unfinished(snapshot: &Snapshot, run: &Execution) -> Assessment {
    if !run.has_living_owner {
        let summary = format!(
            "marked {}, but its owner, process {}, is gone",
            run.status, run.owner.pid
        );
        return Assessment::Failed(RunFailure::local(Reason::Zombie, summary));
    }
    if is_waiting_its_turn(snapshot, run) {
        let waited = human::duration(snapshot.awake_since(run.started));
        return Assessment::Running {
            evidence: format!("queued for {waited} behind another run"),
            is_progressing: true,
        };
    }
    by_progress(snapshot, run)
}

/// Some jobs run one at a time, and wait their turn as `claimed`.
fn is_waiting_its_turn(snapshot: &Snapshot, run: &Execution) -> bool {
    let is_ahead = |other: &Execution| {
        other.owner.pid == run.owner.pid
            && other.status == ExecutionStatus::Running
            && other.has_living_owner
    };
    run.status == ExecutionStatus::Claimed && snapshot.runs.values().flatten().any(is_ahead)
}

/// A living owner proves little: the gateway can be well while the job's thread is stuck.
fn by_progress(snapshot: &Snapshot, run: &Execution) -> Assessment {
    let no_log = RunLog::default();
    let log = snapshot.log_of(run).unwrap_or(&no_log);
    let quiet = snapshot.awake_since(log.last_progress.unwrap_or(run.started));
    let evidence = format!(
        "running for {} in process {}; {}",
        human::duration(snapshot.awake_since(run.started)),
        run.owner.pid,
        describe_calls(log, quiet)
    );
    let profile = &snapshot.settings.profile;
    let has_reached_agent = log.last_progress.is_some() || log.is_retrying();
    let is_in_script =
        !has_reached_agent && snapshot.job(&run.job_id).is_some_and(CronJob::has_script);
    let limit = if is_in_script {
        profile.script_timeout()
    } else {
        profile.idle_limit()
    };
    if quiet > limit + WATCHDOG_SLACK || (log.is_retrying() && quiet > LONGEST_RETRYING) {
        let blame = if log.is_retrying() || log.is_models_turn {
            Blame::Provider
        } else {
            Blame::Local
        };
        return Assessment::Failed(RunFailure {
            finding: Finding::new(Reason::Stuck, evidence),
            blame,
        });
    }
    if matches!(snapshot.gateway, Gateway::Unseen { .. }) && !run.owner.is_visible() {
        return Assessment::Running {
            evidence: format!("{evidence}; that process is not to be seen, and may have just died"),
            is_progressing: false,
        };
    }
    Assessment::Running {
        evidence,
        is_progressing: is_in_script || (quiet <= USUAL_QUIET && !log.is_retrying()),
    }
}

fn describe_calls(log: &RunLog, quiet: Duration) -> String {
    let answered = match log.answered_calls {
        0 => "no API call answered".to_owned(),
        count => format!(
            "{}, last active {} ago",
            human::plural(count, "API call"),
            human::duration(quiet)
        ),
    };
    if log.is_retrying() {
        format!("{answered}, and it keeps retrying")
    } else {
        answered
    }
}
