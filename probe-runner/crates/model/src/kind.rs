//! Each record names the kind of thing that ran.

use std::borrow::Cow;
use std::fmt;

use serde::{Deserialize, Serialize};

/// The set is open: each kind of probe names itself, and a later version may have stored a kind that we do not know.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Kind(Cow<'static, str>);

impl Kind {
    pub const JOB: Self = Self::named("job");
    pub const GUARD: Self = Self::named("guard");
    pub const CALL: Self = Self::named("call");
    pub const HERMES_JOB: Self = Self::named("hermes-job");
    pub const HERMES_HEAL: Self = Self::named("hermes-heal");
    pub const HERMES_CRON: Self = Self::named("hermes-cron");
    /// Only this kind's tokens count towards a provider's spending ceiling.
    pub const LLM: Self = Self::named("llm");
    /// A probe has this kind when its table does not say which it is.
    pub const UNKNOWN: Self = Self::named("unknown");

    pub const fn named(name: &'static str) -> Self {
        Self(Cow::Borrowed(name))
    }

    pub fn name(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.pad(self.name())
    }
}
