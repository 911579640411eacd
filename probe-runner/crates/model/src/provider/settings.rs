//! A provider is described by the same settings, whether our configuration or Hermes holds them.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value};
use toml::Spanned;

use super::api::Api;
use crate::values::{Count, Limit, Span};

pub const DEFAULT_PROVIDER_COOLDOWN: Duration = Duration::from_mins(2);
pub const DEFAULT_TOKENS_PER_DAY: u64 = 10_000_000;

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
    pub guard: ProviderGuard,
    /// This mistake disables the table.
    #[serde(skip)]
    pub mistake: Option<String>,
}

/// How the guard treats this provider. Each limit replaces the one in [guard].
#[derive(Clone, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct ProviderGuard {
    pub first_output: Option<Limit>,
    pub next_output: Option<Limit>,
    pub timeout: Option<Limit>,
    /// The most that the guard may spend on it as a fallback in 24 hours (default none).
    pub tokens_per_day: Option<Count>,
}
