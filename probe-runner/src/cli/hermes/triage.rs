//! `hermes triage` says which jobs are in trouble, why, and what to type next.

use std::time::Duration;

use anyhow::Result;
use engine::workflows::hermes::triage;
use model::reason::Status;
use model::values::parse_limit;

use crate::cli::invocation::Invocation;
use crate::output::{self, LocalClock, Palette};

#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  probe-runner hermes triage --since 12h\n\nExits 2 when there are problems."
)]
pub struct Args {
    /// How far back to look
    #[arg(long, value_name = "DURATION", default_value = "24h", value_parser = parse_limit)]
    since: Duration,
}

impl Args {
    pub fn run(self, invocation: &Invocation) -> Result<u8> {
        let report = triage(&invocation.context, self.since)?;
        if invocation.is_json() {
            output::print_json(&report)?;
        } else {
            let clock = LocalClock::read();
            output::print(output::hermes::triage(
                &report,
                Palette::for_stdout(),
                &clock,
            ))?;
        }
        let status = if report.problems.is_empty() {
            Status::Ok
        } else {
            Status::Failing
        };
        Ok(status.exit_code())
    }
}
