//! `hermes guard` puts Hermes's calls behind the guard, or takes them out.

use anyhow::Result;
use engine::workflows::hermes::Consent;
use engine::workflows::hermes::guard::{Conclusion, Direction, PlannedChange};
use model::reason::Status;
use model::values::ListenAddress;

use crate::cli::invocation::Invocation;
use crate::output::hermes::guard as render;
use crate::output::{self, Palette};

#[derive(clap::Args)]
#[command(after_help = "Examples:
  probe-runner hermes guard
  probe-runner hermes guard --yes
  probe-runner hermes guard --undo --yes

Start the guard first: `probe-runner schedule --guard` keeps it running. Exits 2 if a call through it fails.")]
pub struct Args {
    /// Where the guard listens [default: `listen` in [guard], else 127.0.0.1:7762]
    #[arg(long, value_name = "ADDR", conflicts_with = "undo")]
    listen: Option<ListenAddress>,
    /// Give Hermes the providers' real addresses again
    #[arg(long)]
    undo: bool,
    /// Do it; without this only the plan is shown
    #[arg(long)]
    yes: bool,
}

impl Args {
    pub fn run(self, invocation: &Invocation) -> Result<u8> {
        let context = invocation.with_progress();
        let config = context.load_config()?;
        let guard = self.listen.unwrap_or(config.guard.address()).socket();
        let direction = if self.undo {
            Direction::Undo
        } else {
            Direction::Behind(guard)
        };
        let mut planned = PlannedChange::new(&context, &config, direction)?;
        if !invocation.is_json() {
            output::print(
                planned
                    .redactor()
                    .text(&render::plan(&planned, Palette::for_stdout())),
            )?;
        }
        let conclusion = planned.carry_out(Consent::given_if(self.yes))?;
        let ending = if invocation.is_json() {
            render::json(&planned, &conclusion)
        } else {
            render::conclusion(&planned, &conclusion)
        };
        output::print(planned.redactor().text(&ending))?;
        let status = match conclusion {
            Conclusion::CallFailed { .. } => Status::Failing,
            _ => Status::Ok,
        };
        Ok(status.exit_code())
    }
}
