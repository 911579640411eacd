//! Every kind of probe takes these keys. Their doc comments become the JSON Schema's descriptions.

use std::num::NonZeroU16;

use model::values::{Limit, Span};
use schemars::JsonSchema;
use serde::Deserialize;

pub const MOST_RETRIES: u32 = 10;

#[derive(Clone, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct SharedSettings {
    /// The whole run, retries and waits included (default "5m" for llm, "10s" for http and heartbeat, else "60s").
    pub timeout: Option<Limit>,
    /// The total time for one attempt (default "90s" for llm, else the whole run).
    pub attempt_timeout: Option<Limit>,
    /// From TERM to KILL (default "1s").
    pub kill_after: Option<Span>,
    /// A pass that takes longer is `slow`. For llm it is the time to the first token (default "30s").
    pub slow_after: Option<Limit>,
    /// Default 2 for llm, else 0.
    pub retries: Option<u32>,
    /// The waits before retries (default ["3s", "15s"]). The last one repeats.
    pub backoff: Option<Vec<Span>>,
    pub tags: Vec<String>,
    /// With false it runs only when it is named, alerts nobody, and does not count in `status` (default true).
    pub enabled: Option<bool>,
    /// Failures in a row before an alert. It replaces the channel's.
    pub after: Option<NonZeroU16>,
    /// For `schedule`. After twice this with no run, it is overdue.
    pub every: Option<Limit>,
    /// An outside dead-man monitor.
    pub ping_url: Option<String>,
    /// "env", "none" or a URL.
    pub proxy: Option<String>,
}

impl SharedSettings {
    pub const KEYS: [&str; 12] = [
        "timeout",
        "attempt_timeout",
        "kill_after",
        "slow_after",
        "retries",
        "backoff",
        "tags",
        "enabled",
        "after",
        "every",
        "ping_url",
        "proxy",
    ];
}
