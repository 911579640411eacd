//! A job that is never started leaves no failed run, so the schedule is checked too, with the guard that the jobs need.

use std::time::Duration;

use model::finding::Finding;
use model::reason::Reason;
use model::text::human;
use model::time::{self, Millis};
use warden::clock;

use super::problem::{FoundIn, FoundProblem, Problem};
use crate::cron::job::{CronJob, JobState};
use crate::cron::ticker::TickerHealth;
use crate::gateway::Gateway;
use crate::guard::{self, GuardTrouble};
use crate::ledger::Execution;
use crate::snapshot::Snapshot;

/// The scheduler looks once a minute.
const SLOT_GRACE: Duration = Duration::from_mins(5);
const MOST_SKIPPED_SLOTS: usize = 2000;
const UNSEEN: &str = "is not to be seen: it has just died, or runs in another container";

#[derive(Default)]
pub struct ScheduleReview {
    pub problems: Vec<FoundProblem>,
    pub notes: Vec<String>,
}

impl ScheduleReview {
    pub fn of(snapshot: &Snapshot) -> Self {
        let mut review = Self::default();
        let active: Vec<_> = snapshot.jobs.iter().filter(|job| job.is_active()).collect();
        if !active.is_empty() {
            review.add_ticker(snapshot);
            review.add_guards(snapshot);
        }
        for job in active {
            review.add_job(snapshot, job);
        }
        review
    }

    fn add_ticker(&mut self, snapshot: &Snapshot) {
        if let Gateway::Unseen { pid } = snapshot.gateway {
            self.notes
                .push(format!("the gateway, process {pid}, {UNSEEN}"));
        }
        match snapshot.ticker_health() {
            TickerHealth::Ticking => {}
            TickerHealth::Stopped(age) => self.add_ticker_problem(
                snapshot,
                Reason::Stale,
                "has stopped with its gateway: it last ran",
                age,
            ),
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

    fn add_guards(&mut self, snapshot: &Snapshot) {
        let Some(trouble) = guard::trouble_of_guards(&snapshot.settings, &snapshot.jobs) else {
            return;
        };
        let (reason, found_in) = match trouble {
            GuardTrouble::Down(guard, _) => (Reason::Connect, FoundIn::StoppedGuard(guard)),
            GuardTrouble::Unfit(..) => (Reason::Protocol, FoundIn::UnfitGuard),
            GuardTrouble::Misconfigured(..) => (Reason::Config, FoundIn::MisconfiguredGuard),
        };
        let problem = Problem::without_job(
            "(guard)",
            Finding::new(reason, trouble.to_string()),
            snapshot.now,
        );
        self.problems.push(FoundProblem { problem, found_in });
    }

    fn add_job(&mut self, snapshot: &Snapshot, job: &CronJob) {
        let found = |found_in| move |problem| FoundProblem { problem, found_in };
        let found_in = if snapshot.is_due(job) {
            FoundIn::MissedSlot
        } else {
            FoundIn::JobSchedule
        };
        let missed = schedule_problem(snapshot, job).map(found(found_in));
        self.problems.extend(
            missed.or_else(|| skipped_slot(snapshot, job).map(found(FoundIn::SkippedSlot))),
        );
    }
}

fn schedule_problem(snapshot: &Snapshot, job: &CronJob) -> Option<Problem> {
    if job.state == JobState::Unschedulable {
        let finding = Finding::new(Reason::Config, "Hermes cannot work out its next run");
        return Some(Problem::of_job(job, finding, snapshot.now));
    }
    if snapshot.is_running(job) {
        return None;
    }
    // A job that runs once keeps its slot until that run has ended.
    let has_run_since = |due| {
        snapshot
            .runs_of(job)
            .last()
            .is_some_and(|run| run.started >= due)
    };
    match job.next_run_at {
        Some(due) if snapshot.awake_since(due) > SLOT_GRACE && !has_run_since(due) => Some(stale(
            job,
            format!("missed its slot, {}", clock::ago(due)),
            due,
        )),
        None if job.schedule.is_some() && job.state == JobState::Scheduled => Some(stale(
            job,
            "it has no next run, so Hermes may never start it".to_owned(),
            snapshot.now,
        )),
        Some(_) | None => None,
    }
}

/// Hermes can move a job on to its next slot with no run, and leaves no trace of that.
fn skipped_slot(snapshot: &Snapshot, job: &CronJob) -> Option<Problem> {
    // A job that is due now is about to make up for its slot.
    if job.state != JobState::Scheduled || snapshot.is_running(job) || snapshot.is_due(job) {
        return None;
    }
    let last_run = snapshot
        .runs_of(job)
        .last()
        .map(Execution::last_known_at)
        .or(job.created_at)?;
    let zone = snapshot.settings.profile.zone();
    let slots = job
        .schedule
        .as_ref()?
        .slots_after(last_run, &zone)
        .take(MOST_SKIPPED_SLOTS);
    let slot = slots
        .take_while(|slot| snapshot.awake_since(*slot) > SLOT_GRACE)
        .last()?;
    let summary = format!(
        "Hermes skipped its slot of {}, unless it was paused or rescheduled then",
        clock::ago(slot)
    );
    Some(stale(job, summary, slot))
}

fn stale(job: &CronJob, summary: String, at: Millis) -> Problem {
    Problem::of_job(job, Finding::new(Reason::Stale, summary), at)
}
