//! What a run really came to is not always what its status says.

use std::time::Duration;

use model::finding::Finding;
use model::reason::Reason;
use model::text::human;

use crate::cause::{self, Blame};
use crate::cron::job::{CronJob, JobMode};
use crate::ledger::{Execution, ExecutionStatus};
use crate::outputs::{self, OutputCheck};
use crate::profile::{DEFAULT_WATCHDOG, Profile};
use crate::snapshot::Snapshot;

/// The watchdog looks every few seconds, and a run takes a while to wind up.
const WATCHDOG_SLACK: Duration = Duration::from_mins(2);

pub enum Assessment {
    Completed,
    /// It is going, and making progress.
    Running {
        evidence: String,
    },
    Failed(RunFailure),
    /// A later Hermes has added its status.
    UnknownStatus,
}

pub struct RunFailure {
    pub finding: Finding,
    pub blame: Blame,
}

/// Judges a run by the ledger and, if that says completed, by its output file.
pub fn with_output(snapshot: &Snapshot, run: &Execution) -> Assessment {
    if run.is_completed()
        && let Some(finding) = false_success(snapshot, run)
    {
        return local_failure(finding);
    }
    without_output(snapshot, run)
}

pub fn without_output(snapshot: &Snapshot, run: &Execution) -> Assessment {
    match run.status {
        ExecutionStatus::Completed => Assessment::Completed,
        ExecutionStatus::Failed => of_failed(snapshot, run),
        ExecutionStatus::Abandoned => {
            let summary = "its owner died mid-run, as Hermes found when it restarted";
            local_failure(Finding::new(Reason::Zombie, summary))
        }
        ExecutionStatus::Claimed | ExecutionStatus::Running => of_unfinished(snapshot, run),
        ExecutionStatus::Other(_) => Assessment::UnknownStatus,
    }
}

fn local_failure(finding: Finding) -> Assessment {
    Assessment::Failed(RunFailure {
        finding,
        blame: Blame::Local,
    })
}

fn false_success(snapshot: &Snapshot, run: &Execution) -> Option<Finding> {
    let path = outputs::file_of(snapshot.settings.folder(), run)?;
    let job = snapshot.job(&run.job_id);
    let rules = job.and_then(|job| snapshot.rules_of(job));
    let check = OutputCheck {
        may_have_script: job.is_none_or(|job| job.script.is_some()),
        expect: rules.map(|rules| &rules.expect),
    };
    check.false_success(&path)
}

fn of_failed(snapshot: &Snapshot, run: &Execution) -> Assessment {
    let job = snapshot.job(&run.job_id);
    let mode = job.map_or(JobMode::Agent, |job| job.mode);
    let cause = cause::of_error(&run.error, mode);
    Assessment::Failed(RunFailure {
        finding: Finding::new(cause.reason, &run.error),
        blame: cause.blame,
    })
}

fn of_unfinished(snapshot: &Snapshot, run: &Execution) -> Assessment {
    if !run.owner_is_alive() {
        let summary = format!(
            "marked {}, but its owner, process {}, is gone",
            run.status, run.pid
        );
        return local_failure(Finding::new(Reason::Zombie, summary));
    }
    if is_waiting_its_turn(snapshot, run) {
        let waited = human::duration(snapshot.awake_since(run.started));
        return Assessment::Running {
            evidence: format!("queued for {waited} behind another run"),
        };
    }
    by_progress(snapshot, run)
}

/// Some jobs run one at a time, and wait their turn as `claimed`.
fn is_waiting_its_turn(snapshot: &Snapshot, run: &Execution) -> bool {
    let is_ahead = |other: &Execution| {
        other.pid == run.pid && other.status == ExecutionStatus::Running && other.owner_is_alive()
    };
    run.status == ExecutionStatus::Claimed && snapshot.runs.values().flatten().any(is_ahead)
}

/// A living owner proves little: the gateway can be well while the job's thread is stuck.
fn by_progress(snapshot: &Snapshot, run: &Execution) -> Assessment {
    let progress: Vec<_> = snapshot
        .activity_during(run)
        .filter(|activity| activity.is_progress)
        .collect();
    let last_active = progress.last().map_or(run.started, |activity| activity.at);
    let quiet = snapshot.awake_since(last_active);

    let calls = progress
        .iter()
        .filter(|activity| activity.provider.is_some())
        .count();
    let evidence = format!(
        "running for {} in process {}; {}",
        human::duration(snapshot.awake_since(run.started)),
        run.pid,
        describe_calls(calls, quiet)
    );

    let profile = &snapshot.settings.profile;
    let job = snapshot.job(&run.job_id);
    let limit = if progress.is_empty() && job.is_some_and(starts_with_script) {
        profile.script_timeout()
    } else {
        idle_limit(profile)
    };
    if quiet > limit + WATCHDOG_SLACK {
        local_failure(Finding::new(Reason::Stuck, evidence))
    } else {
        Assessment::Running { evidence }
    }
}

fn describe_calls(count: usize, quiet: Duration) -> String {
    if count == 0 {
        return "no API call so far".to_owned();
    }
    let calls = human::plural(count, "API call");
    format!("{calls}, last active {} ago", human::duration(quiet))
}

fn starts_with_script(job: &CronJob) -> bool {
    job.is_script() || job.script.is_some()
}

/// A run can be stuck even where Hermes's watchdog is turned off.
fn idle_limit(profile: &Profile) -> Duration {
    match profile.watchdog() {
        Duration::ZERO => DEFAULT_WATCHDOG,
        limit => limit,
    }
}
