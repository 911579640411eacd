//! A summary is what many results say together.

mod guard_use;
mod percentiles;
mod tally;

pub use self::percentiles::{Percentiles, nearest_rank, percentiles};
pub use self::tally::{Brief, Cause, ProbeSummary, Summary, Tally};

#[cfg(test)]
mod tests;
pub use self::guard_use::{GuardBrief, GuardUse};
