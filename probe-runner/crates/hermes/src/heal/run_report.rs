//! A report has all that is to be recorded of one run, or of one slot that had none.

use model::address;
use model::finding::Finding;
use model::reason::Reason;
use model::text::human;
use model::time::{self, Millis};
use model::watch::ProviderSite;
use serde::{Deserialize, Serialize};

use super::decision::Decision;
use crate::agent_log::{ModelUse, RunLog};
use crate::assessment::{self, Assessment};
use crate::attribution;
use crate::cause::Blame;
use crate::cron::job::CronJob;
use crate::ledger::{Execution, RunSource};
use crate::providers::names;
use crate::route::ProviderRoute;
use crate::snapshot::Snapshot;
use crate::triage::{FoundIn, FoundProblem};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct RunReport {
    /// This is the same whenever the same thing is reported.
    pub key: String,
    pub occurrence: Occurrence,
    /// Only its job remembers it, so it may have been reported under the key of a row that has gone.
    pub is_remembered: bool,
    pub job_id: String,
    /// This is the key of the job's run before it.
    pub previous: Option<String>,
    pub started: Millis,
    pub ended: Millis,
    pub finding: Finding,
    /// There is one if the fault, or the need for a fallback, is this provider's and not the job's own.
    pub blamed: Option<ProviderSite>,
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

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Usage {
    pub provider: String,
    pub model: Option<String>,
    pub origin: Option<String>,
    pub prompt_tokens: u64,
    pub output_tokens: u64,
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
        let is_last = runs[index + 1..].iter().all(Execution::is_live);
        let (finding, blames_provider, decision) = match assessment::with_output(snapshot, run) {
            Assessment::Running { .. } | Assessment::UnknownStatus => return None,
            Assessment::Completed => (completion(run, fallback.as_ref()), fallback.is_some(), None),
            Assessment::Failed(failure) => {
                let decision = job
                    .filter(|_| is_last)
                    .map(|job| Decision::on(snapshot, job, run, &failure));
                // A request that is too large or is refused says nothing of the other jobs.
                let is_about_request =
                    matches!(failure.finding.reason, Reason::TooLarge | Reason::Refused);
                (
                    failure.finding,
                    failure.blame == Blame::Provider && !is_about_request,
                    decision,
                )
            }
        };
        let (occurrence, key, ended) = if run.is_live() {
            (
                Occurrence::StuckRun,
                format!("{} stuck", run.id),
                snapshot.now,
            )
        } else {
            (Occurrence::EndedRun, run.id.clone(), run.last_known_at())
        };
        Some(Self {
            is_remembered: run.source == RunSource::Remembered,
            job_id: run.job_id.clone(),
            previous: index.checked_sub(1).map(|before| runs[before].id.clone()),
            started: run.started,
            blamed: own.as_ref().filter(|_| blames_provider).map(Usage::site),
            key,
            occurrence,
            ended,
            finding,
            own,
            fallback,
            decision,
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
            is_remembered: false,
            job_id: job_id.to_owned(),
            previous,
            started: problem.at.0,
            ended: problem.at.0,
            finding: Finding::new(problem.reason, problem.summary),
            blamed: None,
            own: None,
            fallback: None,
            decision: Some(Decision::Leave(
                "there is no failed run to repeat".to_owned(),
            )),
        }
    }
}

fn completion(run: &Execution, fallback: Option<&Usage>) -> Finding {
    let took = human::duration(time::between(run.started, run.finished_or_started()));
    match fallback {
        Some(fallback) => Finding::new(
            Reason::Fallback,
            format!("completed in {took}, on the fallback {}", fallback.provider),
        ),
        None => Finding::new(Reason::Ok, format!("completed in {took}")),
    }
}

impl Usage {
    fn own(snapshot: &Snapshot, run: &Execution, log: Option<&RunLog>) -> Self {
        let route = attribution::route_of_run(snapshot, run);
        Self::on(
            snapshot,
            route,
            log.map(|log| log.own_use).unwrap_or_default(),
        )
    }

    fn of_fallback(snapshot: &Snapshot, log: &RunLog) -> Option<Self> {
        let callee = log.fallbacks.last()?;
        let provider = callee
            .provider
            .as_ref()
            .map(|name| names::canonical(&snapshot.settings.profile, name));
        let route = ProviderRoute {
            provider,
            model: callee.model.clone(),
            base_url: None,
        };
        Some(Self::on(snapshot, route, log.fallback_use))
    }

    fn on(snapshot: &Snapshot, route: ProviderRoute, used: ModelUse) -> Self {
        let provider = snapshot.settings.resolve(&route).ok().flatten();
        let url = provider
            .and_then(|provider| address::parse(provider.settings.base_url.as_deref()?).ok());
        Self {
            provider: route.provider.unwrap_or_default(),
            model: route.model,
            origin: url.as_ref().map(address::origin),
            prompt_tokens: used.prompt_tokens,
            output_tokens: used.output_tokens,
        }
    }

    pub fn tokens(&self) -> u64 {
        self.prompt_tokens.saturating_add(self.output_tokens)
    }

    fn site(&self) -> ProviderSite {
        ProviderSite {
            name: self.provider.clone(),
            origin: self.origin.clone().unwrap_or_default(),
        }
    }
}
