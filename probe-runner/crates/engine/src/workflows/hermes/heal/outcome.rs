//! An outcome is what one step found and did.

use hermes::triage::{NextStep, Problem};
use model::reason::{Reason, Status};
use model::record::Record;
use serde::Serialize;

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
    pub fn status(self) -> Status {
        match self {
            Self::Repaired => Status::Ok,
            Self::Queued | Self::Waiting => Status::Degraded,
            Self::NeedsPerson => Status::Failing,
        }
    }
}

impl Outcome {
    pub fn status(&self) -> Status {
        let of_jobs = self.troubled.iter().map(|job| job.fate.status());
        let of_home = self.problems.iter().map(|_| Status::Failing);
        of_jobs.chain(of_home).max().unwrap_or(Status::Ok)
    }

    pub(super) fn keep_waiting(&mut self, job_id: &str, why: &str) {
        for job in self.waiting(job_id) {
            job.why = Some(why.to_owned());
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
