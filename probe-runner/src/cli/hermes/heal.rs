//! `hermes heal` takes one unattended step: it records, tells, and re-runs what is safe.

use std::num::NonZeroUsize;

use anyhow::Result;
use engine::workflows::hermes::Consent;
use engine::workflows::hermes::heal::{self, Request};

use super::probe_flags::ProbeFlags;
use crate::cli::invocation::Invocation;
use crate::output::hermes::heal as render;
use crate::output::{self, Palette, say};

#[derive(clap::Args)]
#[command(after_help = "Examples:
  probe-runner hermes heal
  probe-runner hermes heal --yes --quiet

Run it every five minutes: `probe-runner schedule --heal` prints the line. It sends no token while all is well.
Exits 0 if all is well, 1 while re-runs are awaited, and 2 if something needs a person.")]
pub struct Args {
    /// How many re-runs may go on at once
    #[arg(long, value_name = "N", default_value = "5")]
    batch: NonZeroUsize,
    /// Print only if the scheduler or the guard is down, or a job has newly failed or been re-run
    #[arg(short, long)]
    quiet: bool,
    /// Do it; without this nothing is recorded, probed or re-run
    #[arg(long)]
    yes: bool,
    #[command(flatten)]
    flags: ProbeFlags,
}

impl Args {
    pub fn run(self, invocation: &Invocation) -> Result<u8> {
        let consent = Consent::given_if(self.yes);
        let request = Request {
            batch_size: self.batch,
            overrides: self.flags.overrides(),
            consent,
        };
        let Some(outcome) = heal::heal(&invocation.with_progress(), &request)? else {
            if invocation.is_json() {
                output::print_json(&serde_json::json!({ "overlap": true }))?;
            } else if !self.quiet {
                say("an earlier step is still going, so this one did nothing");
            }
            return Ok(0);
        };
        if invocation.is_json() {
            output::print_json(&outcome)?;
        } else if !self.quiet || outcome.has_news() {
            output::print(render::text(&outcome, consent, Palette::for_stdout()))?;
        }
        Ok(outcome.status().exit_code())
    }
}
