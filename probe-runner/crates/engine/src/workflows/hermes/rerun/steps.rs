//! A re-run may take hours, so its caller is told of each step as it is taken.

use hermes::jobs::CronJob;
use hermes::rerun::{Reach, WhySkipped};
use model::finding::Finding;
use model::reason::{Reason, Status};
use model::redact::Redactor;
use model::text::human;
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
    /// Only a job that is planned has this, and only if the log shows whether its failed run did.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub called_tools: Option<bool>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(into = "&str")]
pub enum Action {
    Planned,
    Skipped,
    /// It was planned, but something was in the way.
    NotRun,
    /// It is due, and we do not wait for it.
    Queued,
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
    LeftDue { planned: usize, due: usize },
}

impl From<Action> for &str {
    fn from(action: Action) -> Self {
        match action {
            Action::Planned => "re-run",
            Action::Skipped => "skip",
            Action::NotRun => "not run",
            Action::Queued => "queued",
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
    pub left_due: usize,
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
            left_due: 0,
        }
    }

    pub fn tell(&mut self, step: Step) {
        (self.on_step)(step);
    }

    pub fn planned(&mut self, job: &CronJob, failure: &Finding, reach: Reach) {
        let mut line = self.line_of(job, Action::Planned, Some(failure.reason), &failure.summary);
        line.called_tools = reach.has_called_tools();
        match reach {
            Reach::CalledTools(count) => {
                let calls = human::plural(count, "tool call");
                line.summary = format!(
                    "{} (it had already made {calls}, which it may repeat)",
                    line.summary
                );
            }
            Reach::ModelAnswered => {
                line.summary += " (a model had answered, so a tool may have begun)";
            }
            Reach::NoAnswer | Reach::Unknown => {}
        }
        self.tell(Step::Job(&line));
    }

    pub fn left_due(&mut self, job: &CronJob) {
        self.left_due += 1;
        self.line(
            job,
            Action::Queued,
            None,
            "Hermes will start it within a minute",
        );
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
        let line = self.line_of(job, action, reason, summary);
        self.tell(Step::Job(&line));
    }

    fn line_of<'j>(
        &self,
        job: &'j CronJob,
        action: Action,
        reason: Option<Reason>,
        summary: &str,
    ) -> JobLine<'j> {
        JobLine {
            job: &job.name,
            job_id: &job.id,
            action,
            reason,
            summary: self.redactor.line(summary),
            called_tools: None,
        }
    }
}
