//! Each run of the period is judged. A failure is a problem until a later run has ended.

use model::finding::Finding;
use model::time::Millis;
use serde::{Deserialize, Serialize};
use warden::clock;

use super::problem::{FoundIn, FoundProblem, Problem};
use super::waves::WaveFinder;
use crate::assessment::{self, Assessment, RunFailure};
use crate::cause::Blame;
use crate::cron::job::CronJob;
use crate::ledger::{Execution, ExecutionStatus};
use crate::providers::{names, routes};
use crate::rerun::{self, FailureScope};
use crate::snapshot::Snapshot;

/// This run is going, and making progress.
#[derive(Serialize, Deserialize)]
pub struct HealthyRun {
    pub job: String,
    pub summary: String,
}

#[derive(Default)]
pub struct RunReview<'a> {
    pub count: usize,
    pub problems: Vec<FoundProblem>,
    pub cleared: usize,
    pub healthy: Vec<HealthyRun>,
    pub failures_by_hour: [usize; 24],
    pub notes: Vec<String>,
    pub wave_finder: WaveFinder<'a>,
}

/// A run is judged by its place among the runs of its job.
struct RunInHistory<'a> {
    execution: &'a Execution,
    /// The job may have been deleted, and its id then stands for its name.
    job: Option<&'a CronJob>,
    job_name: &'a str,
    standing: Standing,
    later_runs: &'a [Execution],
}

#[derive(Clone, Copy, PartialEq)]
enum Standing {
    Live,
    /// It is the last that is not live, so it has ended or lost its owner.
    Latest,
    Earlier,
}

impl<'a> RunReview<'a> {
    pub fn of(snapshot: &'a Snapshot) -> Self {
        let mut review = Self::default();
        for (job_id, executions) in &snapshot.runs {
            for run in history_of(snapshot, job_id, executions) {
                if run.counts_since(snapshot.since) {
                    review.add(snapshot, &run);
                } else {
                    review.note_old_failure(&run);
                }
            }
        }
        review
    }

    fn note_old_failure(&mut self, run: &RunInHistory) {
        let is_active = run.job.is_some_and(|job| !job.is_paused());
        if run.standing == Standing::Latest && !run.execution.is_completed() && is_active {
            self.notes.push(format!(
                "the last run of {} failed {}, before this period",
                run.job_name,
                clock::ago(run.at())
            ));
        }
    }

    fn add(&mut self, snapshot: &Snapshot, run: &RunInHistory<'a>) {
        self.count += 1;
        let assessment = match run.standing {
            Standing::Latest => assessment::with_output(snapshot, run.execution),
            Standing::Live | Standing::Earlier => {
                assessment::without_output(snapshot, run.execution)
            }
        };
        if run.standing != Standing::Live && run.job.is_some_and(CronJob::is_script) {
            self.wave_finder.add_script_run(run.at(), &assessment);
        }
        match assessment {
            Assessment::Completed => {}
            Assessment::UnknownStatus => self.note_unknown_status(run),
            Assessment::Running { evidence } => self.healthy.push(HealthyRun {
                job: run.job_name.to_owned(),
                summary: evidence,
            }),
            Assessment::Failed(failure) => self.add_failure(snapshot, run, failure),
        }
    }

    fn note_unknown_status(&mut self, run: &RunInHistory) {
        if run.standing == Standing::Latest {
            self.notes.push(format!(
                "{}: the status `{}` is new to us, and is not judged",
                run.job_name, run.execution.status
            ));
        }
    }

    fn add_failure(&mut self, snapshot: &Snapshot, run: &RunInHistory<'a>, failure: RunFailure) {
        let hour = clock::local(run.at()).hour().unsigned_abs();
        self.failures_by_hour[usize::from(hour)] += 1;

        let provider = match failure.blame {
            Blame::Provider => Some(provider_of(snapshot, run.execution)),
            Blame::Local => None,
        };
        if let Some(provider) = &provider {
            self.wave_finder
                .add_failure(provider, run.at(), run.job_name);
        }

        let found_in = match run.standing {
            Standing::Live => FoundIn::LiveRun,
            Standing::Latest => FoundIn::EndedRun,
            Standing::Earlier => {
                if run.later_runs.iter().any(Execution::is_completed) {
                    self.cleared += 1;
                }
                return;
            }
        };
        let problem = Problem {
            provider,
            ..run.problem(snapshot, failure.finding)
        };
        self.problems.push(FoundProblem { problem, found_in });
    }
}

impl RunInHistory<'_> {
    /// An abandoned run's finish is only the moment at which Hermes noticed.
    fn at(&self) -> Millis {
        match self.execution.status {
            ExecutionStatus::Abandoned => self.execution.started,
            _ => self.execution.finished_or_started(),
        }
    }

    fn counts_since(&self, since: Millis) -> bool {
        let is_recent = self.execution.finished_or_started() >= since;
        match self.standing {
            Standing::Live => true,
            // A zombie stays a problem however old it is, since nothing else will ever report it.
            Standing::Latest => is_recent || self.execution.is_unfinished(),
            Standing::Earlier => is_recent,
        }
    }

    fn problem(&self, snapshot: &Snapshot, finding: Finding) -> Problem {
        let Some(job) = self.job else {
            return Problem::without_job(self.job_name, finding, self.at());
        };
        Problem {
            rerunnable: rerun::eligibility(snapshot, job, FailureScope::Passing).is_ok(),
            ..Problem::of_job(job, finding, self.at())
        }
    }
}

fn history_of<'a>(
    snapshot: &'a Snapshot,
    job_id: &'a str,
    executions: &'a [Execution],
) -> Vec<RunInHistory<'a>> {
    let job = snapshot.job(job_id);
    let latest = executions.iter().rposition(|run| !run.is_live());
    let mut history = Vec::with_capacity(executions.len());
    for (index, execution) in executions.iter().enumerate() {
        let standing = if Some(index) == latest {
            Standing::Latest
        } else if execution.is_live() {
            Standing::Live
        } else {
            Standing::Earlier
        };
        history.push(RunInHistory {
            execution,
            job,
            job_name: job.map_or(job_id, |job| &job.name),
            standing,
            later_runs: &executions[index + 1..],
        });
    }
    history
}

/// Gives the provider that the log names for this run, else the one that its job had at the time.
fn provider_of(snapshot: &Snapshot, run: &Execution) -> String {
    let profile = &snapshot.settings.profile;
    let name = logged_provider(snapshot, run)
        .or_else(|| snapshot.pin_during(run)?.route().provider)
        .or_else(|| routes::default(profile).provider);
    match name {
        Some(name) => names::canonical(profile, &name),
        None => "unknown".to_owned(),
    }
}

fn logged_provider(snapshot: &Snapshot, run: &Execution) -> Option<String> {
    let call = snapshot
        .activity_during(run)
        .find(|activity| activity.provider.is_some())?;
    let name = match call.provider.as_deref()? {
        // The log calls every custom provider the same, so only the address tells them apart.
        names::CUSTOM => names::custom_at(&snapshot.settings.profile, call.base_url.as_deref()?)?,
        name => name,
    };
    Some(name.to_owned())
}
