//! These lines of `preflight` come from the history: breakers, stuck runs and recent failures.

use std::time::Duration;

use model::checklist::CheckLine;
use model::policy::breaker::Admission;
use model::reason::Status;
use model::record::Record;
use model::sleep_log::SleepLog;
use model::text::human;
use model::time::{self, DAY};
use store::{Filter, Store};
use warden::clock;

use crate::breakers::{self, Circuits, Owner, Standing};
use crate::config::Config;
use crate::overview;
use crate::session::Session;

/// A run may outlast its deadline by the default KILL delay, and a moment to record.
const OVERRUN: Duration = Duration::from_secs(15);
const RECENT: Duration = DAY.saturating_mul(7);
const MOST_FAILURES: usize = 5;
const NO_STUCK_RUN: &str = "no run is stuck";

pub async fn all_breaker_lines(
    session: &Session<'_>,
    config: &Config,
) -> Result<Vec<CheckLine>, breakers::Error> {
    let circuits = Circuits::configured(config)?;
    let read = move |store: &Store| {
        let database = store.read()?;
        let mut lines = Vec::new();
        for circuit in circuits.all(&database)? {
            let breaker = circuit.refresh(&database)?;
            lines.push(breaker_line(&circuit.standing(&breaker)));
        }
        Ok(lines)
    };
    session.recorder().ask(read).await
}

pub fn breaker_line(standing: &Standing) -> CheckLine {
    let name = &standing.name;
    let check = format!("breaker {name} closed");
    let cause = standing.cause.as_deref().unwrap_or_default();
    let line = match (standing.admission, standing.owner) {
        (Admission::Closed, _) => CheckLine::new(Status::Ok, check, ""),
        (Admission::Wait(left), _) => CheckLine::new(
            Status::Failing,
            check,
            format!("open for another {}: {cause}", human::duration(left)),
        ),
        // The provider may no longer be in use, and then nothing would ever close it.
        (Admission::Trial, Owner::Provider) => {
            CheckLine::note(format!("breaker {name} half-open"), cause)
        }
        (Admission::Trial, Owner::Job) => CheckLine::new(
            Status::Failing,
            check,
            format!("its cooldown is over, but no run has passed since: {cause}"),
        ),
    };
    line.advise(Some(standing.reset_advice()))
}

/// Tells of the stuck runs and the recent failures of one job, or of everything.
pub async fn run_lines(
    session: &Session<'_>,
    job: Option<&str>,
) -> Result<Vec<CheckLine>, store::Error> {
    let job = job.map(str::to_owned);
    let read = move |store: &Store| {
        let mut lines = stuck_lines(store, job.as_deref());
        lines.extend(failure_lines(store, job.as_deref())?);
        Ok(lines)
    };
    session.recorder().ask(read).await
}

fn stuck_lines(store: &Store, job: Option<&str>) -> Vec<CheckLine> {
    let sleep_log = store.sleep_log();
    let mut lines: Vec<_> = overview::running(store)
        .values()
        .filter(|run| job.is_none_or(|job| job == run.probe))
        .filter_map(|run| running_line(run, &sleep_log))
        .collect();
    if lines.is_empty() {
        lines.push(CheckLine::new(Status::Ok, NO_STUCK_RUN, ""));
    }
    lines
}

fn running_line(run: &Record, sleep_log: &SleepLog) -> Option<CheckLine> {
    let attempt = run.attempts.last()?;
    let age = sleep_log.awake_between(attempt.started_at.0, clock::now());
    let (status, limit) = match attempt.timeout_ms.map(Duration::from_millis) {
        None => (Status::Unknown, "with no deadline"),
        Some(timeout) if age > timeout + OVERRUN => (Status::Failing, "past its deadline"),
        Some(_) => (Status::Ok, "within its deadline"),
    };
    let detail = format!(
        "{} has been running for {}, {limit}",
        run.probe,
        human::duration(age)
    );
    Some(CheckLine::new(status, NO_STUCK_RUN, detail))
}

fn failure_lines(store: &Store, job: Option<&str>) -> Result<Vec<CheckLine>, store::Error> {
    let filter = Filter {
        probe: job,
        since: Some(clock::now() - time::millis(RECENT)),
        statuses: &[Status::Failing],
        limit: MOST_FAILURES,
        ..Filter::default()
    };
    let failures = store.read()?.records(&filter)?;
    Ok(failures
        .iter()
        .filter(|record| !record.details.cancelled)
        .map(failure_line)
        .collect())
}

fn failure_line(record: &Record) -> CheckLine {
    let Record {
        probe,
        reason,
        summary,
        ..
    } = record;
    let when = clock::ago(record.started_at.0);
    CheckLine::note(
        "recent failure",
        format!("{probe} {when}: {reason}: {summary}"),
    )
}
