//! A watch follows one task, from its start to the last look. It makes every decision and no system call: the process
//! table and a [`Host`] stand between it and the kernel, so tests run it on fake processes and a fake clock.
//!
//! `states` holds the state machine, and is the place to start reading.

#[cfg(test)]
mod fake_host;
mod host;
mod knowledge;
mod signalling;
mod sparing;
mod states;
#[cfg(test)]
mod tests;
mod waiting;

pub use host::Host;
pub use knowledge::{StartedTask, Watch};
pub use states::Watched;
