//! Each run of the period is judged. A failure is a problem until a later run has ended, unless its job is paused.

use model::finding::Finding;
use model::time::Millis;
use serde::{Deserialize, Serialize};
use warden::clock;

use super::problem::{FoundIn, FoundProblem, Problem};
use super::waves::WaveFinder;
use crate::assessment::{self, Assessment};
use crate::attribution;
use crate::cause::{Blame, RunFailure};
use crate::cron::job::CronJob;
use crate::ledger::{Execution, RunSource};

use crate::rerun::{self, FailureScope};
use crate::snapshot::Snapshot;

/// This run is going, and has not been quiet for long enough to be stuck.
#[derive(Serialize, Deserialize)]
pub struct OngoingRun {
    pub job: String,
    pub summary: String,
    /// If not, it has been quiet for minutes, or is retrying a call.
    pub progressing: bool,
}

#[derive(Default)]
pub struct RunReview<'a> {
    pub count: usize,
    pub problems: Vec<FoundProblem>,
    pub cleared: usize,
    pub ongoing: Vec<OngoingRun>,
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
                }
            }
        }
        review
    }

    /// Hermes records such a run as it does any other, though its own provider is down.
    fn note_fallback(&mut self, snapshot: &Snapshot, run: &RunInHistory) {
        let log = snapshot
            .log_of(run.execution)
            .filter(|log| log.own_use.calls == 0);
        let Some(fallback) = log
            .and_then(|log| log.fallbacks.last())
            .filter(|_| run.standing == Standing::Latest)
        else {
            return;
        };
        let own = attribution::route_of_run(snapshot, run.execution)
            .provider
            .unwrap_or_default();
        let fallback = fallback.provider.as_deref().unwrap_or_default();
        self.notes.push(format!(
            "{} ran wholly on the fallback {fallback}, since {own} did not answer",
            run.job_name
        ));
    }

    fn add(&mut self, snapshot: &Snapshot, run: &RunInHistory<'a>) {
        self.count += usize::from(run.is_in_period(snapshot.since));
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
            Assessment::Completed => self.note_fallback(snapshot, run),
            Assessment::UnknownStatus => self.note_unknown_status(run),
            Assessment::Running {
                evidence,
                is_progressing,
            } => self.ongoing.push(OngoingRun {
                job: run.job_name.to_owned(),
                summary: evidence,
                progressing: is_progressing,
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
        let provider = match failure.blame {
            Blame::Provider => attribution::route_of_run(snapshot, run.execution).provider,
            Blame::Local | Blame::Delivery => None,
        };
        if run.is_in_period(snapshot.since) {
            self.count_failure(run, provider.as_deref());
        }

        let found_in = match run.standing {
            Standing::Live => FoundIn::LiveRun,
            Standing::Latest if run.job.is_some_and(CronJob::is_paused) => {
                let Finding {
                    reason, summary, ..
                } = failure.finding;
                let when = clock::ago(run.at());
                self.notes.push(format!(
                    "{} is paused, and its last run failed {when}: {reason}: {summary}",
                    run.job_name
                ));
                return;
            }
            Standing::Latest
                if run.execution.is_unfinished()
                    && run.execution.source == RunSource::Scheduler =>
            {
                FoundIn::RunOfDeadScheduler
            }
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

    fn count_failure(&mut self, run: &RunInHistory<'a>, provider: Option<&str>) {
        let hour = clock::local(run.at()).hour().unsigned_abs();
        self.failures_by_hour[usize::from(hour)] += 1;
        if let Some(provider) = provider {
            self.wave_finder
                .add_failure(provider, run.at(), run.job_name);
        }
    }
}

impl RunInHistory<'_> {
    fn at(&self) -> Millis {
        self.execution.last_known_at()
    }

    fn is_in_period(&self, since: Millis) -> bool {
        self.standing == Standing::Live || self.execution.finished_or_started() >= since
    }

    /// A job's last run counts however old it is, since time mends nothing.
    fn counts_since(&self, since: Millis) -> bool {
        self.is_in_period(since)
            || (self.standing == Standing::Latest && self.job.is_some_and(|job| !job.is_finished()))
    }

    fn problem(&self, snapshot: &Snapshot, finding: Finding) -> Problem {
        let Some(job) = self.job else {
            return Problem::without_job(self.job_name, finding, self.at());
        };
        Problem {
            rerunnable: rerun::eligibility_unnamed(snapshot, job, FailureScope::Transient).is_ok(),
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
    let name = job
        .map(|job| &job.name)
        .or(snapshot.former_names.get(job_id));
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
            job_name: name.map_or(job_id, String::as_str),
            standing,
            later_runs: &executions[index + 1..],
        });
    }
    history
}
