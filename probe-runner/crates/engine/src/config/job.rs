//! This is a `[jobs.NAME]` table. Doc comments on the settings become the JSON Schema's descriptions.

use std::collections::HashSet;
use std::num::{NonZeroU16, NonZeroU32, NonZeroUsize};
use std::ops::RangeInclusive;
use std::time::Duration;

use hermes::RerunRule;
use model::expect::Expect;
use model::policy::breaker;
use model::text::suggest::did_you_mean;
use model::time::DAY;
use model::values::{Limit, Span};
use model::variables::Variables;
use schemars::JsonSchema;
use serde::Deserialize;
use toml::Spanned;

use super::mistake::Mistake;
use super::table::Table;

const DEFAULT_THRESHOLD: f64 = 0.3;
const DEFAULT_MIN_RUNS: usize = 10;
const DEFAULT_WINDOW: Duration = DAY;
const DEFAULT_COOLDOWN_MINUTES: f64 = 30.0;
const FRACTIONS: RangeInclusive<f64> = 0.0..=1.0;

const THRESHOLD_VARIABLE: NumericVariable = NumericVariable {
    name: "AGENT_CIRCUIT_BREAKER_THRESHOLD",
    valid: FRACTIONS,
    meaning: "a fraction such as 0.3",
};
const COOLDOWN_VARIABLE: NumericVariable = NumericVariable {
    name: "AGENT_CIRCUIT_BREAKER_COOLDOWN",
    valid: 0.0..=1e7,
    meaning: "a number of minutes",
};

#[derive(Clone, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct JobSettings {
    /// Probes that must pass before the job runs.
    #[schemars(with = "Vec<String>")]
    pub needs: Vec<Spanned<String>>,
    /// The job that replaced this one, which must therefore not run.
    pub superseded_by: Option<String>,
    pub expect: Expect,
    pub breaker: Option<JobBreaker>,
    /// After twice this with no run, it is overdue.
    pub every: Option<Limit>,
    /// An outside dead-man monitor.
    pub ping_url: Option<String>,
    /// For routing its alerts.
    pub tags: Vec<String>,
    /// With false it does not start, alerts nobody, and does not count in `status` (default true).
    pub enabled: Option<bool>,
    /// Failures in a row before an alert. It replaces the channel's.
    pub after: Option<NonZeroU16>,
    /// Keep the redacted end of the output of a run that fails (default true).
    keep_output: Option<bool>,
    /// Which failed runs of a Hermes job `hermes heal` repeats (default "safe").
    pub rerun: RerunRule,
    /// This disables the table.
    #[serde(skip)]
    pub mistake: Option<String>,
}

#[derive(Clone, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct JobBreaker {
    /// It opens when more than this fraction of runs failed (default 0.3).
    threshold: Option<f64>,
    /// The fewest runs in the window that can open it (default 10).
    min_runs: Option<NonZeroUsize>,
    /// Default "24h".
    window: Option<Limit>,
    /// Default "30m".
    cooldown: Option<Span>,
    /// It also opens after this many failures in a row.
    consecutive: Option<NonZeroU32>,
    /// Exit codes that mean a set-up error, and count on neither side.
    pub ignore_exit_codes: Vec<i32>,
}

impl JobSettings {
    /// A mistake in the table may be in this very key.
    pub fn keeps_output(&self) -> bool {
        self.keep_output != Some(false) && self.mistake.is_none()
    }

    pub(super) fn contradiction(&self, table: &Table, probes: &HashSet<&str>) -> Option<Mistake> {
        if probes.contains(table.name.as_str()) {
            let message = "a probe has this name; probes and jobs share one set of names";
            return Some(Mistake::at(&table.place, message));
        }
        if !self.expect.status.0.is_empty() {
            let message = "expect.status is only for http probes";
            return Some(Mistake::at(&table.place, message));
        }
        let threshold = self.breaker.as_ref().and_then(|breaker| breaker.threshold);
        if threshold.is_some_and(|threshold| !FRACTIONS.contains(&threshold)) {
            let message = "the breaker's threshold is a fraction, such as 0.3";
            return Some(Mistake::at(&table.place, message));
        }
        self.unknown_need(probes)
    }

    fn unknown_need(&self, probes: &HashSet<&str>) -> Option<Mistake> {
        let unknown = self
            .needs
            .iter()
            .find(|need| !probes.contains(need.get_ref().as_str()))?;
        let hint = did_you_mean(unknown.get_ref(), probes.iter().copied());
        let message = format!("no probe is named `{unknown}`{hint}");
        Some(Mistake::at(&unknown.span(), message))
    }
}

impl JobBreaker {
    /// A key in the table wins over a variable, which wins over the default.
    pub fn rules(&self, variables: &Variables) -> Result<breaker::Rules, BadVariable> {
        let usual_threshold = THRESHOLD_VARIABLE.read_or(DEFAULT_THRESHOLD, variables)?;
        let usual_minutes = COOLDOWN_VARIABLE.read_or(DEFAULT_COOLDOWN_MINUTES, variables)?;
        let usual_cooldown = Duration::from_secs_f64(usual_minutes * 60.0);

        let threshold = self.threshold.unwrap_or(usual_threshold);
        let min_runs = self.min_runs.map_or(DEFAULT_MIN_RUNS, NonZeroUsize::get);
        Ok(breaker::Rules {
            rate: Some(breaker::RateRule {
                highest_share: threshold,
                fewest_runs: min_runs,
            }),
            window: self.window.map_or(DEFAULT_WINDOW, |window| window.0),
            consecutive: self.consecutive.map(NonZeroU32::get),
            cooldown: self.cooldown.map_or(usual_cooldown, |cooldown| cooldown.0),
        })
    }
}

#[derive(Debug, thiserror::Error)]
#[error("{name} is {text:?}, but must be {meaning}")]
pub struct BadVariable {
    name: &'static str,
    text: String,
    meaning: &'static str,
}

struct NumericVariable {
    name: &'static str,
    valid: RangeInclusive<f64>,
    meaning: &'static str,
}

impl NumericVariable {
    fn read_or(&self, default: f64, variables: &Variables) -> Result<f64, BadVariable> {
        let Some(text) = variables.get(self.name) else {
            return Ok(default);
        };
        match text.trim().parse() {
            Ok(number) if self.valid.contains(&number) => Ok(number),
            _ => Err(BadVariable {
                name: self.name,
                text,
                meaning: self.meaning,
            }),
        }
    }
}
