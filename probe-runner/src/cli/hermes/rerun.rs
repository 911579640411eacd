//! `hermes rerun` has Hermes run again the jobs that a provider fault or a dead owner failed.

use std::time::Duration;

use anyhow::Result;
use engine::workflows::hermes::rerun::{self, JobLine, Request, Step};
use hermes::rerun::FailureScope;
use model::text::human;
use model::values::parse_limit;

use super::probe_flags::ProbeFlags;
use crate::cli::invocation::Invocation;
use crate::cli::wait;
use crate::output::hermes::rerun as render;
use crate::output::{self, Palette, json_lines, say};

#[derive(clap::Args)]
#[command(after_help = "Examples:
  probe-runner hermes rerun
  probe-runner hermes rerun --wait 2h --yes

Hermes's own scheduler does the running, so its gateway must be up. Exits 0 only if every re-run completed,
and 1 if a job that you named was skipped.")]
#[expect(clippy::struct_excessive_bools, reason = "each is a flag")]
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
    /// Make one batch due and exit, without waiting for its runs
    #[arg(long, conflicts_with = "wait")]
    no_follow: bool,
    /// Do it; without this only the plan is shown
    #[arg(long)]
    yes: bool,
    #[command(flatten)]
    flags: ProbeFlags,
}

impl Args {
    pub fn run(self, invocation: &Invocation) -> Result<u8> {
        let request = self.into_request();
        let outcome = rerun::rerun(&invocation.with_progress(), &request, |step| {
            show_step(step, invocation);
        })?;
        invocation.conclude(&render::conclusion(outcome.conclusion, request.batch_size));
        Ok(outcome.worst.exit_code())
    }

    fn into_request(self) -> Request {
        let scope = if self.any_failure {
            FailureScope::Any
        } else {
            FailureScope::Transient
        };
        Request {
            jobs: self.jobs,
            since: self.since,
            scope,
            batch_size: self.batch.into(),
            probes_providers: !self.skip_probe,
            follows_runs: !self.no_follow,
            longest_wait: self.wait,
            pause_between_probes: self.every,
            overrides: self.flags.overrides(),
            is_confirmed: self.yes,
        }
    }
}

fn show_step(step: Step, invocation: &Invocation) {
    match step {
        Step::Job(line) => show_job(line, invocation),
        Step::NoTickerHeartbeat => say(
            "there is no ticker heartbeat; the jobs will run only if something runs Hermes's scheduler",
        ),
        Step::Probed(checked) => say(format_args!(
            "{}: {}",
            checked.record.probe,
            checked.describe()
        )),
        Step::Waiting(look) => wait::show_look(look),
        Step::Queued(count) => {
            let jobs = human::plural(count, "job");
            say(format_args!("{jobs} due now; Hermes looks once a minute"));
        }
        Step::Running(job) => say(format_args!("{} is running", job.name)),
    }
}

fn show_job(line: &JobLine, invocation: &Invocation) {
    let shown = if invocation.is_json() {
        json_lines(&[line])
    } else {
        render::job_line(line, Palette::for_stdout())
    };
    output::print_or_warn(shown);
}
