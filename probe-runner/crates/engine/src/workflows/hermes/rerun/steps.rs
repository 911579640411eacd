//! A re-run may take hours, so its caller is told of each step as it is taken.

use hermes::jobs::CronJob;
use hermes::rerun::WhySkipped;
use model::finding::Finding;
use model::reason::{Reason, Status};
use model::redact::Redactor;
use serde::Serialize;

use super::request::Request;
use crate::gates::{Checked, Look};

#[derive(Clone, Copy)]
pub enum Step<'a> {
    Job(&'a JobLine<'a>),
    /// Nothing shows that Hermes's scheduler is running.
    NoTickerHeartbeat,
    /// A provider was probed before a batch.
    Probed(&'a Checked),
    /// A provider was probed again, while it is waited for.
    Waiting(&'a Look<'a>),
    /// This many jobs are now due.
    Queued(usize),
    Running(&'a CronJob),
}

#[derive(Serialize)]
pub struct JobLine<'a> {
    pub job: &'a str,
    pub job_id: &'a str,
    pub action: Action,
    pub reason: Option<Reason>,
    /// This is redacted.
    pub summary: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(into = "&str")]
pub enum Action {
    Planned,
    Skipped,
    /// It was planned, but something was in the way.
    NotRun,
    Completed,
    Failed,
    Unknown,
}

pub struct Outcome {
    pub conclusion: Conclusion,
    pub worst: Status,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Conclusion {
    NothingToRerun,
    NotConfirmed { planned: usize },
    Ran { planned: usize, completed: usize },
}

impl From<Action> for &str {
    fn from(action: Action) -> Self {
        match action {
            Action::Planned => "re-run",
            Action::Skipped => "skip",
            Action::NotRun => "not run",
            Action::Completed => "completed",
            Action::Failed => "failed",
            Action::Unknown => "unknown",
        }
    }
}

impl JobLine<'_> {
    /// Gives the status of the re-run. A job that is only planned has none, since its reason is its old failure.
    pub fn status(&self) -> Option<Status> {
        match self.action {
            Action::Planned | Action::Skipped => None,
            _ => self.reason.map(Reason::status),
        }
    }
}

/// It tells each step, and keeps the count.
pub(super) struct Narrator<'a> {
    on_step: &'a mut dyn FnMut(Step),
    redactor: Redactor,
    status_of_skipping: Status,
    worst: Status,
    pub completed: usize,
}

impl<'a> Narrator<'a> {
    pub fn new(request: &Request, redactor: Redactor, on_step: &'a mut dyn FnMut(Step)) -> Self {
        let status_of_skipping = if request.is_confirmed && request.names_jobs() {
            Status::Degraded
        } else {
            Status::Ok
        };
        Self {
            on_step,
            redactor,
            status_of_skipping,
            worst: Status::Ok,
            completed: 0,
        }
    }

    pub fn tell(&mut self, step: Step) {
        (self.on_step)(step);
    }

    pub fn planned(&mut self, job: &CronJob, failure: &Finding) {
        self.line(job, Action::Planned, Some(failure.reason), &failure.summary);
    }

    pub fn skipped(&mut self, job: &CronJob, why: &WhySkipped) {
        self.worst = self.worst.max(self.status_of_skipping);
        self.line(job, Action::Skipped, None, &why.to_string());
    }

    pub fn not_run(&mut self, job: &CronJob, obstacle: &Finding) {
        self.result(job, Action::NotRun, obstacle);
    }

    pub fn ended(&mut self, job: &CronJob, finding: &Finding) {
        let action = if finding.reason.succeeded() {
            self.completed += 1;
            Action::Completed
        } else if finding.reason.failed() {
            Action::Failed
        } else {
            Action::Unknown
        };
        self.result(job, action, finding);
    }

    pub fn conclude(&self, conclusion: Conclusion) -> Outcome {
        Outcome {
            conclusion,
            worst: self.worst,
        }
    }

    fn result(&mut self, job: &CronJob, action: Action, finding: &Finding) {
        self.worst = self.worst.max(finding.reason.status());
        self.line(job, action, Some(finding.reason), &finding.summary);
    }

    fn line(&mut self, job: &CronJob, action: Action, reason: Option<Reason>, summary: &str) {
        let line = JobLine {
            job: &job.name,
            job_id: &job.id,
            action,
            reason,
            summary: self.redactor.line(summary),
        };
        self.tell(Step::Job(&line));
    }
}
