//! This crate reads and edits the home of a Hermes Agent, and returns data. It knows nothing of our
//! configuration, the store, the supervisor, probes or the terminal.
//!
//! It has three layers, and each uses only those before it.
//!
//! 1. `profile`, `providers`, `cron` and `agent_log` parse the files of one folder. They take
//!    fields by name, so later versions of Hermes may add their own.
//! 2. [`Home`] chooses that folder. A [`Snapshot`] joins its [`Settings`], [`jobs`] and `ledger`,
//!    and `assessment` says what each run in it really came to.
//! 3. [`triage`], [`check`], [`hints`] and [`liveness()`] report. [`guard`], [`heal`], [`rerun`], [`migrate`] and
//!    [`skill`] alone write.

mod agent_log;
mod assessment;
mod attribution;
mod cause;
pub mod check;
mod cron;
mod error;
#[cfg(test)]
mod fixture;
mod gateway;
pub mod guard;
pub mod heal;
pub mod hints;
mod home;
pub mod jobs;
mod ledger;
mod liveness;
mod loose_json;
pub mod migrate;
mod outputs;
mod process;
mod profile;
mod providers;
mod request_dumps;
pub mod rerun;
mod route;
mod rules;
mod settings;
pub mod skill;
mod snapshot;
pub mod triage;
mod version;

pub use crate::cron::ticker::TickerHealth;
pub use crate::error::{Error, LedgerError, ReadError};
pub use crate::home::Home;
pub use crate::liveness::{JobLiveness, RunOwner, liveness};
pub use crate::outputs::listing_command;
pub use crate::route::ProviderRoute;
pub use crate::rules::{JobRules, RerunRule};
pub use crate::settings::Settings;
pub use crate::snapshot::Snapshot;
pub use crate::version::{Generation, Version};
