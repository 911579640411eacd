//! `hermes check` lists providers, and flags settings that do not do what they seem to.

use anyhow::Result;
use engine::workflows::hermes::check::{self, Depth};
use model::reason::Status;

use super::probe_flags::ProbeFlags;
use crate::cli::invocation::Invocation;
use crate::output::{self, Palette};

#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  probe-runner hermes check --probe\n\nExits 2 when a setting is flagged. It shows the names of keys, never their values."
)]
pub struct Args {
    /// Rank the providers as fallbacks, by one large request to each
    #[arg(long)]
    probe: bool,
    #[command(flatten)]
    flags: ProbeFlags,
}

impl Args {
    pub fn run(self, invocation: &Invocation) -> Result<u8> {
        let depth = if self.probe {
            Depth::WithProbes
        } else {
            Depth::SettingsOnly
        };
        let review = check::review(&invocation.with_progress(), self.flags.overrides(), depth)?;
        let shown = if invocation.is_json() {
            output::hermes::check::json(&review)
        } else {
            output::hermes::check::text(&review, Palette::for_stdout())
        };
        output::print(shown)?;
        let status = if review.flaws.is_empty() {
            Status::Ok
        } else {
            Status::Failing
        };
        Ok(status.exit_code())
    }
}
