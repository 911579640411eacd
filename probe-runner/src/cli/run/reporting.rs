//! These flags say what becomes of the results of `run` and `wechat-ban`.

use std::path::Path;

use anyhow::{Context, Result, anyhow};
use clap::ValueEnum;
use engine::session::History;
use engine::workflows::run::{Options, Suite};
use model::reason::Status;
use model::record::worst;
use model::text::human;
use warden::environment::absolute;

use super::presenter::{OutputFile, ResultPresenter, Shown};

use crate::cli::invocation::Invocation;
use crate::output::{self, Format, say};

#[derive(clap::Args)]
#[command(next_help_heading = "Results")]
#[expect(clippy::struct_excessive_bools, reason = "each is a flag")]
pub struct Reporting {
    /// Also write the results to a file, atomically (repeatable)
    #[arg(long, value_name = "FORMAT=FILE", value_parser = parse_output)]
    output: Vec<OutputFile>,
    /// Print nothing when all is ok
    #[arg(long, short)]
    quiet: bool,
    /// Print nothing unless an alert or a recovery is due
    #[arg(long, conflicts_with = "no_record")]
    on_change: bool,
    /// The mildest verdict that gives a non-zero exit code
    #[arg(long, value_enum, default_value = "degraded")]
    fail_on: FailOn,
    /// Show what would run, without running it
    #[arg(long)]
    dry_run: bool,
    /// Leave the history alone, and send no alert
    #[arg(long)]
    no_record: bool,
}

#[derive(Clone, Copy, ValueEnum)]
enum FailOn {
    Degraded,
    Failing,
    Never,
}

fn parse_output(text: &str) -> Result<OutputFile> {
    let parts = text.split_once('=').filter(|(_, path)| !path.is_empty());
    let (format, path) = parts.context("expected FORMAT=FILE, such as junit=smoke.xml")?;
    let ignoring_case = true;
    let format = Format::from_str(format, ignoring_case)
        .map_err(|_| anyhow!("the format must be text, json, junit, nagios or prometheus"))?;
    Ok(OutputFile {
        format,
        path: absolute(Path::new(path)),
    })
}

impl Reporting {
    pub fn run(&self, invocation: &Invocation, suite: Suite, slots: usize) -> Result<u8> {
        if self.dry_run {
            return dry_run(&suite, invocation);
        }
        let planned = suite.plans.len();
        let mut presenter =
            ResultPresenter::new(invocation.format, self.shown(), planned, &self.output);
        let mut context = match self.shown() {
            Shown::Everything => invocation.with_progress(),
            Shown::Trouble | Shown::Changes => invocation.context.clone(),
        };
        if let Some(live) = presenter.live_observer() {
            context.observers.add(live);
        }
        let history = if self.no_record {
            History::Untouched
        } else {
            History::Recorded
        };
        let results = suite.run(
            &context,
            Options {
                slots,
                history,
                on_change: self.on_change,
            },
            &mut presenter,
        )?;
        let written = presenter.finish();

        let mut status = worst(&results);
        if results.len() < planned {
            say(format_args!(
                "interrupted: {} did not start",
                human::plural(planned - results.len(), "probe")
            ));
            status = status.max(Status::Unknown);
        }
        self.exit_code(status, written)
    }

    fn shown(&self) -> Shown {
        if self.on_change {
            Shown::Changes
        } else if self.quiet {
            Shown::Trouble
        } else {
            Shown::Everything
        }
    }

    fn exit_code(&self, status: Status, written: Result<()>) -> Result<u8> {
        let code = match (self.fail_on, status) {
            (FailOn::Never, _) | (FailOn::Failing, Status::Degraded) => 0,
            _ => status.exit_code(),
        };
        let Err(error) = written else { return Ok(code) };
        // A file that could not be written must not turn "failing" into "could not tell".
        if code != Status::Failing.exit_code() {
            return Err(error);
        }
        say(format_args!("{error:#}"));
        Ok(code)
    }
}

fn dry_run(suite: &Suite, invocation: &Invocation) -> Result<u8> {
    let previews = suite.dry_run(&invocation.context);
    if invocation.is_json() {
        output::print(output::dry_run::json(&previews))?;
    } else {
        output::print(output::dry_run::text(&previews))?;
    }
    let status = if previews.iter().all(|preview| preview.can_run) {
        Status::Ok
    } else {
        Status::Unknown
    };
    Ok(status.exit_code())
}
