//! `call`: the call policy applied to real work, one file a unit.

mod account;
mod providers;
mod unit;

use std::collections::HashMap;
use std::fs::{self, File};
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use model::reason::Status;
use model::record::{Record, worst};
use probes::resolve::Overrides;
use warden::environment::absolute;

use super::flags::{LimitFlags, ProviderFlags};
use crate::cli::invocation::Invocation;
use crate::output::printer::Printer;
use crate::output::{self, Palette, say};
use engine::session::{Setup, supervise};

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
        let config = invocation.context.load_config()?;
        let mut planner = invocation.context.planner(
            &config,
            Overrides {
                limits: self.limits.overrides(),
                provider: self.provider.overrides(),
                size: None,
            },
        )?;
        let chain = providers::Providers::resolve(&mut planner.resolver).map_err(|finding| {
            anyhow::anyhow!(
                "{}\n{}",
                finding.summary,
                finding.advice.clone().unwrap_or_default()
            )
        })?;
        let out = absolute(&self.out);
        let units = unit::list(&self.files, &out)?;
        fs::create_dir_all(&out).with_context(|| format!("cannot create {}", out.display()))?;

        let palette = Palette::for_stdout();
        let asked = chain.first_author();
        let mut records = Vec::new();
        let mut printer = supervise(
            &invocation.with_progress(),
            &mut planner,
            Setup::with_slots(
                units.len().min(self.jobs.into()),
                engine::session::History::Recorded,
            ),
            async |supervisor| {
                // Taken after the wardens are forked, so that it ends with this process.
                let folder = File::open(&out)?;
                ensure!(
                    !matches!(folder.try_lock(), Err(fs::TryLockError::WouldBlock)),
                    "another `call` is writing to {}",
                    out.display()
                );
                let mut printer = Printer::for_many();
                let by_name: HashMap<_, _> = units
                    .iter()
                    .map(|unit| (unit.input.to_string_lossy().into_owned(), unit))
                    .collect();
                let plans = units
                    .iter()
                    .filter_map(|unit| unit.plan(&chain, asked.as_ref().filter(|_| self.again)));
                let finished = |record: Record| {
                    let shown = if invocation.is_json() {
                        record.clone()
                    } else {
                        Record {
                            probe: format!("call {}", unit::name_in(&record)),
                            ..record.clone()
                        }
                    };
                    printer.print(invocation.format.render(&[shown], palette));
                    by_name[unit::name_in(&record)].note(&record);
                    records.push(record);
                };
                supervisor.run_each(plans, finished).await;
                Ok(printer)
            },
        )??;
        printer.flush();
        let account = account::give(&units, &records, asked.as_ref());
        if invocation.is_json() {
            say(account.text)
        } else {
            output::print_or_warn(format!("\n{}\n", account.text))
        }
        Ok(worst(&records)
            .max(if account.is_complete {
                Status::Ok
            } else {
                Status::Unknown
            })
            .exit_code())
    }
}
