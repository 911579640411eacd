//! `breaker` looks at circuit breakers, or resets them.

mod choice;
mod looking;
mod reset;

pub use self::choice::{Choice, Error};
pub use self::looking::{log, states};
pub use self::reset::{Decision, ResetOutcome, ResetRequest, Resets, reset};
