//! These modules own the SQLite file. `connection` defines the [`Database`], and each of the others
//! adds the methods for one subject, using only those before it in this order: `connection`,
//! `state`, `records`, `watches`, `breakers`, `ledgers`, `healing`, `pruning`, `token_counter`, `adding`,
//! `migrations`, `opening`.

mod adding;
mod breakers;
mod connection;
mod fallback_use;
mod healing;
mod ledgers;
mod log_damage;
mod migrations;
mod opening;
mod pruning;
mod records;
mod state;
mod token_counter;
mod watches;

pub use self::breakers::{BreakerEvent, JobRun};
pub use self::connection::Database;
pub use self::healing::ActiveJobs;
pub use self::ledgers::StoredLedger;
pub use self::pruning::RetentionSource;
pub use self::records::Filter;
pub use self::token_counter::TokenCounter;
pub use self::watches::Scope;
