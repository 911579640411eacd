//! `wait` runs probes until they pass, for a bounded time.

use std::time::Duration;

use anyhow::Result;
use engine::gates::{Look, WaitLimits, Waited};
use engine::workflows::wait;
use model::reason::Status;
use model::text::human;
use model::values::parse_limit;
use warden::clock;

use super::flags::OverrideFlags;
use super::invocation::Invocation;
use crate::output::{self, Palette, say};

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
    overrides: OverrideFlags,
}

impl Args {
    pub fn run(self, invocation: &Invocation) -> Result<u8> {
        let limits = WaitLimits {
            passes: self.passes,
            ..WaitLimits::new(self.limit, self.every)
        };
        let show = |look: &Look| {
            show_look(look);
            if invocation.is_json() && !look.checked.is_reused {
                output::print_or_warn(look.checked.record.to_json() + "\n");
            }
        };
        let ended = wait::wait(
            &invocation.with_progress(),
            &self.names,
            self.overrides.overrides(),
            &limits,
            show,
        )?;
        if !invocation.is_json() {
            output::print_or_warn(
                invocation
                    .format
                    .render(&ended.results, Palette::for_stdout()),
            );
        }
        let (status, note) = match ended.waited {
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

pub fn show_look(look: &Look) {
    let Look {
        checked,
        passes,
        passes_needed,
    } = look;
    let time = clock::local(clock::now()).strftime("%H:%M:%S");
    say(format_args!(
        "{time} {} [{passes} of {passes_needed} passes] {}",
        checked.record.probe,
        checked.describe()
    ));
}
