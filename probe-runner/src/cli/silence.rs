//! `silence` holds alerts back.

use std::time::Duration;

use anyhow::Result;
use engine::workflows::silence;
use model::text::escape::plain;
use model::text::human;
use model::time::Time;
use model::values::parse_limit;
use serde_json::json;

use super::invocation::Invocation;
use crate::output::{self, LocalClock};

#[derive(clap::Args)]
#[command(after_help = "Examples:
  probe-runner silence api nightly-sync --for 2h --reason 'moving the database'
  probe-runner silence --end

Runs are still recorded. When a silence ends, what is still wrong is told.")]
pub struct Args {
    /// Probes or jobs [default: everything]
    #[arg(value_name = "NAME")]
    names: Vec<String>,
    /// How long to hold their alerts back
    #[arg(long = "for", value_name = "DURATION", value_parser = parse_limit, required_unless_present = "end")]
    length: Option<Duration>,
    /// Why, for `status` to show
    #[arg(long, value_name = "TEXT")]
    reason: Option<String>,
    /// End the silence now
    #[arg(long, conflicts_with_all = ["length", "reason"])]
    end: bool,
}

impl Args {
    pub fn run(self, invocation: &Invocation) -> Result<u8> {
        let context = &invocation.context;
        let (object, sentence) = if let Some(length) = self.length {
            let silence = silence::begin(context, &self.names, length, self.reason)?;
            let until = Time(silence.until);
            let silenced = if self.names.is_empty() {
                "everything".to_owned()
            } else {
                plain(&self.names.join(", "))
            };
            let sentence = format!(
                "Silenced {silenced} until {}.",
                LocalClock::read().date_and_time(until)
            );
            (
                json!({ "names": self.names, "until": until, "reason": silence.reason }),
                sentence,
            )
        } else {
            let count = silence::end(context, &self.names)?;
            (
                json!({ "ended": count }),
                format!("Ended {}.", human::plural(count, "silence")),
            )
        };
        let line = if invocation.is_json() {
            object.to_string()
        } else {
            sentence
        };
        output::print(line + "\n")?;
        Ok(0)
    }
}
