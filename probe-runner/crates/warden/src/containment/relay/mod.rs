//! A relay passes a job's output on to a caller's pipe, so that no survivor can keep that pipe open.

mod copier;
pub mod discard;
mod relays;
mod shared_checker;

pub use relays::{CallersPipes, Relays};
pub use shared_checker::SharedChecker;
