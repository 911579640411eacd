//! `hermes migrate` moves jobs to another provider.

use anyhow::Result;
use engine::workflows::hermes::Consent;
use engine::workflows::hermes::migrate::{Conclusion, PlannedMigration, Request};
use hermes::migrate::{MoveRequest, UnpinnedJobs};

use model::record::Record;
use model::text::escape::plain;
use serde_json::json;

use super::probe_flags::ProbeFlags;
use crate::cli::invocation::Invocation;
use crate::output::hermes::migrate as render;
use crate::output::{self, Palette, text};

#[derive(clap::Args)]
#[command(after_help = "Examples:
  probe-runner hermes migrate --from ark --to deepseek --model deepseek-v4-flash --yes
  probe-runner hermes migrate --undo --yes")]
#[expect(clippy::struct_excessive_bools, reason = "each is a flag")]
pub struct Args {
    /// Only these jobs, by name or id
    #[arg(value_name = "JOB", conflicts_with = "undo")]
    jobs: Vec<String>,
    /// The provider that they use now
    #[arg(long, value_name = "PROVIDER", required_unless_present = "undo")]
    from: Option<String>,
    /// The provider to move them to
    #[arg(long, value_name = "PROVIDER", required_unless_present = "undo")]
    to: Option<String>,
    /// The model to use there
    #[arg(long, required_unless_present = "undo")]
    model: Option<String>,
    /// Also move jobs that follow config.yaml, by pinning them
    #[arg(long)]
    pin: bool,
    /// Restore the provider, model and base URL that the last migration changed
    #[arg(long, conflicts_with_all = ["from", "to", "model", "pin"])]
    undo: bool,
    /// Do not probe the target first
    #[arg(long)]
    skip_probe: bool,
    /// Do it; without this only the plan is shown
    #[arg(long)]
    yes: bool,
    #[command(flatten)]
    flags: ProbeFlags,
}

impl Args {
    pub fn run(self, invocation: &Invocation) -> Result<u8> {
        let context = invocation.with_progress();
        let config = context.load_config()?;
        let overrides = self.flags.overrides();
        let mut planned = PlannedMigration::new(&context, &config, &self.request(), overrides)?;
        let conclusion = if invocation.is_json() {
            self.run_for_json(&mut planned, invocation)?
        } else {
            self.run_for_text(&mut planned, invocation)?
        };
        Ok(conclusion.status().exit_code())
    }

    fn request(&self) -> Request<'_> {
        // clap has seen to it that all three are given, unless --undo is.
        let (Some(from), Some(to), Some(model)) = (&self.from, &self.to, &self.model) else {
            return Request::Undo;
        };
        let unpinned = if self.pin {
            UnpinnedJobs::Pin
        } else {
            UnpinnedJobs::Leave
        };
        Request::Move {
            movement: MoveRequest {
                from,
                to,
                model,
                unpinned,
            },
            jobs: &self.jobs,
        }
    }

    fn run_for_json(
        &self,
        planned: &mut PlannedMigration,
        invocation: &Invocation,
    ) -> Result<Conclusion> {
        let conclusion =
            planned.carry_out(Consent::given_if(self.yes), !self.skip_probe, |_| {})?;
        let mut object = render::json(&planned.migration, planned.probe.as_ref(), &conclusion);
        object["probe_move"] = json!(planned.probe_move);
        object["losing_fallback"] = json!(planned.jobs_losing_fallback);
        object["rerun"] = json!(self.rerun_command(planned, &conclusion, invocation)?);
        output::print(planned.redactor().text(&format!("{object}\n")))?;
        Ok(conclusion)
    }

    fn run_for_text(
        &self,
        planned: &mut PlannedMigration,
        invocation: &Invocation,
    ) -> Result<Conclusion> {
        let palette = Palette::for_stdout();
        let plan =
            render::plan(&planned.migration, palette) + &render::side_effects(planned, palette);
        output::print(planned.redactor().text(&plan))?;
        let conclusion =
            planned.carry_out(Consent::given_if(self.yes), !self.skip_probe, show_probe)?;
        output::print(render::conclusion(&planned.migration, &conclusion))?;
        if let Some(command) = self.rerun_command(planned, &conclusion, invocation)? {
            output::print(format!(
                "To re-run those that failed:\n  {}\n",
                plain(&command)
            ))?;
        }
        Ok(conclusion)
    }

    /// It names only the jobs that it would take, since skipping one that is named is exit code 1.
    fn rerun_command(
        &self,
        planned: &PlannedMigration,
        conclusion: &Conclusion,
        invocation: &Invocation,
    ) -> Result<Option<String>> {
        if conclusion.backup().is_none() || self.undo {
            return Ok(None);
        }
        let ids = planned.jobs_to_rerun()?;
        let mut words = vec!["hermes", "rerun", "--any-failure"];
        words.extend(
            ids.iter()
                .chain(&invocation.context.own_flags)
                .map(String::as_str),
        );
        words.push("--yes");
        Ok((!ids.is_empty()).then(|| invocation.context.hermes.command(&words)))
    }
}

fn show_probe(record: &Record) {
    output::print_or_warn(format!("\n{}", text::result(record, Palette::for_stdout())));
}
