//! This is the one attempt loop. Probes, jobs and calls all run through it, each over its own [`Executor`].
//!
//! A [`Runner`] takes a plan to its one record. The plan's method chooses the attempts: `call_policy` retries and falls
//! back, with the small request of `control` beside it, and `size_search` steps the size down. Each attempt is made by
//! `attempter`, which has the `permit` of the provider's breaker and ceiling first, and keeps the `run`'s record.

mod attempter;
mod call_policy;
mod control;
mod executor;
mod permit;
mod run;
mod runner;
mod size_search;
#[cfg(test)]
mod tests;
mod updates;

pub use self::executor::{Executor, Order, Progress};
pub use self::permit::over_ceiling;
pub use self::run::{Surroundings, redacted};
pub use self::runner::Runner;
pub use self::size_search::{Deadline, allow_for_search};
pub use self::updates::Gathered;
