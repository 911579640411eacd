//! `schedule` prints or writes crontab, launchd or systemd entries.

mod files;

use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use engine::config::Config;
use engine::context::Context;
use engine::workflows::schedule::{self, Request};
use model::values::parse_limit;
use warden::environment::absolute;

use self::files::{Scheduler, SchedulerFile};

use super::invocation::Invocation;
use super::own_command::OwnCommand;
use crate::output;
use crate::output::schedule::guard::GuardService;

#[derive(clap::Args)]
#[command(after_help = "Examples:
  probe-runner schedule
  probe-runner schedule large-context --every 30m --for launchd --out ~/Library/LaunchAgents
  probe-runner schedule --for systemd --out ~/.config/systemd/user
  probe-runner schedule --guard --for launchd --out ~/Library/LaunchAgents")]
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
    /// Keep `probe-runner guard` running instead; for launchd and systemd
    #[arg(long, conflicts_with_all = ["names", "every", "on_change"])]
    guard: bool,
    /// Run `probe-runner hermes heal --yes` every five minutes instead
    #[arg(long, conflicts_with_all = ["names", "on_change", "guard"])]
    heal: bool,
    /// Write the files to this folder instead of printing them
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
}

impl Args {
    pub fn run(self, invocation: &Invocation) -> Result<u8> {
        let context = &invocation.context;
        let config = context.load_config()?;
        let files = if self.guard {
            vec![self.file_for_guard(context, &config)?]
        } else if self.heal {
            self.files_for_heal(context, &config)?
        } else {
            self.files_for_probes(context, &config)?
        };
        if let Some(folder) = &self.out {
            files::write_all(&files, &absolute(folder))?;
        } else {
            output::print(files::as_one_text(&files))?;
        }
        Ok(0)
    }

    fn files_for_probes(&self, context: &Context, config: &Config) -> Result<Vec<SchedulerFile>> {
        let request = Request {
            names: &self.names,
            every: self.every,
        };
        let entries = schedule::entries(context, config, &request)?;
        let quiet_flag = if self.on_change {
            "--on-change"
        } else {
            "--quiet"
        };
        let command = OwnCommand::new(context, config, &["run", quiet_flag])?;
        let mut files = Vec::new();
        for entry in &entries {
            files.extend(self.scheduler.files_for(&command.for_entry(entry))?);
        }
        Ok(files)
    }

    fn files_for_heal(&self, context: &Context, config: &Config) -> Result<Vec<SchedulerFile>> {
        let entry = schedule::entry_for_heal(context, config, self.every)?;
        let command = OwnCommand::new(context, config, &["hermes", "heal", "--yes", "--quiet"])?
            .keeping_to_profile(context);
        self.scheduler.files_for(&command.for_entry(&entry))
    }

    fn file_for_guard(&self, context: &Context, config: &Config) -> Result<SchedulerFile> {
        let service = GuardService {
            words: OwnCommand::new(context, config, &["guard"])?
                .keeping_to_profile(context)
                .into_words(),
            longest_call: guard::longest_call(config),
        };
        self.scheduler.file_for_guard(&service)
    }
}
