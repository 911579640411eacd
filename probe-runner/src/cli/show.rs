//! `show` prints one record in full.

use anyhow::Result;
use engine::workflows::history::History;

use super::invocation::Invocation;
use crate::output::{self, LocalClock, Palette, text};

#[derive(clap::Args)]
#[command(after_help = "Examples:
  probe-runner show 01mbxk3a7
  probe-runner show large-context")]
pub struct Args {
    /// A record's id or the start of one, or a name for its last result
    id: String,
}

impl Args {
    pub fn run(self, invocation: &Invocation) -> Result<u8> {
        let record = History::open(&invocation.context)?.find(&self.id)?;
        let shown = if invocation.is_json() {
            record.to_json() + "\n"
        } else {
            text::whole(&record, Palette::for_stdout(), &LocalClock::read())
        };
        output::print(shown)?;
        Ok(0)
    }
}
