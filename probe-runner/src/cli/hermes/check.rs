//! `hermes check`.

use anyhow::Result;
use hermes::{Settings, check, jobs};
use model::provider::Provider;
use model::reason::Status;
use model::record::Record;
use model::text::escape::plain;
use model::text::human;
use serde_json::json;

use super::{ProbeFlags, probe_as_cron};
use crate::cli::invocation::Invocation;
use crate::output::table::{self, Cell};
use crate::output::{self, Palette};
use engine::session::{Setup, supervise};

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
        let config = invocation.context.load_config()?;
        let mut planner = self.flags.planner(&config, invocation)?;
        let settings = Settings::load(&planner.resolver.hermes)?;
        let jobs = jobs::read_if_any(&planner.resolver.hermes)?;
        let (providers, flaws) = (
            check::providers(&settings, &jobs),
            check::flaws(&settings, &jobs),
        );
        let plans: Vec<_> = providers
            .iter()
            .filter(|_| self.probe)
            .map(|provider| probe_as_cron(&mut planner, provider))
            .collect();
        let records = if self.probe {
            supervise(
                &invocation.with_progress(),
                &mut planner,
                Setup::recording(plans.len()),
                async |supervisor| supervisor.run_all(&plans).await,
            )?
        } else {
            Vec::new()
        };
        let result = |index: usize| {
            records
                .iter()
                .find(|record| record.probe == plans[index].name)
        };
        let mut ranked: Vec<(&Provider, Option<&Record>)> = providers
            .iter()
            .enumerate()
            .map(|(index, provider)| (provider, result(index)))
            .collect();
        ranked.sort_by_key(|(_, record)| record.map(|record| (record.status, record.duration_ms)));

        let address = |provider: &Provider| {
            provider
                .settings
                .base_url
                .as_ref()
                .and_then(|address| address.parse().ok())
                .as_ref()
                .map(model::address::display)
        };
        let text = if invocation.is_json() {
            let describe = |(provider, record): &(&Provider, Option<&Record>)| json!({ "name": provider.name, "model": provider.settings.model, "base_url": address(provider), "key": provider.key.source(), "has_key": settings.has_key(provider), "probe": record });
            format!(
                "{}\n",
                json!({ "providers": ranked.iter().map(describe).collect::<Vec<_>>(), "problems": flaws })
            )
        } else {
            let (palette, model) = (Palette::for_stdout(), |provider: &Provider| {
                Cell::from(provider.settings.model.as_deref().unwrap_or("-"))
            });
            let key = |provider: &Provider| {
                format!(
                    "{}{}",
                    provider.key.source(),
                    if settings.has_key(provider) {
                        ""
                    } else {
                        " (not set)"
                    }
                )
            };
            let rows = providers.iter().map(|provider| {
                [
                    (&provider.name).into(),
                    model(provider),
                    key(provider).into(),
                    address(provider).unwrap_or_default().into(),
                ]
            });
            let mut text = table::render(["PROVIDER", "MODEL", "KEY", "ADDRESS"], rows, palette);
            if self.probe {
                let rows = ranked
                    .iter()
                    .filter_map(|(provider, record)| Some((provider, (*record)?)))
                    .zip(1..)
                    .map(|((provider, record), rank)| {
                        let rank = if record.reason.opens_gates() {
                            rank.to_string()
                        } else {
                            "-".to_owned()
                        };
                        [
                            rank.into(),
                            (&provider.name).into(),
                            model(provider),
                            Cell::coloured(record.status, record.reason.name()),
                            (&record.summary).into(),
                        ]
                    });
                text += &format!(
                    "\n{}",
                    table::render(
                        ["RANK", "AS A FALLBACK", "MODEL", "RESULT", "EVIDENCE"],
                        rows,
                        palette
                    )
                );
            }
            for flaw in &flaws {
                text += &format!(
                    "\n{}: {}\n  Fix: {}\n",
                    palette.status(Status::Failing, plain(&flaw.setting)),
                    plain(&flaw.problem),
                    plain(&flaw.fix)
                );
            }
            format!(
                "{text}\n{} flagged.\n",
                human::plural(flaws.len(), "setting")
            )
        };
        output::print(planner.resolver.redactor.text(&text))?;
        Ok(if flaws.is_empty() {
            Status::Ok
        } else {
            Status::Failing
        }
        .exit_code())
    }
}
