//! Hermes Agent: reading its home, and the few careful writes of `rerun` and `migrate`.
//! Fields and columns are taken by name, so later versions may add their own.

pub mod check;
mod errors;
mod home;
pub mod jobs;
pub mod ledger;
mod log;
pub mod migrate;
mod outputs;
mod providers;
pub mod rerun;
mod settings;
mod snapshot;
pub mod triage;

use model::expect::Expect;
use model::finding::Failure;
use serde::{Deserialize, Serialize};

pub use crate::home::Home;
pub use crate::providers::Route;
pub use crate::settings::Settings;
pub use crate::snapshot::{Snapshot, State, TICKER_STALE};

/// What our own configuration says about a Hermes job.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct JobRules {
    pub expect: Expect,
    pub superseded_by: Option<String>,
    /// With one, the other two are not known.
    pub mistake: Option<String>,
}

fn unreadable(error: anyhow::Error) -> Failure {
    Failure::config(format!("{error:#}"))
}
