//! This is what every scheduler is told of an entry, whatever its syntax.

use std::time::Duration;

use anyhow::{Result, bail};
use engine::workflows::schedule::{Entry, EntryProbes};
use model::policy::calendar::Calendar;
use model::text::human;
use model::time::HOUR;

pub const HEAL_LABEL: &str = "probe-runner-heal";

pub struct ScheduledCommand<'a> {
    pub entry: &'a Entry,
    pub program_and_options: Vec<String>,
    /// These follow the options, if the probes are chosen by name.
    pub names: &'a [String],
}

impl ScheduledCommand<'_> {
    /// Its files and its launchd job have this name.
    pub fn label(&self) -> String {
        match self.entry.probes {
            EntryProbes::OfHeal => HEAL_LABEL.to_owned(),
            _ => format!("probe-runner-{}", one_word(self.entry.every)),
        }
    }

    pub(super) fn words(&self) -> impl Iterator<Item = &String> {
        self.program_and_options.iter().chain(self.names)
    }

    pub(super) fn cost(&self) -> String {
        let every = human::duration(self.entry.every);
        if self.entry.probes == EntryProbes::OfHeal {
            return format!(
                "Every {every}: heals Hermes's jobs, and sends no token while all is well"
            );
        }
        let runs = self.entry.monthly_runs();
        let tokens = match self.entry.monthly_tokens {
            0 => "no tokens".to_owned(),
            tokens => format!("about {} tokens", human::count(tokens)),
        };
        format!("Every {every}: {runs} runs and {tokens} a month")
    }

    pub(super) fn calendar(&self) -> Option<Calendar> {
        Calendar::of(self.entry.every, self.entry.minute)
    }

    /// A timer that counts from the last run stands still while the machine sleeps. That costs little only if the
    /// interval is short.
    pub(super) fn may_use_plain_timer(&self) -> bool {
        self.entry.every <= HOUR
    }

    /// Gives `None` if there is no calendar, and a plain timer will do.
    pub(super) fn calendar_or_plain_timer(&self) -> Result<Option<Calendar>> {
        let calendar = self.calendar();
        if calendar.is_none() && !self.may_use_plain_timer() {
            bail!(
                "no calendar repeats every {}, and a plain timer would skip runs while the machine sleeps: write that \
                 as the probes' `every` in whole minutes, or choose a divisor of a day",
                human::duration(self.entry.every)
            );
        }
        Ok(calendar)
    }
}

pub fn one_word(interval: Duration) -> String {
    let words = humantime::format_duration(interval).to_string();
    words.replace(' ', "")
}
