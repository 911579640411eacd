//! Each `hermes` command has its renderer here.

pub mod check;
mod difference;
pub mod guard;
pub mod heal;
pub mod migrate;
pub mod rerun;
mod triage;

pub use self::triage::triage;
