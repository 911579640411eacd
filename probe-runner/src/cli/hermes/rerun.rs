//! `hermes rerun`.

use std::collections::{BTreeMap, HashSet};
use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use engine::gates::{self, Waited};
use engine::plan::Plan;
use hermes::jobs::{self, CronJob};
use hermes::rerun::{self, FailureScope, Queued, RerunProgress, WhySkipped};
use hermes::{ProviderRoute, Snapshot, TickerHealth};
use model::finding::Finding;
use model::reason::{Reason, Status};
use model::text::errors::with_causes;
use model::text::escape::plain;
use model::text::human;
use model::time::DAY;
use model::values::parse_limit;
use serde_json::json;

use super::{ProbeFlags, probe_route};
use crate::cli::invocation::Invocation;
use crate::cli::wait;
use crate::output::{self, Palette, say};
use engine::session::{Session, Setup, supervise};

#[derive(clap::Args)]
#[command(after_help = "Examples:
  probe-runner hermes rerun
  probe-runner hermes rerun --wait 2h --yes

Hermes's own scheduler does the running, so its gateway must be up. Exits 0 only if every re-run completed,
and 1 if a job that you named was skipped.")]
pub struct Args {
    /// Only these jobs, by name or id
    #[arg(value_name = "JOB")]
    jobs: Vec<String>,
    /// Take only failures this recent [default: 24h, or any age for jobs that are named]
    #[arg(long, value_name = "DURATION", value_parser = parse_limit)]
    since: Option<Duration>,
    /// How many run at once
    #[arg(long, value_name = "N", default_value_t = 5, value_parser = clap::value_parser!(u16).range(1..))]
    batch: u16,
    /// Wait up to this long, in all, for a failing provider to pass twice in a row
    #[arg(long, value_name = "DURATION", value_parser = parse_limit)]
    wait: Option<Duration>,
    /// The pause between probes while waiting [default: 5m, or a tenth of --wait]
    #[arg(long, value_name = "DURATION", value_parser = parse_limit, requires = "wait")]
    every: Option<Duration>,
    /// Also take failures that are not passing faults, as after a top-up or a migration
    #[arg(long)]
    any_failure: bool,
    /// Do not probe the provider first
    #[arg(long, conflicts_with = "wait")]
    skip_probe: bool,
    /// Do it; without this only the plan is shown
    #[arg(long)]
    yes: bool,
    #[command(flatten)]
    flags: ProbeFlags,
}

/// Prints a line for each job, and keeps the worst result.
struct Account<'a> {
    invocation: &'a Invocation,
    redactor: model::redact::Redactor,
    worst: Status,
    completed: usize,
    /// What a skipped job counts as.
    skipped: Status,
}

impl Account<'_> {
    fn line(
        &self,
        job: &CronJob,
        action: &str,
        status: Option<Status>,
        reason: Option<Reason>,
        summary: &str,
    ) {
        let (summary, palette) = (self.redactor.line(summary), Palette::for_stdout());
        let label = status.map_or(palette.dim(format_args!("{action:<9}")), |status| {
            palette.status(status, format_args!("{action:<9}"))
        });
        let cause = reason
            .filter(|reason| *reason != Reason::Ok)
            .map(|reason| format!("{reason}: "))
            .unwrap_or_default();
        output::print_or_warn(match self.invocation.is_json() {
            true => format!(
                "{}\n",
                json!({ "job": job.name, "job_id": job.id, "action": action, "reason": reason, "summary": summary })
            ),
            false => format!("{label} {}: {cause}{}\n", plain(&job.name), plain(&summary)),
        });
    }

    fn result(&mut self, job: &CronJob, action: &str, finding: &Finding) {
        self.worst = self.worst.max(finding.reason.status());
        self.completed += usize::from(finding.reason.succeeded());
        self.line(
            job,
            action,
            Some(finding.reason.status()),
            Some(finding.reason),
            &finding.summary,
        );
    }

    fn skip(&mut self, job: &CronJob, why: &WhySkipped) {
        self.worst = self.worst.max(self.skipped);
        self.line(job, "skip", None, None, &why.to_string());
    }

    fn conclude(&self, text: String) {
        if self.invocation.is_json() {
            say(text)
        } else {
            output::print_or_warn(format!("\n{text}\n"))
        }
    }
}

impl Args {
    fn scope(&self) -> FailureScope {
        if self.any_failure {
            FailureScope::Any
        } else {
            FailureScope::Passing
        }
    }

    pub fn run(self, invocation: &Invocation) -> Result<u8> {
        let config = invocation.context.load_config()?;
        let mut planner = self.flags.planner(&config, invocation)?;
        let home = planner.resolver.hermes.clone();
        let period = self.since.unwrap_or(if self.jobs.is_empty() {
            DAY
        } else {
            3650 * DAY
        });
        let look = |sleep_log| {
            Snapshot::take(&home, period, engine::config::job_rules(&config), sleep_log)
        };
        // This store is closed again before any warden is forked.
        let snapshot_sleep = invocation
            .context
            .store(&config)
            .without_recording()
            .sleep_log();
        let snapshot = look(snapshot_sleep.clone())?;
        let skipped = if self.yes && !self.jobs.is_empty() {
            Status::Degraded
        } else {
            Status::Ok
        };
        let mut account = Account {
            invocation,
            redactor: planner.resolver.redactor.clone(),
            worst: Status::Ok,
            completed: 0,
            skipped,
        };
        // Script jobs have no route.
        let mut by_route = BTreeMap::<Option<ProviderRoute>, Vec<&CronJob>>::new();
        for job in jobs::select(&snapshot.jobs, &self.jobs)? {
            match rerun::eligibility(&snapshot, job, self.scope()) {
                Ok(failure) => {
                    account.line(job, "re-run", None, Some(failure.reason), &failure.summary);
                    by_route
                        .entry((!job.is_script()).then(|| snapshot.settings.route_of(job)))
                        .or_default()
                        .push(job);
                }
                // A job that has never been in trouble is not worth a line, unless it was asked for.
                Err(_) if self.jobs.is_empty() && !rerun::has_had_trouble(&snapshot, job) => {}
                Err(why) => account.skip(job, &why),
            }
        }
        let total: usize = by_route.values().map(Vec::len).sum();
        if total == 0 || !self.yes {
            let plan = format!(
                "Nothing was changed. Add --yes to re-run {}, {} at a time.",
                human::plural(total, "job"),
                self.batch
            );
            account.conclude(if total == 0 {
                "There is nothing to re-run.".to_owned()
            } else {
                plan
            });
            return Ok(account.worst.exit_code());
        }
        match snapshot.ticker_health() {
            TickerHealth::Stale(age) => bail!(
                "Hermes's scheduler last ticked {} ago, so nothing would run; start its gateway first",
                human::duration(age)
            ),
            TickerHealth::Ticking | TickerHealth::Failing(_) => {}
            TickerHealth::NoHeartbeat => say(
                "there is no ticker heartbeat; the jobs will run only if something runs Hermes's scheduler",
            ),
        }

        let probe = |(route, jobs): (Option<ProviderRoute>, _)| {
            (
                route
                    .filter(|_| !self.skip_probe)
                    .map(|route| probe_route(&mut planner, &snapshot.settings, &route)),
                jobs,
            )
        };
        let groups: Vec<_> = by_route.into_iter().map(probe).collect();
        let mut waited = Duration::ZERO;
        supervise(
            &invocation.with_progress(),
            &mut planner,
            Setup::recording(1),
            async |supervisor| {
                // The period counts from our start, so that no failure ages out while we wait.
                let look = || {
                    let mut sleep_log = snapshot_sleep.clone();
                    warden::clock::update_sleep_log(&mut sleep_log);
                    look(sleep_log).map(|fresh| fresh.reaching_back_to(snapshot.since))
                };
                for (plan, jobs) in &groups {
                    let mut obstacle = None;
                    for batch in jobs.chunks(self.batch.into()) {
                        let interrupted = supervisor.is_interrupted().then(|| {
                            Finding::new(Reason::Interrupted, "we stopped before its turn")
                        });
                        obstacle = match (obstacle.or(interrupted), plan) {
                            (None, Some(Ok(plan))) => {
                                self.provider_obstacle(supervisor, plan, &mut waited).await
                            }
                            (None, Some(Err(why))) => Some(Finding::new(
                                Reason::Config,
                                format!("{why}; --skip-probe re-runs it untested"),
                            )),
                            (obstacle, _) => obstacle,
                        };
                        if let Some(obstacle) = &obstacle {
                            batch
                                .iter()
                                .for_each(|job| account.result(job, "not run", obstacle));
                            continue;
                        }
                        let batch = rerun::queue(&home, look, batch, self.scope())?;
                        for skipped in &batch.skipped {
                            account.skip(&skipped.job, &skipped.why);
                        }
                        say(format_args!(
                            "{} due now; Hermes looks once a minute",
                            human::plural(batch.queued.len(), "job")
                        ));
                        let ended = |job: &CronJob, finding: Finding| {
                            account.result(
                                job,
                                if finding.reason.succeeded() {
                                    "completed"
                                } else if finding.reason.failed() {
                                    "failed"
                                } else {
                                    "unknown"
                                },
                                &finding,
                            )
                        };
                        follow(supervisor, look, batch.queued, ended).await;
                    }
                }
                anyhow::Ok(())
            },
        )??;
        account.conclude(format!(
            "{} of {} completed.",
            account.completed,
            human::plural(total, "job")
        ));
        Ok(account.worst.exit_code())
    }

    /// Why the provider is not fit for a batch, if it is not. `waited` is the part of `--wait` that is used up.
    async fn provider_obstacle(
        &self,
        supervisor: &Session<'_>,
        plan: &Plan,
        waited: &mut Duration,
    ) -> Option<Finding> {
        let started = Instant::now();
        let first = gates::check(supervisor, [plan]).await.pop()?;
        let (reason, mut last) = (first.record.reason, first.describe());
        say(format_args!("{}: {last}", plan.name));
        let left = self
            .wait
            .map(|limit| limit.saturating_sub(*waited))
            .filter(|left| !left.is_zero() && !reason.needs_a_person());
        let passed = match left {
            Some(limit) if !reason.opens_gates() => {
                let limits = gates::WaitLimits::new(limit, self.every);
                let seen = |look: &gates::Look| {
                    wait::show_look(look);
                    let checked = look.checked;
                    if checked.record.reason != Reason::Interrupted {
                        last = checked.describe();
                    }
                };
                supervisor.pause(limits.pause).await;
                !supervisor.is_interrupted()
                    && matches!(
                        gates::wait(supervisor, std::slice::from_ref(plan), &limits, seen).await,
                        Waited::Passed
                    )
            }
            _ => reason.opens_gates(),
        };
        *waited += started.elapsed();
        let reason = if reason.status() == Status::Degraded {
            Reason::Expectation
        } else {
            reason
        };
        (!passed).then(|| {
            Finding::new(
                reason,
                format!(
                    "its provider did not pass ({last}){}",
                    if self.wait.is_none() {
                        "; --wait 2h waits for it"
                    } else {
                        ""
                    }
                ),
            )
        })
    }
}

/// The scheduler looks once a minute.
const PICKUP_LIMIT: Duration = Duration::from_secs(180);

const LOOK_EVERY: Duration = Duration::from_millis(500);

/// Follows each job to the end of its new run.
async fn follow(
    supervisor: &Session<'_>,
    look: impl Fn() -> Result<Snapshot, hermes::Error>,
    mut waiting: Vec<Queued>,
    mut ended: impl FnMut(&CronJob, Finding),
) {
    let queued_at = Instant::now();
    let mut last_read = queued_at;
    let mut started = HashSet::new();
    while !waiting.is_empty() {
        supervisor.pause(LOOK_EVERY).await;
        let interrupted = supervisor.is_interrupted();
        let snapshot = look();
        if snapshot.is_ok() {
            last_read = Instant::now();
        }
        for queued in std::mem::take(&mut waiting) {
            let job = &queued.job;
            match snapshot.as_ref().map(|snapshot| queued.progress(snapshot)) {
                Ok(RerunProgress::Ended(finding)) => ended(job, finding),
                _ if interrupted => {
                    let summary = "we stopped watching; Hermes will still run it";
                    ended(job, Finding::new(Reason::Interrupted, summary));
                }
                Ok(RerunProgress::UnknownStatus(finding)) => ended(job, finding),
                Ok(RerunProgress::Running) => {
                    if started.insert(job.id.clone()) {
                        say(format_args!("{} is running", job.name));
                    }
                    waiting.push(queued);
                }
                Ok(RerunProgress::NotPickedUp) if queued_at.elapsed() > PICKUP_LIMIT => {
                    let summary = "the scheduler has not picked it up; it stays due";
                    ended(job, Finding::new(Reason::Stale, summary));
                }
                // Hermes may be in the middle of a write, so only a lasting failure matters.
                Err(error) if last_read.elapsed() > PICKUP_LIMIT => {
                    ended(job, Finding::new(Reason::Config, with_causes(error)));
                }
                Ok(RerunProgress::NotPickedUp) | Err(_) => waiting.push(queued),
            }
        }
    }
}
