//! A relay passes a job's output on to the caller, so that no survivor can keep a pipe open, and so that we see it.

mod copier;
pub mod drain;
mod log_file;
mod relays;
mod tap;

pub use relays::{CallersPipes, Relays};
pub use tap::{Tap, Tapped};
