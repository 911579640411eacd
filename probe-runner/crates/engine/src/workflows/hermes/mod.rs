//! These workflows diagnose and repair the cron jobs of Hermes Agent. The `hermes` crate reads and edits its home,
//! and they add what that crate may not know: our configuration, and probes of the providers.

pub mod check;
mod consent;
mod error;
pub mod guard;
pub mod heal;
mod home_reader;
pub mod migrate;
mod probing;
pub mod rerun;
mod triage;

pub use self::consent::Consent;
pub use self::error::Error;
pub use self::triage::triage;
