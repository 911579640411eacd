//! These keys are outside every table. Doc comments on the settings become the JSON Schema's descriptions.

use std::collections::BTreeMap;
use std::path::PathBuf;

use model::provider::ProviderSettings;
use model::values::Retention;
use schemars::JsonSchema;
use serde::Deserialize;

use super::channel::NotifySettings;
use super::guard::GuardSettings;
use super::job::JobSettings;

/// The configuration of probe-runner.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(rename = "File")]
pub struct TopLevel {
    /// A lookup table for keys and ${VAR}. The environment wins over it, and it is never exported whole.
    pub(super) env_file: Option<PathBuf>,
    /// "env" (the default), "none" or a URL. Loopback is always direct.
    pub(super) proxy: Option<String>,
    /// How long records are kept (default "90d").
    pub(super) retention: Option<Retention>,
    #[schemars(with = "BTreeMap<String, ProviderSettings>")]
    providers: SectionPlaceholder,
    #[schemars(schema_with = "super::probe::schema")]
    probes: SectionPlaceholder,
    #[schemars(with = "BTreeMap<String, JobSettings>")]
    jobs: SectionPlaceholder,
    #[schemars(with = "Vec<NotifySettings>")]
    notify: SectionPlaceholder,
    #[schemars(with = "GuardSettings")]
    guard: SectionPlaceholder,
}

/// The sections are read table by table. They are in the top level for the schema, and for suggestions.
#[derive(Default, Deserialize)]
#[serde(expecting = "tables")]
struct SectionPlaceholder {}
