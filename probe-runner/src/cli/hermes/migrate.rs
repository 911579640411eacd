//! `hermes migrate`.

use anyhow::{Result, anyhow, ensure};
use hermes::migrate::{Migration, MoveRequest, Pin, UnpinnedJobs};
use hermes::{ProviderRoute, Settings, jobs};
use model::reason::Status;
use model::text::escape::plain;
use model::text::human;
use serde_json::json;

use super::{ProbeFlags, probe_route};
use crate::cli::invocation::Invocation;
use crate::output::{self, Palette, text};
use engine::session::{Setup, supervise};

#[derive(clap::Args)]
#[command(after_help = "Examples:
  probe-runner hermes migrate --from ark --to deepseek --model deepseek-v4-flash --yes
  probe-runner hermes migrate --undo --yes")]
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
    fn unpinned_jobs(&self) -> UnpinnedJobs {
        if self.pin {
            UnpinnedJobs::Pin
        } else {
            UnpinnedJobs::Leave
        }
    }

    pub fn run(self, invocation: &Invocation) -> Result<u8> {
        let config = invocation.context.load_config()?;
        let mut planner = self.flags.planner(&config, invocation)?;
        let (settings, all) = (
            Settings::load(&planner.resolver.hermes)?,
            jobs::read(&planner.resolver.hermes)?,
        );
        let (migration, target) = match (&self.from, &self.to, &self.model) {
            (Some(from), Some(to), Some(model)) => {
                ensure!(
                    settings.knows(to),
                    "Hermes has no provider `{to}`; `probe-runner hermes check` lists those that it has"
                );
                let to = settings.name_for_pin(to);
                let request = MoveRequest {
                    from,
                    to: &to,
                    model,
                    unpinned: self.unpinned_jobs(),
                };
                let migration =
                    Migration::plan(&settings, &jobs::select(&all, &self.jobs)?, &request);
                ensure!(
                    settings.knows(from) || !migration.changes.is_empty(),
                    "Hermes has no provider `{from}`, and no job uses one"
                );
                (
                    migration,
                    Some(ProviderRoute {
                        provider: Some(to),
                        model: Some(model.clone()),
                        base_url: None,
                    }),
                )
            }
            _ => (Migration::undo(&settings, &all)?, None),
        };
        // Reading an address notes the password or key in it.
        let addresses = migration
            .changes
            .iter()
            .flat_map(|change| [&change.before, &change.after])
            .filter_map(Pin::base_url);
        addresses.for_each(|address| _ = planner.resolver.url("base_url", address));
        let show = |text: &str| {
            if invocation.is_json() {
                Ok(true)
            } else {
                output::print(text)
            }
        };
        show(
            &planner
                .resolver
                .redactor
                .text(&diff(&migration, Palette::for_stdout())),
        )?;

        let (mut probe, mut backup) = (None, None);
        let acts = self.yes && (self.undo || !migration.changes.is_empty());
        if let Some(route) = target.filter(|_| acts && !self.skip_probe) {
            let plan = probe_route(&mut planner, &settings, &route)
                .map_err(|why| anyhow!("{why}; --skip-probe moves the jobs untested"))?;
            let record = supervise(
                &invocation.with_progress(),
                &mut planner,
                Setup::recording(1),
                async |supervisor| supervisor.run(&plan).await,
            )?;
            show(&format!(
                "\n{}",
                text::result(probe.insert(record), Palette::for_stdout())
            ))?;
        }
        let count = human::plural(migration.changes.len(), "job");
        let (status, conclusion) =
            match probe.as_ref().filter(|record| !record.reason.opens_gates()) {
                Some(record) => (
                    if record.status == Status::Unknown {
                        Status::Unknown
                    } else {
                        Status::Failing
                    },
                    "The target did not pass its probe, so nothing was changed.".to_owned(),
                ),
                None if acts => (
                    Status::Ok,
                    format!(
                        "Moved {count}, and read the result back. The backup is {}.",
                        backup.insert(migration.apply(&settings)?).display()
                    ),
                ),
                None if migration.changes.is_empty() => {
                    (Status::Ok, "There is nothing to move.".to_owned())
                }
                None => (
                    Status::Ok,
                    format!("Nothing was changed. Add --yes to move {count}."),
                ),
            };
        if invocation.is_json() {
            let result = json!({ "applied": backup.is_some(), "changes": migration.changes, "not_moved": migration.not_moved, "probe": probe, "backup": backup });
            output::print(planner.resolver.redactor.text(&format!("{result}\n")))?;
        }
        show(&format!("\n{}\n", plain(&conclusion)))?;
        if backup.is_some() && !self.undo {
            let words = ["hermes", "rerun", "--any-failure", "--since", "24h"]
                .into_iter()
                .chain(migration.changes.iter().map(|change| change.id.as_str()));
            show(&format!(
                "To re-run those that failed:\n  {}\n",
                plain(
                    &planner
                        .resolver
                        .hermes
                        .command(&words.chain(["--yes"]).collect::<Vec<_>>())
                )
            ))?;
        }
        Ok(status.exit_code())
    }
}

fn diff(migration: &Migration, palette: Palette) -> String {
    let pin = |pin: &Pin| plain(&pin.to_string());
    let changes = migration.changes.iter().map(|change| {
        let (before, after) = (
            palette.status(Status::Failing, format_args!("- {}", pin(&change.before))),
            palette.status(Status::Ok, format_args!("+ {}", pin(&change.after))),
        );
        format!(
            "{} ({})\n  {before}\n  {after}\n",
            palette.bold(plain(&change.job)),
            plain(&change.id)
        )
    });
    changes
        .chain(migration.not_moved.iter().map(|left| {
            format!(
                "Not moved: {}: {}\n",
                plain(&left.job),
                plain(&left.why.to_string())
            )
        }))
        .collect()
}
