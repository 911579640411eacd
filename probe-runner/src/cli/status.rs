//! `status` and `report`.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use engine::overview::Overview;
use model::reason::Status;
use model::values::parse_limit;

use super::invocation::write_result;
use crate::cli::invocation::Invocation;
use crate::output::report::{self, Digest};
use crate::output::{self, Format, LocalClock, Palette, say, status};

#[derive(clap::Args)]
#[command(after_help = "Examples:
  probe-runner status
  probe-runner status --format prometheus --out /var/lib/prometheus/node-exporter/probe-runner.prom

Exits with the worst of the last results; an overdue probe counts as 3. With --format prometheus it exits 0.")]
pub struct Args {
    /// Only these probes or jobs
    #[arg(value_name = "NAME")]
    names: Vec<String>,
    /// Write to this file, atomically, instead of stdout
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
}

#[derive(clap::Args)]
#[command(after_help = "Example:
  probe-runner report --out health.html --since 30d")]
pub struct ReportArgs {
    /// The page to write
    #[arg(long, value_name = "FILE")]
    out: PathBuf,
    /// How far back to go
    #[arg(long, value_name = "DURATION", default_value = "90d", value_parser = parse_limit)]
    since: Duration,
}

impl Args {
    pub fn run(self, invocation: &Invocation) -> Result<u8> {
        let config = invocation.context.load_what_is_right();
        let store = invocation.context.store(&config);
        let overview = Overview::read(&config, &store, &self.names)?;
        let text = match invocation.format {
            Format::Json => status::json_lines(&overview, &LocalClock::read()),
            Format::Prometheus => status::metrics(&overview),
            _ if overview.probes.is_empty() => {
                format!(
                    "Nothing is recorded yet in {}. Try `probe-runner run --help`.\n",
                    store.folder().display()
                )
            }
            _ => status::text(
                &overview,
                if self.out.is_some() {
                    Palette::NONE
                } else {
                    Palette::for_stdout()
                },
                &LocalClock::read(),
            ),
        };
        match &self.out {
            Some(path) => write_result(path, &text)?,
            None => _ = output::print(text)?,
        }
        // The metrics carry the verdicts, and a pipeline that pushes them must go on.
        let statuses = overview
            .probes
            .iter()
            .filter(|probe| probe.counts && invocation.format != Format::Prometheus)
            .filter_map(|probe| probe.status());
        // With no configuration to go by, nothing can be called overdue.
        let blindness = (config.is_unreadable && invocation.format != Format::Prometheus)
            .then_some(Status::Unknown);
        Ok(statuses
            .chain(blindness)
            .max()
            .unwrap_or(Status::Ok)
            .exit_code())
    }
}

impl ReportArgs {
    pub fn run(self, invocation: &Invocation) -> Result<u8> {
        let config = invocation.context.load_what_is_right();
        let store = invocation.context.store(&config);
        write_result(
            &self.out,
            &report::render(
                &Overview::read(&config, &store, &[])?,
                &Digest::read(
                    &*store.read()?,
                    self.since,
                    warden::clock::now(),
                    &jiff::tz::TimeZone::system(),
                )?,
                &LocalClock::read(),
            ),
        )?;
        if std::io::IsTerminal::is_terminal(&std::io::stderr()) {
            say(format_args!("wrote {}", self.out.display()));
        }
        Ok(0)
    }
}
