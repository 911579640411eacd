//! A survey is what one step needs to know of a home.

use std::collections::BTreeMap;

use model::reason::Reason;
use model::redact::Redactor;
use model::time::Millis;
use serde::{Deserialize, Serialize};

use super::run_report::RunReport;
use crate::cron::job::CronJob;
use crate::guard;
use crate::snapshot::Snapshot;
use crate::triage::{FoundIn, NextStep, Problem, ScheduleReview, next_step};

#[derive(Serialize, Deserialize)]
pub struct Survey {
    pub taken_at: Millis,
    pub jobs: Vec<JobReport>,
    /// The key is the id of a job that has been deleted.
    pub former_names: BTreeMap<String, String>,
    /// These are the runs of the period, each job's last, and the slots with none. The first to end comes first.
    pub runs: Vec<RunReport>,
    /// These are the scheduler's and the guard's, which no job's record would show.
    pub problems: Vec<Problem>,
    pub next: Option<NextStep>,
    pub is_scheduler_down: bool,
    pub is_guard_in_trouble: bool,
}

#[derive(Serialize, Deserialize)]
pub struct JobReport {
    pub id: String,
    pub name: String,
    pub activity: Activity,
    /// It is running, or is due to.
    pub is_busy: bool,
    pub is_guarded: bool,
    /// This changes when its schedule does.
    pub schedule: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Activity {
    Active,
    Paused,
    /// It has had all its runs, or has been deleted.
    Over,
}

impl Survey {
    pub fn of(snapshot: &Snapshot, redactor: &Redactor) -> Self {
        let (of_jobs, of_home): (Vec<_>, Vec<_>) = ScheduleReview::of(snapshot)
            .problems
            .into_iter()
            .partition(|found| found.problem.job_id.is_some());
        let has = |place: fn(FoundIn) -> bool| of_home.iter().any(|found| place(found.found_in));
        let is_scheduler_down = has(|place| place == FoundIn::Ticker);
        let is_guard_down = has(|place| matches!(place, FoundIn::StoppedGuard(_)));
        let is_guard_unfit =
            has(|place| matches!(place, FoundIn::UnfitGuard | FoundIn::MisconfiguredGuard));
        let mut runs = run_reports(snapshot);
        // While the scheduler is down, every job misses its slot for that one cause.
        for found in of_jobs.into_iter().filter(|_| !is_scheduler_down) {
            let job_id = found.problem.job_id.clone().unwrap_or_default();
            let last_run = snapshot.runs.get(&job_id).and_then(|runs| runs.last());
            runs.push(RunReport::of_slot(&job_id, last_run, found));
        }
        runs.sort_by_key(|run| run.ended);
        for run in &mut runs {
            run.finding.summary = redactor.line(&run.finding.summary);
            if is_guard_down && may_have_missed_guard(snapshot, run) {
                run.finding.summary.insert_str(0, "the guard is down: ");
            }
        }
        Self {
            taken_at: snapshot.now,
            former_names: snapshot.former_names.clone(),
            jobs: snapshot
                .jobs
                .iter()
                .map(|job| JobReport::of(snapshot, job))
                .collect(),
            next: next_step::choose(snapshot, &of_home),
            is_guard_in_trouble: is_guard_down || is_guard_unfit,
            problems: of_home
                .into_iter()
                .map(|found| Problem {
                    summary: redactor.line(&found.problem.summary),
                    ..found.problem
                })
                .collect(),
            runs,
            is_scheduler_down,
        }
    }
}

impl JobReport {
    fn of(snapshot: &Snapshot, job: &CronJob) -> Self {
        Self {
            id: job.id.clone(),
            name: job.name.clone(),
            activity: if job.is_finished() {
                Activity::Over
            } else if job.is_paused() {
                Activity::Paused
            } else {
                Activity::Active
            },
            is_busy: snapshot.is_running(job) || snapshot.is_due(job),
            is_guarded: guard::guard_of(&snapshot.settings, job).is_some(),
            schedule: job.schedule.as_ref().map_or_default(ToString::to_string),
        }
    }
}

/// Hermes says only that it could not connect, which would be taken for the provider's fault.
fn may_have_missed_guard(snapshot: &Snapshot, run: &RunReport) -> bool {
    let is_guarded = |job| guard::guard_of(&snapshot.settings, job).is_some();
    run.finding.reason == Reason::Connect
        && run.blamed.is_some()
        && snapshot.job(&run.job_id).is_some_and(is_guarded)
}

fn run_reports(snapshot: &Snapshot) -> Vec<RunReport> {
    let mut reports = Vec::new();
    for (job_id, runs) in &snapshot.runs {
        let last_ended = runs
            .iter()
            .rposition(|run| !run.is_live())
            .filter(|_| snapshot.job(job_id).is_some());
        for (index, run) in runs.iter().enumerate() {
            if run.is_unfinished()
                || run.finished_or_started() >= snapshot.since
                || Some(index) == last_ended
            {
                reports.extend(RunReport::of_run(snapshot, runs, index));
            }
        }
    }
    reports
}
