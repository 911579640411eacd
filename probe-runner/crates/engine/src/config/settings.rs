//! The tables of the configuration, apart from the probes. Doc comments here become the JSON Schema's descriptions.

use std::collections::{BTreeMap, HashSet};
use std::ops::Range;
use std::path::PathBuf;
use std::time::Duration;

use model::expect::Expect;
use model::policy::{alerts, breaker};
use model::provider::ProviderSettings;
use model::text::suggest::did_you_mean;
use model::time::{DAY, HOUR};
use model::values::{CommandLine, Id, Limit, Retention, Span};
use model::variables::Variables;
use schemars::JsonSchema;
use serde::Deserialize;
use toml::Spanned;

use super::mistake::Mistake;

pub const DEFAULT_ALERT_RULES: alerts::Rules = alerts::Rules {
    after: 2,
    remind: HOUR.saturating_mul(6),
};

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
    // The sections are read table by table. They are here for the schema, and for suggestions.
    #[schemars(with = "BTreeMap<String, ProviderSettings>")]
    providers: ReadApart,
    #[schemars(schema_with = "super::probe::schema")]
    probes: ReadApart,
    #[schemars(with = "BTreeMap<String, JobSettings>")]
    jobs: ReadApart,
    #[schemars(with = "Vec<NotifySettings>")]
    notify: ReadApart,
}

#[derive(Default, Deserialize)]
#[serde(expecting = "tables")]
struct ReadApart {}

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
    /// What disables this table.
    #[serde(skip)]
    pub mistake: Option<String>,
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
    pub(super) after: Option<std::num::NonZeroU16>,
    /// Between reminders (default "6h"; "0" for none).
    pub(super) remind: Option<Span>,
    /// What disables this table.
    #[serde(skip)]
    pub mistake: Option<String>,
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
    pub fn rules(&self, variables: &Variables) -> Result<breaker::Rules, BadVariable> {
        let variable =
            |name: &'static str, valid: std::ops::RangeInclusive<f64>, meaning: &'static str| {
                let text = variables.get(name);
                let number = |text: String| {
                    text.trim()
                        .parse()
                        .ok()
                        .filter(|value| valid.contains(value))
                        .ok_or(BadVariable {
                            name,
                            text,
                            meaning,
                        })
                };
                text.map(number).transpose()
            };
        let threshold = variable(
            "AGENT_CIRCUIT_BREAKER_THRESHOLD",
            0.0..=1.0,
            "a fraction such as 0.3",
        )?;
        let minutes = variable(
            "AGENT_CIRCUIT_BREAKER_COOLDOWN",
            0.0..=1e7,
            "a number of minutes",
        )?;
        Ok(breaker::Rules {
            rate: Some((
                self.threshold.or(threshold).unwrap_or(0.3),
                self.min_runs.map_or(10, Into::into),
            )),
            window: self.window.map_or(DAY, |window| window.0),
            consecutive: self.consecutive.map(Into::into),
            cooldown: self.cooldown.map_or(
                Duration::from_secs_f64(minutes.unwrap_or(30.0) * 60.0),
                |cooldown| cooldown.0,
            ),
        })
    }
}

impl NotifySettings {
    pub fn rules(&self) -> alerts::Rules {
        alerts::Rules {
            after: self
                .after
                .map_or(DEFAULT_ALERT_RULES.after, |after| after.get().into()),
            remind: self
                .remind
                .map_or(DEFAULT_ALERT_RULES.remind, |remind| remind.0),
        }
    }

    pub(super) fn contradiction(&self, place: Range<usize>) -> Option<Mistake> {
        let has_one_route = self.webhook.is_some() != self.command.is_some();
        (!has_one_route).then(|| {
            Mistake::at(
                place,
                "[[notify]] needs a webhook or a command, and not both",
            )
        })
    }
}

impl JobSettings {
    pub(super) fn contradiction(
        &self,
        name: &str,
        place: Range<usize>,
        probes: &HashSet<&str>,
    ) -> Option<Mistake> {
        let threshold = self.breaker.as_ref().and_then(|breaker| breaker.threshold);
        if probes.contains(name) {
            return Some(Mistake::at(
                place,
                "a probe has this name; probes and jobs share one set of names",
            ));
        }
        if !self.expect.status.0.is_empty() {
            return Some(Mistake::at(place, "expect.status is only for http probes"));
        }
        if threshold.is_some_and(|share| !(0.0..=1.0).contains(&share)) {
            return Some(Mistake::at(
                place,
                "the breaker's threshold is a fraction, such as 0.3",
            ));
        }
        let missing = self
            .needs
            .iter()
            .find(|need| !probes.contains(need.get_ref().as_str()))?;
        let hint = did_you_mean(missing.get_ref(), probes.iter().copied());
        Some(Mistake::at(
            missing.span(),
            format!("no probe is named `{missing}`{hint}"),
        ))
    }
}

pub(super) fn provider_contradiction(
    settings: &ProviderSettings,
    name: &str,
    place: Range<usize>,
    all: &BTreeMap<String, ProviderSettings>,
) -> Option<Mistake> {
    if settings.api_key_env.is_some() && settings.api_key_file.is_some() {
        return Some(Mistake::at(
            place,
            "set api_key_env or api_key_file, not both",
        ));
    }
    settings.fallback.iter().find_map(|next| {
        let message = match all.get(next.get_ref()) {
            None => {
                let hint = did_you_mean(next.get_ref(), all.keys().map(String::as_str));
                format!("the fallback `{next}` needs a [providers.{next}] table with a model{hint}")
            }
            Some(_) if next.get_ref() == name => "a provider cannot be its own fallback".to_owned(),
            Some(ProviderSettings {
                model: None,
                mistake: None,
                ..
            }) => format!("the fallback `{next}` has no model"),
            Some(_) => return None,
        };
        Some(Mistake::at(next.span(), message))
    })
}

#[derive(Debug, thiserror::Error)]
#[error("{name} is {text:?}, but must be {meaning}")]
pub struct BadVariable {
    name: &'static str,
    text: String,
    meaning: &'static str,
}
