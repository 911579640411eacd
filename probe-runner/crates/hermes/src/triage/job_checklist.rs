//! `preflight` asks whether one job is fit to run.

use model::checklist::CheckLine;
use model::finding::Finding;
use warden::clock;

use crate::assessment::{self, Assessment};
use crate::cron::job::{CronJob, JobState};
use crate::error::Error;
use crate::jobs;
use crate::snapshot::Snapshot;

/// Failures are listed from this many of the latest runs that have ended.
const RECENT_RUNS: usize = 5;

/// Gives `None` if Hermes has no such job.
pub fn checklist(snapshot: &Snapshot, name: &str) -> Result<Option<Vec<CheckLine>>, Error> {
    let Some(job) = jobs::matching(&snapshot.jobs, name)? else {
        return Ok(None);
    };
    let mut lines = vec![state_line(job)];
    if let Some(script) = &job.script {
        lines.push(script_line(snapshot, script));
    }
    lines.push(stuck_line(snapshot, job));
    lines.extend(recent_run_notes(snapshot, job));
    Ok(Some(lines))
}

fn state_line(job: &CronJob) -> CheckLine {
    let detail = match &job.paused_reason {
        Some(reason) => format!("{} is {} ({reason})", job.id, job.state),
        None => format!("{} is {}", job.id, job.state),
    };
    CheckLine::ok_if(job.state != JobState::Unschedulable, "Hermes job", detail)
}

fn script_line(snapshot: &Snapshot, script: &str) -> CheckLine {
    let path = snapshot.settings.folder().join("scripts").join(script);
    CheckLine::ok_if(path.is_file(), "script exists", path.display().to_string())
}

fn stuck_line(snapshot: &Snapshot, job: &CronJob) -> CheckLine {
    let stuck = stuck_run(snapshot, job);
    let detail = stuck.as_ref().map(describe).unwrap_or_default();
    CheckLine::ok_if(stuck.is_none(), "no Hermes run is stuck", detail)
}

/// A run that has lost its owner counts only until a later one starts.
fn stuck_run(snapshot: &Snapshot, job: &CronJob) -> Option<Finding> {
    let runs = snapshot.runs_of(job);
    for (index, run) in runs.iter().enumerate() {
        let is_last = index + 1 == runs.len();
        if run.is_unfinished()
            && (is_last || run.has_living_owner)
            && let Assessment::Failed(failure) = assessment::without_output(snapshot, run)
        {
            return Some(failure.finding);
        }
    }
    None
}

/// The last result is why the job was paused, so it informs and does not forbid.
fn recent_run_notes(snapshot: &Snapshot, job: &CronJob) -> Vec<CheckLine> {
    let newest_first = snapshot.runs_of(job).iter().rev();
    let ended = newest_first.filter(|run| !run.is_unfinished());
    let mut notes = Vec::new();
    for (index, run) in ended.take(RECENT_RUNS).enumerate() {
        let when = clock::ago(run.finished_or_started());
        match assessment::with_output(snapshot, run) {
            Assessment::Completed if index == 0 => {
                notes.push(CheckLine::note(
                    "last Hermes run",
                    format!("completed {when}"),
                ));
            }
            Assessment::Failed(failure) => {
                let detail = format!("{when}: {}", describe(&failure.finding));
                notes.push(CheckLine::note("Hermes run failed", detail));
            }
            _ => {}
        }
    }
    notes
}

fn describe(finding: &Finding) -> String {
    format!("{}: {}", finding.reason, finding.summary)
}
