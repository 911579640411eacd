//! `call` makes real provider calls, with retries, fallback and checkpoints.

use std::path::PathBuf;

use anyhow::Result;
use engine::workflows::call::{self, Request};
use model::record::Record;
use probes::resolve::Overrides;

use super::flags::{LimitFlags, ProviderFlags};
use super::invocation::Invocation;
use crate::output::printer::Printer;
use crate::output::{self, Palette};

#[derive(clap::Args)]
#[command(after_help = "Example:
  probe-runner call chapters/01.txt chapters/02.txt --provider ark --out replies

For each FILE, DIR gets FILE.request.json before the request is sent and FILE.reply once it is answered.
Running the same command again skips the units that are finished and unchanged.")]
pub struct Args {
    /// Each is one unit: a prompt, or a JSON request body
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    /// The folder for checkpoints and replies
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    /// Also send the finished units that another provider or model answered
    #[arg(long)]
    again: bool,
    /// How many units are sent at once
    #[arg(long, short, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u16).range(1..=64))]
    jobs: u16,
    #[command(flatten)]
    limits: LimitFlags,
    #[command(flatten)]
    provider: ProviderFlags,
}

impl Args {
    pub fn run(self, invocation: &Invocation) -> Result<u8> {
        let mut printer = Printer::for_many();
        let show = |record: &Record| printer.print(render(record, invocation));
        let account = call::call(&invocation.with_progress(), &self.into_request(), show)?;
        printer.flush();
        invocation.conclude(&output::call::account(&account));
        Ok(account.status().exit_code())
    }

    fn into_request(self) -> Request {
        Request {
            inputs: self.files,
            out: self.out,
            redoes_other_authors: self.again,
            slots: self.jobs.into(),
            overrides: Overrides {
                limits: self.limits.overrides(),
                provider: self.provider.overrides(),
                ..Overrides::default()
            },
        }
    }
}

fn render(record: &Record, invocation: &Invocation) -> String {
    if invocation.is_json() {
        record.to_json() + "\n"
    } else {
        output::call::result(record, Palette::for_stdout())
    }
}
