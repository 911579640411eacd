//! The caller says this about a job, beyond what Hermes knows.

use model::expect::Expect;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct JobRules {
    pub expect: Expect,
    pub superseded_by: Option<String>,
    pub is_disabled: bool,
    pub rerun: RerunRule,
    /// If there is a mistake, the rest is not known.
    pub mistake: Option<String>,
}

/// Which failed runs `hermes heal` repeats.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum RerunRule {
    /// Only one in which no tool or script can have run.
    #[default]
    Safe,
    Always,
    Never,
}
