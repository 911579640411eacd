//! `report` writes the history as one HTML page.

use std::io::{self, IsTerminal};
use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use engine::workflows::report::{self, Report};
use model::values::parse_limit;

use super::invocation::{Invocation, write_result};
use crate::output::{self, LocalClock, say};

#[derive(clap::Args)]
#[command(after_help = "Example:
  probe-runner report --out health.html --since 30d")]
pub struct Args {
    /// The page to write
    #[arg(long, value_name = "FILE")]
    out: PathBuf,
    /// How far back to go
    #[arg(long, value_name = "DURATION", default_value = "90d", value_parser = parse_limit)]
    since: Duration,
}

impl Args {
    pub fn run(self, invocation: &Invocation) -> Result<u8> {
        let Report { overview, digest } = report::read(&invocation.context, self.since)?;
        let page = output::report::render(&overview, &digest, &LocalClock::read());
        write_result(&self.out, &page)?;
        if io::stderr().is_terminal() {
            say(format_args!("wrote {}", self.out.display()));
        }
        Ok(0)
    }
}
