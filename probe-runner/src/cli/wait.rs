//! `wait`.

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::Result;
use model::reason::{Reason, Status};
use model::text::human;
use model::values::parse_limit;

use super::Shared;
use crate::gates::{self, Checked, Patience, Waited};
use crate::output::{self, Palette, say};
use crate::supervisor;

#[derive(clap::Args)]
#[command(after_help = "Example:
  probe-runner wait large-context --for 2h --every 5m && ./resume-jobs.sh

Exits 0 on passing and 2 when time is up. It stops at once on auth (2), config or session-expired (3).")]
pub struct Args {
    /// Probes that must all pass
    #[arg(required = true, value_name = "NAME")]
    names: Vec<String>,
    /// Give up after this long
    #[arg(long = "for", value_name = "DURATION", default_value = "2h", value_parser = parse_limit)]
    limit: Duration,
    /// The pause between runs [default: a tenth of --for, and 5m at most]
    #[arg(long, value_name = "DURATION", value_parser = parse_limit)]
    every: Option<Duration>,
    /// Passes needed in a row [default: 2 for LLM probes, else 1]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    passes: Option<u32>,
    #[command(flatten)]
    overrides: super::flags::OverrideFlags,
}

impl Args {
    pub fn run(self, shared: &Shared) -> Result<u8> {
        let config = shared.load_config()?;
        let mut planner = shared.planner(&config, self.overrides.overrides())?;
        let plans = planner.plan_gates(&self.names)?;
        let every = self.every.unwrap_or(Patience::usual_pause(self.limit));
        let patience = Patience {
            limit: self.limit,
            every,
            passes: self.passes,
        };
        let mut last = BTreeMap::new();
        let seen = |checked: &Checked, passes, needed| {
            show_progress(checked, passes, needed);
            if shared.is_json() && !checked.reused {
                output::print_or_warn(checked.record.to_json() + "\n");
            }
            // A run that the end of the wait cut short says less than the one before it.
            if checked.record.reason != Reason::Interrupted
                || !last.contains_key(&checked.record.probe)
            {
                last.insert(checked.record.probe.clone(), checked.record.clone());
            }
        };
        let waited =
            supervisor::supervise(shared.setup(&planner, plans.len()), async |supervisor| {
                gates::wait(supervisor, &plans, &patience, seen).await
            })?;
        if !shared.is_json() {
            output::print_or_warn(shared.format.render(
                &last.into_values().collect::<Vec<_>>(),
                Palette::for_stdout(),
            ));
        }
        let (status, note) = match waited {
            Waited::Passed => (Status::Ok, "passed".to_owned()),
            Waited::Expired => (
                Status::Failing,
                format!("not passing after {}", human::duration(self.limit)),
            ),
            Waited::Interrupted => (Status::Unknown, "interrupted".to_owned()),
            Waited::Hopeless(reason) => (
                reason.status(),
                format!("stopped, because waiting cannot fix `{reason}`"),
            ),
        };
        say(note);
        Ok(status.exit_code())
    }
}

pub fn show_progress(checked: &Checked, passes: u32, needed: u32) {
    let time = warden::clock::local(warden::clock::now());
    say(format_args!(
        "{} {} [{passes} of {needed} passes] {}",
        time.strftime("%H:%M:%S"),
        checked.record.probe,
        checked.describe()
    ));
}
