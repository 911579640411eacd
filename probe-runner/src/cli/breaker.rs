//! `breaker`.

use anyhow::{Result, ensure};
use engine::breakers::{self, Circuit};
use engine::config::Config;
use engine::overview;
use model::policy::breaker::Admission;
use model::text::escape::plain;
use model::text::human;
use model::text::suggest::did_you_mean;
use model::time;
use serde_json::json;
use store::Store;
use warden::clock;

use crate::cli::invocation::Invocation;
use crate::output::{self, LocalClock, Palette, table};

#[derive(clap::Args)]
#[command(after_help = "Example:
  probe-runner breaker status")]
pub struct Args {
    #[command(subcommand)]
    action: Action,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Show each breaker's state, rates and cooldown
    #[command(after_help = "Example:\n  probe-runner breaker status --format json")]
    Status(Which),
    /// List every opening, recovery and reset, newest first
    #[command(after_help = "Example:\n  probe-runner breaker log nightly-sync")]
    Log(Which),
    /// Close the breakers whose cooldown is over
    #[command(
        after_help = "Example:\n  probe-runner breaker reset nightly-sync --force --reason 'disk replaced'"
    )]
    Reset(Reset),
}

#[derive(clap::Args)]
struct Which {
    /// A job, a provider, or PROVIDER/MODEL [default: all]
    name: Option<String>,
}

#[derive(clap::Args)]
struct Reset {
    #[command(flatten)]
    which: Which,
    /// Close them even during their cooldown
    #[arg(long)]
    force: bool,
    /// Why, for the log
    #[arg(long)]
    reason: Option<String>,
    /// Say what would happen, and change nothing
    #[arg(long)]
    dry_run: bool,
    /// Also mark failed runs older than 24 hours as cancelled: out of summaries, still in history
    #[arg(long)]
    cleanup_tasks: bool,
}

impl Which {
    fn includes(&self, breaker: &str) -> bool {
        self.name
            .as_deref()
            .is_none_or(|name| breaker == name || breaker.split('/').next() == Some(name))
    }

    fn circuits(&self, config: &Config, store: &Store) -> Result<Vec<Circuit>> {
        let (chosen, others): (Vec<_>, Vec<_>) = breakers::Circuits::configured(config)?
            .all(&*store.read()?)?
            .into_iter()
            .partition(|circuit| self.includes(&circuit.name));
        let name = self.name.as_deref().filter(|_| chosen.is_empty());
        ensure!(
            name.is_none(),
            "there is no breaker `{}`{}",
            name.unwrap_or_default(),
            did_you_mean(
                name.unwrap_or_default(),
                others.iter().map(|circuit| circuit.name.as_str())
            )
        );
        Ok(chosen)
    }
}

impl Args {
    pub fn run(self, invocation: &Invocation) -> Result<u8> {
        let config = invocation.context.load_config()?;
        let (store, palette) = (invocation.context.store(&config), Palette::for_stdout());
        let (lines, text): (Vec<_>, _) = match self.action {
            Action::Reset(reset) => reset.run(&config, &store)?,
            Action::Status(which) => {
                which.circuits(&config, &store)?;
                let mut states = overview::breaker_states(&config, &store)?;
                states.retain(|state| which.includes(&state.name));
                let none = "No breakers: no job has a `breaker` table, and no provider has had a request.\n";
                (
                    states.iter().map(|state| json!(state)).collect(),
                    if states.is_empty() {
                        none.to_owned()
                    } else {
                        output::breakers::states(&states, palette, &LocalClock::read())
                    },
                )
            }
            Action::Log(which) => {
                overview::breaker_states(&config, &store)?;
                let mut events = store.read()?.breaker_events()?;
                events.retain(|event| which.includes(&event.breaker));
                let rows = events.iter().map(|event| {
                    [
                        &clock::local_text(event.at.0),
                        &event.breaker,
                        &event.event,
                        &event.detail,
                    ]
                    .map(Into::into)
                });
                (
                    events.iter().map(|event| json!(event)).collect(),
                    table::render(["WHEN", "BREAKER", "EVENT", "DETAIL"], rows, palette),
                )
            }
        };
        output::print(if invocation.is_json() {
            lines.iter().map(|line| format!("{line}\n")).collect()
        } else {
            text
        })?;
        Ok(0)
    }
}

impl Reset {
    fn run(&self, config: &Config, store: &Store) -> Result<(Vec<serde_json::Value>, String)> {
        let (database, now, mut lines, mut text) =
            (store.read()?, clock::now(), Vec::new(), String::new());
        let would = if self.dry_run { "would be " } else { "" };
        // A probe with no breaker still has failures to clean up.
        let has_history = self.cleanup_tasks
            && database
                .probes()?
                .iter()
                .any(|probe| self.which.name.as_ref() == Some(probe));
        for circuit in self.which.circuits(config, store).or_else(|error| {
            if has_history {
                Ok(Vec::new())
            } else {
                Err(error)
            }
        })? {
            let (is_reset, why) = match circuit.current(&database)?.admission(now) {
                Admission::Closed => (false, "it is closed".to_owned()),
                Admission::Trial => (true, "its cooldown was over".to_owned()),
                Admission::Wait(left) if self.force => (
                    true,
                    format!("forced, with {} of cooldown left", human::duration(left)),
                ),
                Admission::Wait(left) => (
                    false,
                    format!(
                        "{} of its cooldown is left; --force clears it",
                        human::duration(left)
                    ),
                ),
            };
            if is_reset && !self.dry_run {
                circuit.reset(
                    &database,
                    &self
                        .reason
                        .as_ref()
                        .map_or(why.clone(), |reason| format!("{reason} ({why})")),
                )?;
            }
            text += &format!(
                "{}: {would}{}: {why}\n",
                plain(&circuit.name),
                if is_reset { "reset" } else { "skipped" }
            );
            lines.push(json!({ "name": circuit.name, "reset": is_reset, "why": why, "dry_run": self.dry_run }));
        }
        if self.cleanup_tasks {
            let probe = self.which.name.as_deref();
            let cutoff = now - time::millis(time::DAY);
            let count = if self.dry_run {
                database.count_failures(probe, cutoff)?
            } else {
                database.cancel_failures(probe, cutoff)?
            };
            text += &format!(
                "{} older than 24 hours {would}marked as cancelled\n",
                human::plural(count, "failed run")
            );
            lines.push(json!({ "cancelled": count, "dry_run": self.dry_run }));
        }
        Ok((
            lines,
            if text.is_empty() {
                "There is no breaker to reset.\n".to_owned()
            } else {
                text
            },
        ))
    }
}
