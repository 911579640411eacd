//! `breaker` looks at circuit breakers, or resets them.

use anyhow::Result;
use engine::workflows::breaker::{self, Choice, ResetRequest};

use super::invocation::Invocation;
use crate::output::{self, LocalClock, Palette, breakers, json_lines, resets};

#[derive(clap::Args)]
#[command(after_help = "Example:
  probe-runner breaker status")]
pub struct Args {
    #[command(subcommand)]
    action: Action,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Show each breaker's state, rates and cooldown
    #[command(after_help = "Example:\n  probe-runner breaker status --format json")]
    Status(Which),
    /// List every opening, recovery and reset, newest first
    #[command(after_help = "Example:\n  probe-runner breaker log nightly-sync")]
    Log(Which),
    /// Close the breakers whose cooldown is over
    #[command(
        after_help = "Example:\n  probe-runner breaker reset nightly-sync --force --reason 'disk replaced'"
    )]
    Reset(Reset),
}

#[derive(clap::Args)]
struct Which {
    /// A job, a provider, or PROVIDER/MODEL [default: all]
    name: Option<String>,
}

#[derive(clap::Args)]
struct Reset {
    #[command(flatten)]
    which: Which,
    /// Close them even during their cooldown
    #[arg(long)]
    force: bool,
    /// Why, for the log
    #[arg(long)]
    reason: Option<String>,
    /// Say what would happen, and change nothing
    #[arg(long)]
    dry_run: bool,
    /// Also mark failed runs older than 24 hours as cancelled: out of summaries, still in history
    #[arg(long)]
    cleanup_tasks: bool,
}

impl Args {
    pub fn run(self, invocation: &Invocation) -> Result<u8> {
        let shown = match self.action {
            Action::Status(which) => states(which.choice(), invocation)?,
            Action::Log(which) => log(which.choice(), invocation)?,
            Action::Reset(flags) => reset(&flags.request(), invocation)?,
        };
        output::print(shown)?;
        Ok(0)
    }
}

impl Which {
    fn choice(&self) -> Choice<'_> {
        Choice {
            name: self.name.as_deref(),
        }
    }
}

impl Reset {
    fn request(&self) -> ResetRequest<'_> {
        ResetRequest {
            choice: self.which.choice(),
            is_forced: self.force,
            reason: self.reason.as_deref(),
            is_dry_run: self.dry_run,
            cancels_old_failures: self.cleanup_tasks,
        }
    }
}

fn states(choice: Choice, invocation: &Invocation) -> Result<String> {
    let states = breaker::states(&invocation.context, choice)?;
    if invocation.is_json() {
        return Ok(json_lines(&states));
    }
    Ok(breakers::states(
        &states,
        Palette::for_stdout(),
        &LocalClock::read(),
    ))
}

fn log(choice: Choice, invocation: &Invocation) -> Result<String> {
    let events = breaker::log(&invocation.context, choice)?;
    if invocation.is_json() {
        return Ok(json_lines(&events));
    }
    Ok(breakers::log(
        &events,
        Palette::for_stdout(),
        &LocalClock::read(),
    ))
}

fn reset(request: &ResetRequest, invocation: &Invocation) -> Result<String> {
    let done = breaker::reset(&invocation.context, request)?;
    if invocation.is_json() {
        return Ok(resets::json(&done, request));
    }
    Ok(resets::text(&done, request))
}
