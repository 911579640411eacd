//! `init` writes a first configuration from what is on this machine.

use std::path::Path;

use anyhow::Result;
use engine::workflows::init::{self, Survey};
use model::text::escape::plain;
use warden::sys::IS_MACOS;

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
        output::print(what_was_written(path, &survey.finds()) + &next_steps(&survey))?;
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
    format!("Wrote {path}\nFound: {found}\n")
}

fn next_steps(survey: &Survey) -> String {
    let scheduler = if IS_MACOS {
        "launchd --out ~/Library/LaunchAgents"
    } else {
        "systemd --out ~/.config/systemd/user"
    };
    let mut steps = vec![
        "Try it: probe-runner run --all".to_owned(),
        "To be told of failures, fill in [[notify]] there, and test it: probe-runner check --notify".to_owned(),
        "Put the probes in your crontab: probe-runner schedule".to_owned(),
    ];
    if survey.has_hermes_jobs() {
        steps.extend([
            "Have Hermes's failed jobs told and re-run, by one more line: probe-runner schedule --heal".to_owned(),
            format!("Keep the guard running: probe-runner schedule --guard --for {scheduler}"),
            "Put the jobs behind it, so that a stalled provider fails none: probe-runner hermes guard".to_owned(),
        ]);
    }
    let numbered: Vec<_> = steps
        .iter()
        .zip(1..)
        .map(|(step, number)| format!("  {number}. {step}"))
        .collect();
    format!("Next:\n{}\n", numbered.join("\n"))
}
