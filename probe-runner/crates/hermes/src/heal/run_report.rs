//! A report has all that is to be recorded of one run, or of one slot that had none.

use model::finding::Finding;
use model::policy::healing::WhyLeft;
use model::reason::Reason;
use model::time::Millis;
use model::watch::ProviderSite;
use serde::{Deserialize, Serialize};

use super::decision::Decision;
use super::usage::Usage;
use crate::assessment::{self, Assessment};
use crate::cause::{Blame, RunFailure};
use crate::cron::job::CronJob;
use crate::ledger::{Execution, RunSource};
use crate::rerun;
use crate::snapshot::Snapshot;
use crate::triage::{FoundIn, FoundProblem};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct RunReport {
    /// This is the same whenever the same thing is reported.
    pub key: String,
    /// This is empty for a slot.
    pub run_id: String,
    pub occurrence: Occurrence,
    /// Only its job remembers it, so it may have been reported under the key of a row that has gone.
    pub has_no_row: bool,
    pub job_id: String,
    /// This is the id of the job's run before it.
    pub previous: Option<String>,
    pub started: Millis,
    pub ended: Millis,
    pub finding: Finding,
    /// There is one if the fault, or the need for a fallback, is this provider's and not the job's own.
    pub blamed: Option<ProviderSite>,
    /// It failed, for a cause that goes away by itself.
    pub is_transient: bool,
    /// A script job has none.
    pub own: Option<Usage>,
    pub fallback: Option<Usage>,
    /// Only a failure that no later run has followed has one.
    pub decision: Option<Decision>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Occurrence {
    EndedRun,
    /// Its end will be reported too, if it comes.
    StuckRun,
    MissedSlot,
    /// The schedule has moved past it, as it also does when a job is resumed or rescheduled.
    SkippedSlot,
}

impl Occurrence {
    pub fn is_slot(self) -> bool {
        matches!(self, Self::MissedSlot | Self::SkippedSlot)
    }
}

impl RunReport {
    /// `runs` are those of one job. Gives `None` for a run of which there is nothing to say yet.
    pub(super) fn of_run(snapshot: &Snapshot, runs: &[Execution], index: usize) -> Option<Self> {
        let run = &runs[index];
        let job = snapshot.job(&run.job_id);
        let log = snapshot.log_of(run);
        let own = (!job.is_some_and(CronJob::is_script)).then(|| Usage::own(snapshot, run, log));
        let fallback = log.and_then(|log| Usage::of_fallback(snapshot, log));
        let failure = match assessment::with_output(snapshot, run) {
            Assessment::Running { .. } | Assessment::UnknownStatus => return None,
            Assessment::Completed => None,
            Assessment::Failed(failure) => Some(failure),
        };
        let is_last = runs[index + 1..].iter().all(Execution::is_live);
        let last_failure = failure.as_ref().filter(|_| is_last);
        let blames_provider = failure
            .as_ref()
            .map_or(fallback.is_some(), speaks_of_provider);
        let finding = match &failure {
            Some(failure) => failure.finding.clone(),
            None => completion(run, own.as_ref().zip(fallback.as_ref())),
        };
        Some(Self {
            key: key_of(run, finding.reason),
            run_id: run.id.clone(),
            occurrence: if run.is_live() {
                Occurrence::StuckRun
            } else {
                Occurrence::EndedRun
            },
            has_no_row: run.source == RunSource::Remembered,
            job_id: run.job_id.clone(),
            previous: index.checked_sub(1).map(|before| runs[before].id.clone()),
            started: run.started,
            ended: if run.is_live() {
                snapshot.now
            } else {
                run.last_known_at()
            },
            blamed: own.as_ref().filter(|_| blames_provider).map(Usage::site),
            is_transient: failure.as_ref().is_some_and(rerun::is_transient),
            decision: last_failure.map(|failure| Decision::on(snapshot, run, failure)),
            finding,
            own,
            fallback,
        })
    }

    /// It is reported once until the job next runs.
    pub(super) fn of_slot(
        job_id: &str,
        last_run: Option<&Execution>,
        FoundProblem { problem, found_in }: FoundProblem,
    ) -> Self {
        let previous = last_run.map(|run| run.id.clone());
        Self {
            key: format!(
                "{job_id} {} after {}",
                problem.reason,
                previous.as_deref().unwrap_or_default()
            ),
            occurrence: if found_in == FoundIn::SkippedSlot {
                Occurrence::SkippedSlot
            } else {
                Occurrence::MissedSlot
            },
            run_id: String::new(),
            has_no_row: false,
            job_id: job_id.to_owned(),
            previous,
            started: problem.at.0,
            ended: problem.at.0,
            finding: Finding::new(problem.reason, problem.summary),
            blamed: None,
            is_transient: false,
            own: None,
            fallback: None,
            decision: Some(Decision::Leave(WhyLeft::NoFailedRun)),
        }
    }
}

/// A run that seems stuck or lost may still end, and its end must then be recorded too.
fn key_of(run: &Execution, reason: Reason) -> String {
    if run.is_live() {
        format!("{} stuck", run.id)
    } else if reason == Reason::Zombie {
        format!("{} lost", run.id)
    } else {
        run.id.clone()
    }
}

/// A request that is too large or is refused says nothing of the other jobs.
fn speaks_of_provider(failure: &RunFailure) -> bool {
    let is_about_request = matches!(failure.finding.reason, Reason::TooLarge | Reason::Refused);
    failure.blame == Blame::Provider && !is_about_request
}

/// `change` is the job's own provider and the fallback that it turned to, if it did.
fn completion(run: &Execution, change: Option<(&Usage, &Usage)>) -> Finding {
    let completed = run.describe_completion();
    let Some((own, fallback)) = change else {
        return Finding::new(Reason::Ok, completed);
    };
    let summary = format!(
        "{completed}, on the fallback {} instead of {}",
        fallback.provider, own.provider
    );
    Finding::new(Reason::Fallback, summary)
}
