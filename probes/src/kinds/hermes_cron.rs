//! The `hermes-cron` probe reads a Hermes home.

use std::collections::BTreeMap;
use std::time::Duration;

use hermes::triage::{self, Triage};
use hermes::{Home, JobRules, Snapshot, jobs, ledger};
use model::finding::{Failure, Finding};
use model::phase::Phase;
use model::reason::Reason;
use model::redact::Redactor;
use model::sleep_log::SleepLog;
use model::text::human;
use model::time;
use serde::{Deserialize, Serialize};

use super::heartbeat::process::Liveness;
use crate::reporter::{Reporter, Update};

/// In the record of the `hermes-cron` probe.
const MOST_RECORDED: usize = 20;

/// A read of a Hermes home, done as a supervised task because a file or a lock there may block.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Inquiry {
    pub home: Home,
    pub rules: BTreeMap<String, JobRules>,
    pub sleep_log: SleepLog,
    /// The answer is read back as data, so what it quotes from Hermes is redacted here.
    pub redactor: Redactor,
    pub question: Question,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Question {
    /// One verdict on this much history, for the `hermes-cron` probe.
    Verdict(Duration),
    Triage(Duration),
    /// The checklist for one job, or null if Hermes has no such job.
    Preflight(String),
}

impl Inquiry {
    pub fn run(&self, reporter: &Reporter) -> Result<Finding, Failure> {
        reporter.phase(Phase::ReadingHermesHome);
        let since = if let Question::Verdict(since) | Question::Triage(since) = self.question {
            since
        } else {
            time::DAY
        };
        let snapshot = Snapshot::take(
            &self.home,
            since,
            self.rules.clone(),
            self.sleep_log.clone(),
        )
        .map_err(unreadable)?;
        let answer = match &self.question {
            Question::Verdict(_) => {
                return Ok(verdict(
                    &triage::report(&snapshot).redacted(&self.redactor),
                    reporter,
                ));
            }
            Question::Triage(_) => {
                serde_json::to_value(triage::report(&snapshot).redacted(&self.redactor))
            }
            Question::Preflight(job) => {
                let mut lines = triage::checklist(&snapshot, job).map_err(unreadable)?;
                for line in lines.iter_mut().flatten() {
                    line.detail = self.redactor.line(&line.detail);
                }
                serde_json::to_value(lines)
            }
        };
        reporter.queue(&Update::Answer(answer.expect("reports are plain data")));
        Ok(Finding::new(Reason::Ok, "read"))
    }
}

/// Whether a run of this job has a living owner. Scheduled runs are threads of the gateway, which `ps` does not show.
pub fn liveness(home: &Home, name: &str) -> Result<Liveness, Failure> {
    let look = || {
        let jobs = jobs::read(home)?;
        let job = jobs::find(&jobs, name)?;
        let unfinished: Vec<_> = ledger::read(home, &jobs)?
            .runs
            .into_iter()
            .filter(|run| run.job_id == job.id && run.is_unfinished())
            .collect();
        Ok(
            match (
                unfinished.iter().find(|run| run.owner_is_alive()),
                unfinished.last(),
            ) {
                (Some(run), _) => Liveness {
                    alive: true,
                    evidence: format!("Hermes is running {} in process {}", job.name, run.pid),
                },
                (None, Some(run)) => Liveness {
                    alive: false,
                    evidence: format!(
                        "Hermes's run of {} belongs to process {}, which is gone",
                        job.name, run.pid
                    ),
                },
                (None, None) => Liveness {
                    alive: false,
                    evidence: format!("Hermes is not running {}", job.name),
                },
            },
        )
    };
    look().map_err(unreadable)
}

fn unreadable(error: anyhow::Error) -> Failure {
    Failure::config(format!("{error:#}"))
}

/// The whole report as one probe result.
fn verdict(report: &Triage, reporter: &Reporter) -> Finding {
    reporter.metric("problems", report.problems.len());
    reporter.metric("waves", report.waves.len());
    reporter.evidence(
        "problems",
        serde_json::json!(report.problems[..report.problems.len().min(MOST_RECORDED)]),
    );
    if report.problems.is_empty() {
        let counts = format!(
            "no problems in {} of {}",
            human::plural(report.runs, "run"),
            human::plural(report.jobs, "job")
        );
        return Finding::new(
            Reason::Ok,
            [&[counts], &report.notes[..]].concat().join("; "),
        );
    }
    // A job's bad set-up is a failure of the job, and not of this probe.
    let reason = report
        .problems
        .iter()
        .map(|problem| problem.reason)
        .find(|reason| reason.failed())
        .unwrap_or(Reason::ExitCode);
    let wave = report
        .waves
        .last()
        .map(|wave| format!(" after a wave on {}", wave.provider))
        .unwrap_or_default();
    let listed: Vec<_> = report
        .problems
        .iter()
        .map(|problem| format!("{} ({})", problem.job, problem.reason))
        .collect();
    let finding = Finding::new(
        reason,
        format!(
            "{}{wave}: {}",
            human::plural(listed.len(), "problem"),
            listed.join(", ")
        ),
    );
    Finding {
        advice: report
            .next
            .as_ref()
            .map(|step| format!("{}: {}", step.why, step.command)),
        ..finding
    }
}
