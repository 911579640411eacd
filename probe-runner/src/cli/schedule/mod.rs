//! `schedule` prints or writes crontab, launchd or systemd entries.

mod files;
mod run_command;

use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use engine::workflows::schedule::{self, Request};
use model::values::parse_limit;
use warden::environment::absolute;

use self::files::Scheduler;
use self::run_command::RunCommand;
use super::invocation::Invocation;
use crate::output;

#[derive(clap::Args)]
#[command(after_help = "Examples:
  probe-runner schedule
  probe-runner schedule large-context --every 30m --for launchd --out ~/Library/LaunchAgents
  probe-runner schedule --for systemd --out ~/.config/systemd/user")]
pub struct Args {
    /// Probes to schedule [default: the configured ones, else large-context]
    #[arg(value_name = "NAME")]
    names: Vec<String>,
    /// Which scheduler
    #[arg(
        long = "for",
        value_enum,
        value_name = "SCHEDULER",
        default_value = "cron"
    )]
    scheduler: Scheduler,
    /// How often [default: each probe's `every`, else 1h]
    #[arg(long, value_name = "DURATION", value_parser = parse_limit)]
    every: Option<Duration>,
    /// Print only alerts and recoveries, instead of every result that is not ok
    #[arg(long)]
    on_change: bool,
    /// Write the files to this folder instead of printing them
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
}

impl Args {
    pub fn run(self, invocation: &Invocation) -> Result<u8> {
        let context = &invocation.context;
        let config = context.load_config()?;
        let request = Request {
            names: &self.names,
            every: self.every,
        };
        let entries = schedule::entries(context, &config, &request)?;
        let quiet_flag = if self.on_change {
            "--on-change"
        } else {
            "--quiet"
        };
        let run_command = RunCommand::new(context, &config, quiet_flag)?;
        let mut files = Vec::new();
        for entry in &entries {
            files.extend(self.scheduler.files_for(&run_command.for_entry(entry))?);
        }
        if let Some(folder) = &self.out {
            files::write_all(&files, &absolute(folder))?;
        } else {
            output::print(files::as_one_text(&files))?;
        }
        Ok(0)
    }
}
