//! This is the one mapping from a provider's error to a reason, for live replies and for error texts found in logs.
//!
//! Providers report an empty account as 400, 401, 402, 403, 429 and 500, so the status is the weakest evidence. In
//! order, what counts is the provider's own code, a wait that it states, its words, and then the status.

mod complaint;
mod diagnosis;
mod rule;
mod rules;
mod wait;
mod wording;

pub use self::complaint::Complaint;
pub use self::diagnosis::{Diagnosis, classify};
pub use self::wait::{LONGEST_STATED_WAIT, until};

#[cfg(test)]
mod tests;
