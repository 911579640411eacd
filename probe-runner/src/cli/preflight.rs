//! `preflight`.

use std::time::Duration;

use anyhow::Result;
use model::checklist::CheckLine;
use model::finding::Finding;
use model::reason::Status;
use model::text::human;
use model::time;
use probes::kinds::hermes_cron::Question;
use probes::resolve::Overrides;
use store::{Filter, Store};
use warden::clock;

use super::{Shared, check};
use crate::config::Config;
use crate::gates::{self, Checked};
use crate::output::checklist;
use crate::overview::{self, BreakerState};
use crate::planner::Planner;
use crate::supervisor;

/// The default KILL delay, and a moment to record.
const OVERRUN: Duration = Duration::from_secs(15);
const RECENT_FAILURES: usize = 5;

#[derive(clap::Args)]
#[command(after_help = "Example:
  probe-runner preflight wechat-article-discover && hermes cron resume wechat-article-discover

Exits 0 only if every line holds, 2 if one does not, and 3 if it cannot tell or has nothing to check.")]
pub struct Args {
    /// A job in the configuration or in Hermes; with none, the whole set-up is checked
    job: Option<String>,
}

impl Args {
    pub fn run(self, shared: &Shared) -> Result<u8> {
        let config = shared.load_config()?;
        let mut planner = shared.planner(&config, Overrides::default())?;
        let lines = match &self.job {
            Some(job) => job_lines(job, &mut planner, shared)?,
            None => whole_set_up(&mut planner, shared)?,
        };
        let subject = self.job.as_deref().unwrap_or("everything");
        Ok(checklist::show(
            &lines,
            [
                &format!("Safe to enable {subject}."),
                &format!("Not safe to enable {subject}."),
            ],
            shared.format,
        )?
        .exit_code())
    }
}

fn job_lines(name: &str, planner: &mut Planner, shared: &Shared) -> Result<Vec<CheckLine>> {
    let (config, settings) = (planner.config, planner.config.jobs.get(name));
    if let Some(mistake) = config.job_mistake(name) {
        return Ok(check::mistake_lines(std::slice::from_ref(mistake)));
    }
    if let Some(successor) = settings.and_then(|job| job.superseded_by.as_ref()) {
        let line = CheckLine::check(
            false,
            "not superseded",
            format!("it is superseded by {successor}"),
        );
        return Ok(vec![line.advise(Some(format!(
            "Leave it off, and enable {successor} instead."
        )))]);
    }
    let needs = planner.plan_gates(
        settings
            .iter()
            .flat_map(|job| &job.needs)
            .map(|need| need.get_ref()),
    )?;
    let inquiry = planner
        .resolver
        .hermes
        .file("cron/jobs.json")
        .is_ok_and(|path| path.exists())
        .then(|| {
            Question::Preflight {
                job: name.to_owned(),
            }
            .work(&mut planner.resolver)
        });
    supervisor::supervise(
        shared.setup(planner, needs.len().max(1)),
        async |supervisor| {
            let in_hermes: Option<Vec<CheckLine>> =
                match &inquiry {
                    None => None,
                    Some(work) => super::hermes::ask(supervisor, work).await.unwrap_or_else(
                        |failure: Finding| {
                            Some(vec![CheckLine::new(
                                Status::Unknown,
                                "Hermes job",
                                failure.summary,
                            )])
                        },
                    ),
                };
            if needs.is_empty()
                && in_hermes.is_none()
                && settings.is_none_or(|job| job.breaker.is_none())
            {
                let why = format!(
                    "{name} has no needs, breaker or superseded_by {}, and is not a Hermes job",
                    config.searched()
                );
                return Ok(vec![
                    CheckLine::new(Status::Unknown, "something to check", why).advise(Some(
                        format!("Add a [jobs.{name}] table with needs = [\"PROBE\"]."),
                    )),
                ]);
            }
            let mut lines = vec![CheckLine::check(true, "not superseded", "")];
            lines.extend(
                gates::check(supervisor, &needs)
                    .await
                    .iter()
                    .map(|checked| passes("needs", checked)),
            );
            lines.extend(stored_state(config, &supervisor.store, Some(name))?);
            lines.extend(in_hermes.into_iter().flatten());
            lines.extend(
                supervisor
                    .interrupts
                    .last()
                    .map(|_| CheckLine::new(Status::Unknown, "finished", "interrupted")),
            );
            Ok(lines)
        },
    )?
}

fn whole_set_up(planner: &mut Planner, shared: &Shared) -> Result<Vec<CheckLine>> {
    let config = planner.config;
    let needed = config
        .jobs
        .values()
        .filter(|job| job.superseded_by.is_none())
        .flat_map(|job| &job.needs)
        .map(|need| need.get_ref());
    let plans = planner.plan_gates(config.probes.iter().map(|probe| &probe.name).chain(needed))?;
    if plans.is_empty() && config.jobs.is_empty() {
        return Ok(vec![CheckLine::new(
            Status::Unknown,
            "something to check",
            format!("no probe or job is configured {}", config.searched()),
        )]);
    }
    let mut lines = check::mistake_lines(&config.mistakes);
    lines.extend(check::notification_lines(
        &crate::notify::Notifier::prepare(planner, []),
    ));
    supervisor::supervise(shared.setup(planner, plans.len()), async |supervisor| {
        lines.extend(
            gates::check(supervisor, &plans)
                .await
                .iter()
                .map(|checked| passes("probe", checked)),
        );
        lines.extend(stored_state(config, &supervisor.store, None)?);
        lines.extend(
            supervisor
                .interrupts
                .last()
                .map(|_| CheckLine::new(Status::Unknown, "finished", "interrupted")),
        );
        Ok(lines)
    })?
}

fn passes(role: &str, checked: &Checked) -> CheckLine {
    let record = &checked.record;
    let status = match record.status {
        _ if record.reason.opens_gates() => Status::Ok,
        Status::Unknown => Status::Unknown,
        _ => Status::Failing,
    };
    CheckLine::new(
        status,
        format!("{role} {}", record.probe),
        checked.describe(),
    )
    .advise(record.advice.as_ref())
}

/// Breakers, stuck runs and recent failures, of one job or of everything.
fn stored_state(config: &Config, store: &Store, job: Option<&str>) -> Result<Vec<CheckLine>> {
    let is_wanted = |name: &str| job.is_none_or(|job| job == name);
    let closed = |breaker: &BreakerState| {
        let (check, cause) = (
            format!("breaker {} closed", breaker.name),
            breaker.cause.as_deref().unwrap_or_default(),
        );
        let line = match breaker.state {
            "closed" => CheckLine::check(true, check, ""),
            "open" => CheckLine::check(
                false,
                check,
                format!(
                    "open for another {}: {cause}",
                    human::milliseconds(breaker.cooldown_left_ms)
                ),
            ),
            // The provider may no longer be in use, and then nothing would ever close it.
            _ if breaker.kind == "provider" => {
                CheckLine::note(format!("breaker {} half-open", breaker.name), cause)
            }
            _ => CheckLine::check(
                false,
                check,
                format!("its cooldown is over, but no run has passed since: {cause}"),
            ),
        };
        line.advise(Some(crate::breakers::reset_advice(
            &breaker.name,
            breaker.state == "open",
        )))
    };
    let mut lines: Vec<_> = overview::breaker_states(config, store)?
        .iter()
        .filter(|breaker| is_wanted(&breaker.name))
        .map(closed)
        .collect();

    let (sleep_log, mut stuck) = (store.sleep_log(), Vec::new());
    for run in overview::running(store)
        .into_values()
        .filter(|run| is_wanted(&run.probe))
    {
        let Some(attempt) = run.attempts.last() else {
            continue;
        };
        let age = sleep_log.awake_between(attempt.started_at.0, clock::now());
        let line = |status, limit| {
            CheckLine::new(
                status,
                "no run is stuck",
                format!(
                    "{} has been running for {}, {limit}",
                    run.probe,
                    human::duration(age)
                ),
            )
        };
        stuck.push(match attempt.timeout_ms.map(Duration::from_millis) {
            None => line(Status::Unknown, "with no deadline"),
            Some(limit) if age > limit + OVERRUN => line(Status::Failing, "past its deadline"),
            Some(_) => line(Status::Ok, "within its deadline"),
        });
    }
    lines.extend(if stuck.is_empty() {
        vec![CheckLine::check(true, "no run is stuck", "")]
    } else {
        stuck
    });

    let since = Some(clock::now() - time::millis(7 * time::DAY));
    let failures = store.read()?.records(&Filter {
        probe: job,
        since,
        statuses: &[Status::Failing],
        limit: RECENT_FAILURES,
    })?;
    let failures = failures.iter().filter(|record| !record.details.cancelled);
    lines.extend(failures.map(|record| {
        CheckLine::note(
            "recent failure",
            format!(
                "{} {}: {}: {}",
                record.probe,
                clock::ago(record.started_at.0),
                record.reason,
                record.summary
            ),
        )
    }));
    Ok(lines)
}
