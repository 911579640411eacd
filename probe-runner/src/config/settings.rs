//! The tables of the configuration, apart from the probes. Doc comments here become the JSON Schema's descriptions.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Result, anyhow};
use probes::expect::Expect;
use probes::llm::Api;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value};
use toml::Spanned;

use super::mistake::{Mistake, did_you_mean};
use super::{BUILT_IN, CommandLine, Count, Id, Limit, Probe, Retention, Span, Variables, check_name};
use crate::clock::{DAY, HOUR};
use crate::policy::{alerts, breaker};

pub const DEFAULT_PROVIDER_COOLDOWN: Duration = Duration::from_secs(120);
pub const DEFAULT_TOKENS_PER_DAY: u64 = 10_000_000;
pub const DEFAULT_ALERT_RULES: alerts::Rules = alerts::Rules { after: 2, remind: HOUR.saturating_mul(6) };

/// The configuration of probe-runner.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct File {
    /// A lookup table for keys and ${VAR}. The environment wins over it, and it is never exported whole.
    pub env_file: Option<PathBuf>,
    /// "env" (the default), "none" or a URL. Loopback is always direct.
    pub proxy: Option<String>,
    /// How long records are kept (default "90d").
    pub retention: Option<Retention>,
    #[schemars(with = "BTreeMap<String, ProviderSettings>")]
    pub providers: BTreeMap<Spanned<String>, ProviderSettings>,
    /// Read apart, by kind. It is here so that a misspelling of it gets a suggestion.
    #[schemars(schema_with = "super::probe::schema")]
    probes: (),
    #[schemars(with = "BTreeMap<String, JobSettings>")]
    pub jobs: BTreeMap<Spanned<String>, JobSettings>,
    #[schemars(with = "Vec<NotifySettings>")]
    pub notify: Vec<Spanned<NotifySettings>>,
}

#[derive(Clone, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct ProviderSettings {
    /// May be left out for a provider that is known by name.
    pub base_url: Option<String>,
    pub model: Option<String>,
    /// The variable that holds the key.
    pub api_key_env: Option<String>,
    /// A file that holds the key.
    pub api_key_file: Option<PathBuf>,
    pub api: Option<Api>,
    /// Other providers, in the order to try them.
    #[schemars(with = "Vec<String>")]
    pub fallback: Vec<Spanned<String>>,
    /// Of this provider's breaker (default "2m").
    pub cooldown: Option<Span>,
    /// The most that probes may spend in 24 hours (default "10M"; none on loopback).
    pub tokens_per_day: Option<Count>,
    pub headers: BTreeMap<String, String>,
    /// Fields added to every request.
    pub extra_body: Map<String, Value>,
    /// PEM certificates to trust instead of the system's.
    pub ca_file: Option<PathBuf>,
    pub proxy: Option<String>,
}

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
    /// After twice this with no run, `status` says overdue.
    pub every: Option<Limit>,
    /// An outside dead-man monitor.
    pub ping_url: Option<String>,
}

#[derive(Clone, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct JobBreaker {
    /// It opens when more than this fraction of runs failed (default 0.3).
    threshold: Option<f64>,
    /// The fewest runs in the window that can open it (default 10).
    min_runs: Option<std::num::NonZeroUsize>,
    /// Default "24h".
    window: Option<Limit>,
    /// Default "30m".
    cooldown: Option<Span>,
    /// It also opens after this many failures in a row.
    consecutive: Option<std::num::NonZeroU32>,
    /// Exit codes that mean a set-up error, and count on neither side.
    pub ignore_exit_codes: Vec<i32>,
}

#[derive(Clone, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct NotifySettings {
    pub webhook: Option<String>,
    /// Gets the alert as JSON on stdin.
    pub command: Option<CommandLine>,
    /// The webhook's payload. By default its address decides.
    pub format: Option<Service>,
    /// For Telegram.
    pub chat_id: Option<Id>,
    pub headers: BTreeMap<String, String>,
    /// Bad runs in a row before an alert (default 2).
    after: Option<std::num::NonZeroU16>,
    /// Between reminders (default "6h"; "0" for none).
    remind: Option<Span>,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Service {
    Json,
    Slack,
    Feishu,
    Wecom,
    Telegram,
    Ntfy,
}

impl JobBreaker {
    pub fn rules(&self, variables: &Variables) -> Result<breaker::Rules> {
        let variable = |name: &str, valid: std::ops::RangeInclusive<f64>, meaning: &str| {
            let text = variables.get(name);
            let number = |text: String| {
                text.trim()
                    .parse()
                    .ok()
                    .filter(|value| valid.contains(value))
                    .ok_or(anyhow!("{name} is {text:?}, but must be {meaning}"))
            };
            text.map(number).transpose()
        };
        let threshold = variable("AGENT_CIRCUIT_BREAKER_THRESHOLD", 0.0..=1.0, "a fraction such as 0.3")?;
        let minutes = variable("AGENT_CIRCUIT_BREAKER_COOLDOWN", 0.0..=1e7, "a number of minutes")?;
        Ok(breaker::Rules {
            rate: Some((self.threshold.or(threshold).unwrap_or(0.3), self.min_runs.map_or(10, Into::into))),
            window: self.window.map_or(DAY, |window| window.0),
            consecutive: self.consecutive.map(Into::into),
            cooldown: self
                .cooldown
                .map_or(Duration::from_secs_f64(minutes.unwrap_or(30.0) * 60.0), |cooldown| cooldown.0),
        })
    }
}

impl NotifySettings {
    pub fn rules(&self) -> alerts::Rules {
        alerts::Rules {
            after: self.after.map_or(DEFAULT_ALERT_RULES.after, |after| after.get().into()),
            remind: self.remind.map_or(DEFAULT_ALERT_RULES.remind, |remind| remind.0),
        }
    }
}

impl File {
    /// The rules that span several keys or tables.
    pub(super) fn validate(&self, probes: &[Probe]) -> Result<(), Mistake> {
        let require = |holds: bool, place, message: &str| if holds { Ok(()) } else { Err(Mistake::at(place, message)) };
        for name in self.providers.keys().chain(self.jobs.keys()) {
            check_name(name.get_ref()).map_err(|message| Mistake::at(name.span(), message))?;
        }
        for (name, provider) in &self.providers {
            require(
                provider.api_key_env.is_none() || provider.api_key_file.is_none(),
                name.span(),
                "set api_key_env or api_key_file, not both",
            )?;
            for next in &provider.fallback {
                let Some(settings) = self.providers.get(next) else {
                    let hint = did_you_mean(next.get_ref(), self.providers.keys().map(|name| name.get_ref().as_str()));
                    return Err(Mistake::at(
                        next.span(),
                        format!("the fallback `{next}` needs a [providers.{next}] table with a model{hint}"),
                    ));
                };
                require(settings.model.is_some(), next.span(), &format!("the fallback `{next}` has no model"))?;
                require(next != name, next.span(), "a provider cannot be its own fallback")?;
            }
        }
        let names = || probes.iter().map(|probe| probe.name.as_str()).chain(BUILT_IN.map(|(name, _)| name));
        let known: std::collections::HashSet<_> =
            if self.jobs.is_empty() { Default::default() } else { names().collect() };
        for (name, job) in &self.jobs {
            require(
                !known.contains(name.get_ref().as_str()),
                name.span(),
                "a probe has this name; probes and jobs share one set of names",
            )?;
            require(job.expect.status.0.is_empty(), name.span(), "expect.status is only for http probes")?;
            let threshold = job.breaker.as_ref().and_then(|breaker| breaker.threshold);
            require(
                threshold.is_none_or(|share| (0.0..=1.0).contains(&share)),
                name.span(),
                "the breaker's threshold is a fraction, such as 0.3",
            )?;
            if let Some(missing) = job.needs.iter().find(|need| !known.contains(need.get_ref().as_str())) {
                return Err(Mistake::at(
                    missing.span(),
                    format!("no probe is named `{missing}`{}", did_you_mean(missing.get_ref(), names())),
                ));
            }
        }
        self.notify.iter().try_for_each(|notify| {
            require(
                notify.get_ref().webhook.is_some() != notify.get_ref().command.is_some(),
                notify.span(),
                "[[notify]] needs a webhook or a command, and not both",
            )
        })
    }
}
