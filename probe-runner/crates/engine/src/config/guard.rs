//! The `[guard]` table holds what is the same for every provider behind the guard.

use model::values::{Limit, ListenAddress, Span};
use schemars::JsonSchema;
use serde::Deserialize;

/// The server that `probe-runner guard` puts in front of providers.
#[derive(Clone, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct GuardSettings {
    /// Where it listens (default "127.0.0.1:7762").
    pub listen: Option<ListenAddress>,
    /// The longest wait for the first text, reasoning or tool arguments (default "120s").
    pub first_output: Option<Limit>,
    /// The longest silence after that (default "120s").
    pub next_output: Option<Limit>,
    /// The limit for a whole call, with its retries and fallbacks (default "540s").
    pub timeout: Option<Limit>,
    /// The wait before a busy provider is asked once more (default ["3s"]).
    pub backoff: Option<Vec<Span>>,
    /// This mistake disables the guard.
    #[serde(skip)]
    pub mistake: Option<String>,
}

impl GuardSettings {
    /// Gives where a resident guard listens, unless a flag says otherwise.
    pub fn address(&self) -> ListenAddress {
        self.listen.unwrap_or(ListenAddress::USUAL)
    }
}
