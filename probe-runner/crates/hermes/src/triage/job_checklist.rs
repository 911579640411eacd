//! `preflight` asks whether one job is fit to run.

use model::checklist::CheckLine;
use model::finding::Finding;
use model::reason::Reason;
use serde::{Deserialize, Serialize};
use warden::clock;

use crate::assessment::{self, Assessment};
use crate::cause::Blame;
use crate::cron::job::{CronJob, JobState};
use crate::error::Error;
use crate::hints::Hints;
use crate::jobs;
use crate::ledger::Execution;
use crate::snapshot::Snapshot;

/// Failures are listed from this many of the latest runs that have ended.
const RECENT_RUNS: usize = 5;

#[derive(Serialize, Deserialize)]
pub struct JobChecklist {
    /// This is its name, even if it was asked for by its id.
    pub job: String,
    pub lines: Vec<CheckLine>,
    pub past: Past,
    pub is_paused: bool,
    pub has_expectation: bool,
    pub hints: Hints,
    /// Most of the calls of all the jobs stay within this size, if Hermes shows any.
    pub usual_prompt_tokens: Option<u64>,
}

/// This is what a job's last few runs show.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Past {
    NeverRan,
    NoFailureSeen,
    PassedSinceFailing,
    FailedOnProvider,
    /// Its owner died, which is no fault of the job or of its provider.
    LostOwner,
    FailedByItself,
}

/// Gives `None` if Hermes has no such job.
pub fn checklist(snapshot: &Snapshot, name: &str) -> Result<Option<JobChecklist>, Error> {
    let Some(job) = jobs::matching(&snapshot.jobs, name)? else {
        return Ok(None);
    };
    let mut lines = vec![state_line(job)];
    if let Some(script) = &job.script {
        lines.push(script_line(snapshot, script));
    }
    lines.push(stuck_line(snapshot, job));
    let ended = snapshot
        .runs_of(job)
        .iter()
        .rev()
        .filter(|run| !run.is_unfinished());
    let recent: Vec<_> = ended
        .take(RECENT_RUNS)
        .map(|run| (run, assessment::with_output(snapshot, run)))
        .collect();
    lines.extend(recent_run_notes(&recent));
    Ok(Some(JobChecklist {
        job: job.name.clone(),
        lines,
        past: past_of(&recent),
        is_paused: job.is_paused(),
        has_expectation: snapshot
            .rules_of(job)
            .is_some_and(|rules| rules.expect.reads_output()),
        hints: Hints::about(&snapshot.settings, job),
        usual_prompt_tokens: snapshot.settings.home.usual_prompt_tokens(),
    }))
}

/// The newest run comes first.
fn past_of(recent: &[(&Execution, Assessment)]) -> Past {
    let has_failed = recent
        .iter()
        .any(|(_, assessment)| matches!(assessment, Assessment::Failed(_)));
    match recent.first().map(|(_, assessment)| assessment) {
        Some(Assessment::Failed(failure)) if failure.blame == Blame::Provider => {
            Past::FailedOnProvider
        }
        Some(Assessment::Failed(failure)) if failure.finding.reason == Reason::Zombie => {
            Past::LostOwner
        }
        Some(Assessment::Failed(_)) => Past::FailedByItself,
        Some(Assessment::Completed) if has_failed => Past::PassedSinceFailing,
        Some(Assessment::Completed) => Past::NoFailureSeen,
        Some(Assessment::Running { .. } | Assessment::UnknownStatus) | None => Past::NeverRan,
    }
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
    let detail = stuck.as_ref().map_or_default(describe);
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
fn recent_run_notes(recent: &[(&Execution, Assessment)]) -> Vec<CheckLine> {
    let mut notes = Vec::new();
    for (index, (run, assessment)) in recent.iter().enumerate() {
        let when = clock::ago(run.finished_or_started());
        match assessment {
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
