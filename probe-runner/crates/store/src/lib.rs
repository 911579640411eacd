//! This crate keeps the state folder. A run lives in a locked journal until its record is in the
//! database's own file, and any later command imports journals whose lock is free. So a SIGKILL, a
//! locked database and fifty writers are one case. No failure here stops a run: it becomes a
//! [`Warning`].
//!
//! A [`Store`] blocks, and serves commands that have no event loop. A [`Recorder`] serves an event
//! loop, and leaves SQLite to a thread of its own. The crate prints nothing, and knows no
//! configuration and no policy: its callers decide what the stored facts mean.

mod committer;
mod database;
mod error;
mod folder;
mod journal;
mod locks;
mod recorder;
mod requests;
mod shared;
mod store;
#[cfg(test)]
mod tests;
mod wait_budget;
mod warning;

pub use crate::database::{
    ActiveJobs, BreakerEvent, Database, Filter, JobRun, RetentionSource, Scope, StoredLedger,
};
pub use crate::error::Error;
pub use crate::locks::{Claim, LockName};
pub use crate::recorder::{Recorder, SpendingTurn};
pub use crate::store::Store;
pub use crate::warning::{OnWarning, Warning};
