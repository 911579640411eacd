//! `init` writes a first configuration from what is on this machine.

use std::path::Path;

use anyhow::Result;
use engine::workflows::init::{self, Survey};
use model::text::escape::plain;

use super::invocation::Invocation;
use crate::output;

#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  probe-runner init && probe-runner check --cron\n\nIt never overwrites a configuration."
)]
pub struct Args {
    /// Print the configuration instead of writing it
    #[arg(long)]
    print: bool,
}

impl Args {
    pub fn run(self, invocation: &Invocation) -> Result<u8> {
        let context = &invocation.context;
        if self.print {
            output::print(init::draft(&Survey::take(context)?))?;
            return Ok(0);
        }
        let path = &context.config_file.path;
        init::require_vacant(path)?;
        let survey = Survey::take(context)?;
        init::save(path, &init::draft(&survey))?;
        output::print(what_was_written(path, &survey.finds()))?;
        Ok(0)
    }
}

fn what_was_written(path: &Path, finds: &[&str]) -> String {
    let found = if finds.is_empty() {
        "nothing to probe, so it holds examples".to_owned()
    } else {
        plain(&finds.join(", "))
    };
    let path = path.display();
    format!(
        "Wrote {path}\nFound: {found}\nNext: probe-runner run --all, then probe-runner schedule\n"
    )
}
