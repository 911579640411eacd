//! A job that is never started leaves no failed run, so the schedule is checked too.

use std::time::Duration;

use model::finding::Finding;
use model::reason::Reason;
use model::text::human;
use model::time;
use warden::clock;

use super::problem::{FoundIn, FoundProblem, Problem};
use crate::cron::job::{CronJob, JobState};
use crate::cron::ticker::TickerHealth;
use crate::snapshot::Snapshot;

/// The scheduler looks once a minute.
const SLOT_GRACE: Duration = Duration::from_mins(5);

#[derive(Default)]
pub struct ScheduleReview {
    pub problems: Vec<FoundProblem>,
    pub notes: Vec<String>,
}

impl ScheduleReview {
    pub fn of(snapshot: &Snapshot) -> Self {
        let mut review = Self::default();
        let active: Vec<_> = snapshot
            .jobs
            .iter()
            .filter(|job| !job.is_paused())
            .collect();
        if !active.is_empty() {
            review.add_ticker(snapshot);
        }
        for job in active {
            review.add_job(snapshot, job);
        }
        review
    }

    fn add_ticker(&mut self, snapshot: &Snapshot) {
        match snapshot.ticker_health() {
            TickerHealth::Ticking => {}
            TickerHealth::NoHeartbeat => {
                let note =
                    "there is no ticker heartbeat, so it is not known whether the scheduler runs";
                self.notes.push(note.to_owned());
            }
            TickerHealth::Stale(age) => {
                self.add_ticker_problem(snapshot, Reason::Stale, "is stale: it last ran", age);
            }
            TickerHealth::Failing(age) => {
                let what = "runs, but its last clean tick was";
                self.add_ticker_problem(snapshot, Reason::Stuck, what, age);
            }
        }
    }

    fn add_ticker_problem(
        &mut self,
        snapshot: &Snapshot,
        reason: Reason,
        what: &str,
        age: Duration,
    ) {
        let summary = format!("the scheduler's ticker {what} {} ago", human::duration(age));
        let at = snapshot.now - time::millis(age);
        self.problems.push(FoundProblem {
            problem: Problem::without_job("(scheduler)", Finding::new(reason, summary), at),
            found_in: FoundIn::Ticker,
        });
    }

    fn add_job(&mut self, snapshot: &Snapshot, job: &CronJob) {
        if let Some(problem) = schedule_problem(snapshot, job) {
            self.problems.push(FoundProblem {
                problem,
                found_in: FoundIn::JobSchedule,
            });
        }
        if let Some(error) = &job.delivery_error {
            let note = format!("{} ran, but was not delivered: {error}", job.name);
            self.notes.push(note);
        }
    }
}

fn schedule_problem(snapshot: &Snapshot, job: &CronJob) -> Option<Problem> {
    if job.state == JobState::Unschedulable {
        let finding = Finding::new(Reason::Config, "Hermes cannot work out its next run");
        return Some(Problem::of_job(job, finding, snapshot.now));
    }
    let due = job.next_run_at?;
    if snapshot.awake_since(due) <= SLOT_GRACE || snapshot.is_running(job) {
        return None;
    }
    let summary = format!("missed its slot, {}", clock::ago(due));
    let finding = Finding::new(Reason::Stale, summary);
    Some(Problem::of_job(job, finding, due))
}
