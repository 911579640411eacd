//! `status` shows the last result of every probe and job.

use std::path::PathBuf;

use anyhow::Result;
use engine::overview::Overview;
use engine::workflows::status::{self, StatusReport};

use super::invocation::{Invocation, write_result};
use crate::output::{self, Format, LocalClock, Palette};

#[derive(clap::Args)]
#[command(after_help = "Examples:
  probe-runner status
  probe-runner status --format prometheus --out /var/lib/prometheus/node-exporter/probe-runner.prom

Exits with the worst of the last results; an overdue probe or a broken channel counts as 3.
With --format prometheus it exits 0. It also sends the alerts that are due.")]
pub struct Args {
    /// Only these probes or jobs
    #[arg(value_name = "NAME")]
    names: Vec<String>,
    /// Write to this file, atomically, instead of stdout
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
}

impl Args {
    pub fn run(self, invocation: &Invocation) -> Result<u8> {
        let StatusReport { overview, verdict } = status::read(&invocation.context, &self.names)?;
        if let Some(path) = &self.out {
            write_result(path, &render(&overview, invocation, Palette::NONE))?;
        } else {
            output::print(render(&overview, invocation, Palette::for_stdout()))?;
        }
        if invocation.format == Format::Prometheus {
            // The metrics carry the verdicts, and a pipeline that pushes them must go on.
            return Ok(0);
        }
        Ok(verdict.exit_code())
    }
}

fn render(overview: &Overview, invocation: &Invocation, palette: Palette) -> String {
    if invocation.format == Format::Prometheus {
        return output::status::metrics(overview);
    }
    if invocation.is_json() {
        return output::status::json_lines(overview, &LocalClock::read());
    }
    if overview.probes.is_empty()
        && overview.other_configurations.is_empty()
        && overview.silences.is_empty()
    {
        let folder = invocation.context.state_folder.display();
        return format!("Nothing is recorded yet in {folder}. Try `probe-runner run --help`.\n");
    }
    output::status::text(overview, palette, &LocalClock::read())
}
