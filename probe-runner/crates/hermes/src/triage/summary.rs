//! The report joins what the runs and the schedule show.

use model::redact::Redactor;
use model::time::Time;
use serde::{Deserialize, Serialize};

use super::next_step::{self, NextStep};
use super::problem::Problem;
use super::run_review::{OngoingRun, RunReview};
use super::schedule::ScheduleReview;
use super::waves::ProviderWave;
use crate::snapshot::Snapshot;

#[derive(Default, Serialize, Deserialize)]
pub struct Triage {
    pub home: String,
    pub since: Time,
    pub jobs: usize,
    pub runs: usize,
    pub problems: Vec<Problem>,
    /// A later run has cleared this many failures.
    pub cleared: usize,
    pub running: Vec<OngoingRun>,
    pub waves: Vec<ProviderWave>,
    /// The hours are those of local time.
    pub failures_by_hour: [usize; 24],
    pub notes: Vec<String>,
    pub next: Option<NextStep>,
}

pub fn report(snapshot: &Snapshot) -> Triage {
    let runs = RunReview::of(snapshot);
    let schedule = ScheduleReview::of(snapshot);

    let mut problems = runs.problems;
    problems.extend(schedule.problems);
    // Those that belong to no job come first.
    problems.sort_by_key(|found| (found.problem.job_id.is_some(), found.problem.at));
    let next = next_step::choose(snapshot, &problems);

    let mut notes = snapshot.notes.clone();
    notes.extend(runs.notes);
    notes.extend(schedule.notes);

    Triage {
        home: snapshot.settings.folder().display().to_string(),
        since: Time(snapshot.since),
        jobs: snapshot.jobs.len(),
        runs: runs.count,
        problems: problems.into_iter().map(|found| found.problem).collect(),
        cleared: runs.cleared,
        running: runs.ongoing,
        waves: runs.wave_finder.into_waves(),
        failures_by_hour: runs.failures_by_hour,
        notes,
        next,
    }
}

impl Triage {
    /// Only these fields quote Hermes. The names, times and reasons are our own data.
    pub fn redacted(mut self, redactor: &Redactor) -> Self {
        for problem in &mut self.problems {
            problem.summary = redactor.line(&problem.summary);
        }
        for note in &mut self.notes {
            *note = redactor.line(note);
        }
        self
    }
}
