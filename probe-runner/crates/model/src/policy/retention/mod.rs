//! No one process decides what may be deleted, since its configuration or its clock may be wrong.
//!
//! - Each configuration claims a retention, and the longest claim holds.
//! - The store keeps its own age, to which one jump of the clock adds a day at most.
//! - A row goes only once it has been *stored* for the retention, by that age, so a restored backup stays.

mod ageing;
mod claims;

pub use self::ageing::{Ageing, Expired, Positions};
pub use self::claims::{DEFAULT_RETENTION, RetentionRequest};

#[cfg(test)]
mod tests;
