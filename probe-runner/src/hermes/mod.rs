//! Hermes Agent: reading its home, and the few careful writes of `rerun` and `migrate`.
//! Fields and columns are taken by name, so later versions may add their own.

pub mod check;
mod errors;
mod home;
pub mod jobs;
mod ledger;
mod log;
pub mod migrate;
mod outputs;
mod providers;
pub mod rerun;
mod settings;
mod snapshot;
pub mod triage;

use std::collections::BTreeMap;
use std::time::Duration;

use model::expect::Expect;
use model::finding::Finding;
use model::reason::Reason;
use model::redact::Redactor;
use model::sleep_log::SleepLog;
use model::time;
use probes::Reporter;
use probes::heartbeat::process::Liveness;
use serde::{Deserialize, Serialize};

use crate::config::Config;

pub use self::home::{Home, HomeFlags};
pub use self::providers::Route;
pub use self::settings::Settings;
pub use self::snapshot::{Snapshot, State, TICKER_STALE};

/// The detail in which an inquiry returns its answer.
pub const ANSWER: &str = "answer";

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

/// What our own configuration says about a Hermes job.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct JobRules {
    expect: Expect,
    superseded_by: Option<String>,
    /// With one, the other two are not known.
    mistake: Option<String>,
}

pub fn job_rules(config: &Config) -> BTreeMap<String, JobRules> {
    config
        .jobs
        .iter()
        .map(|(name, job)| {
            (
                name.clone(),
                JobRules {
                    expect: job.expect.clone(),
                    superseded_by: job.superseded_by.clone(),
                    mistake: job.mistake.clone(),
                },
            )
        })
        .collect()
}

impl Inquiry {
    pub fn run(&self, reporter: &Reporter) -> Result<Finding, Finding> {
        reporter.phase("reading the Hermes home");
        let since =
            if let Question::Verdict(since) | Question::Triage(since) = self.question { since } else { time::DAY };
        let snapshot =
            Snapshot::take(&self.home, since, self.rules.clone(), self.sleep_log.clone()).map_err(unreadable)?;
        let answer = match &self.question {
            Question::Verdict(_) => return Ok(triage::report(&snapshot).redacted(&self.redactor).verdict(reporter)),
            Question::Triage(_) => serde_json::to_value(triage::report(&snapshot).redacted(&self.redactor)),
            Question::Preflight(job) => {
                let mut lines = triage::checklist(&snapshot, job).map_err(unreadable)?;
                for line in lines.iter_mut().flatten() {
                    line.detail = self.redactor.line(&line.detail);
                }
                serde_json::to_value(lines)
            }
        };
        reporter.own_detail(ANSWER, answer.expect("reports are plain data"));
        Ok(Finding::new(Reason::Ok, "read"))
    }
}

/// Whether a run of this job has a living owner. Scheduled runs are threads of the gateway, which `ps` does not show.
pub fn liveness(home: &Home, name: &str) -> Result<Liveness, Finding> {
    let look = || {
        let jobs = jobs::read(home)?;
        let job = jobs::find(&jobs, name)?;
        let unfinished: Vec<_> = ledger::read(home, &jobs)?
            .runs
            .into_iter()
            .filter(|run| run.job_id == job.id && run.is_unfinished())
            .collect();
        Ok(match (unfinished.iter().find(|run| run.owner_is_alive()), unfinished.last()) {
            (Some(run), _) => {
                Liveness { alive: true, evidence: format!("Hermes is running {} in process {}", job.name, run.pid) }
            }
            (None, Some(run)) => Liveness {
                alive: false,
                evidence: format!("Hermes's run of {} belongs to process {}, which is gone", job.name, run.pid),
            },
            (None, None) => Liveness { alive: false, evidence: format!("Hermes is not running {}", job.name) },
        })
    };
    look().map_err(unreadable)
}

fn unreadable(error: anyhow::Error) -> Finding {
    Finding::config(format!("{error:#}"))
}
