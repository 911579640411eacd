//! `check` validates the configuration.

mod under_cron;

use anyhow::Result;
use engine::workflows::check::{self, Inspection, PlannedSetUp};
use model::checklist::CheckLine;

use super::invocation::Invocation;
use crate::output::checklist::{self, Conclusions};

const CONCLUSIONS: Conclusions = Conclusions {
    if_all_hold: "The set-up is valid.",
    otherwise: "The set-up needs attention.",
};

#[derive(clap::Args)]
#[command(after_help = "Examples:
  probe-runner check
  probe-runner check --cron
  probe-runner check --notify")]
pub struct Args {
    /// Show what would differ in cron's bare environment
    #[arg(long)]
    cron: bool,
    /// Send a test to each [[notify]]
    #[arg(long)]
    notify: bool,
}

impl Args {
    pub fn run(self, invocation: &Invocation) -> Result<u8> {
        let config = invocation.context.read_config();
        let lines = match check::inspect(&invocation.context, &config)? {
            Inspection::Mistakes(lines) => lines,
            Inspection::Planned(set_up) => self.try_out(*set_up, invocation)?,
        };
        let status = checklist::show(&lines, CONCLUSIONS, invocation.format)?;
        Ok(status.exit_code())
    }

    fn try_out(&self, mut set_up: PlannedSetUp, invocation: &Invocation) -> Result<Vec<CheckLine>> {
        if self.cron {
            let differences = under_cron::differences(&set_up.lines, invocation)?;
            set_up.lines.extend(differences);
        }
        if self.notify {
            set_up.send_tests(&invocation.context)?;
        }
        Ok(set_up.lines)
    }
}
