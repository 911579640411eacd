//! `call` applies the call policy to real work. Each input file is one unit, whose request is checkpointed before it
//! is sent, so that running the same command again sends only what is left.

mod account;
mod error;
mod input;
mod listing;
mod preparation;
mod providers;
mod unit;
mod unit_files;
mod workflow;

pub use self::account::{Account, Fate, UnitAccount};
pub use self::error::Error;
pub use self::workflow::{Request, call};
