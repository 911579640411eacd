//! An outcome is what one step found and did.

use hermes::heal::Activity;
use hermes::triage::{NextStep, Problem};
use model::policy::healing::Prospect;
use model::reason::{Reason, Status};
use model::record::Record;
use serde::Serialize;

use super::review::ReviewedRun;

#[derive(Default, Serialize)]
pub struct Outcome {
    pub jobs: usize,
    /// This many runs had no record before this step.
    pub recorded: usize,
    /// These are the jobs whose last run failed, or was a re-run that this step saw end.
    pub troubled: Vec<JobOutcome>,
    /// These are the scheduler's and the guard's.
    pub problems: Vec<Problem>,
    pub next: Option<NextStep>,
    pub probes: Vec<Record>,
}

#[derive(Serialize)]
pub struct JobOutcome {
    pub job: String,
    pub job_id: String,
    pub reason: Reason,
    pub summary: String,
    pub fate: Fate,
    /// This says why it waits, or why it needs a person.
    pub why: Option<String>,
    /// This step recorded the run, or made the job due.
    pub is_news: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(into = "&str")]
pub enum Fate {
    Repaired,
    /// It is due, or is running.
    Queued,
    Waiting,
    NeedsPerson,
}

#[derive(Clone, Copy, Debug, thiserror::Error)]
pub enum WhyWaiting {
    #[error("Hermes's scheduler is down")]
    SchedulerIsDown,
    #[error("the guard cannot serve it")]
    GuardIsInTrouble,
    #[error("the batch is full")]
    BatchIsFull,
    #[error("a probe would pass its provider's tokens_per_day")]
    Ceiling,
    #[error("its provider does not pass yet ({0})")]
    ProviderFails(Reason),
    #[error("its provider was not probed")]
    NotProbed,
}

impl From<Fate> for &str {
    fn from(fate: Fate) -> Self {
        match fate {
            Fate::Repaired => "repaired",
            Fate::Queued => "queued",
            Fate::Waiting => "waiting",
            Fate::NeedsPerson => "needs-person",
        }
    }
}

impl Fate {
    pub(super) fn is_awaited(self) -> bool {
        matches!(self, Self::Queued | Self::Waiting)
    }

    pub fn status(self) -> Status {
        match self {
            Self::Repaired => Status::Ok,
            Self::Queued | Self::Waiting => Status::Degraded,
            Self::NeedsPerson => Status::Failing,
        }
    }
}

impl JobOutcome {
    /// Gives `None` for a run that is no trouble now. A job that will never run again is trouble only once.
    pub(super) fn of(run: &ReviewedRun, is_news: bool) -> Option<Self> {
        let finding = &run.report.finding;
        let counts = match run.activity() {
            Activity::Active => true,
            Activity::Paused => false,
            Activity::Over => is_news && !run.is_muted(),
        };
        let fate = match run.prospect.as_ref().filter(|_| counts) {
            Some(Prospect::Waiting) => Fate::Waiting,
            Some(Prospect::UnderWay { .. }) => Fate::Queued,
            Some(Prospect::NeedsPerson(_)) => Fate::NeedsPerson,
            None if is_news && run.is_rerun && finding.reason.succeeded() => Fate::Repaired,
            None => return None,
        };
        Some(Self {
            job: run.job_name.clone(),
            job_id: run.report.job_id.clone(),
            reason: finding.reason,
            summary: finding.summary.clone(),
            why: run.why_left().map(ToString::to_string),
            fate,
            is_news,
        })
    }
}

impl Outcome {
    pub fn status(&self) -> Status {
        let of_jobs = self.troubled.iter().map(|job| job.fate.status());
        let of_home = self.problems.iter().map(|_| Status::Failing);
        of_jobs.chain(of_home).max().unwrap_or(Status::Ok)
    }

    pub(super) fn keep_waiting(&mut self, job_id: &str, why: WhyWaiting) {
        for job in self.waiting(job_id) {
            job.why = Some(why.to_string());
        }
    }

    pub(super) fn note_queued(&mut self, job_id: &str) {
        for job in self.waiting(job_id) {
            job.fate = Fate::Queued;
            job.is_news = true;
        }
    }

    fn waiting(&mut self, job_id: &str) -> impl Iterator<Item = &mut JobOutcome> {
        self.troubled
            .iter_mut()
            .filter(move |job| job.job_id == job_id && job.fate == Fate::Waiting)
    }

    pub fn has_news(&self) -> bool {
        !self.problems.is_empty() || self.troubled.iter().any(|job| job.is_news)
    }
}
