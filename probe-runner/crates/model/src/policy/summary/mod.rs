//! A summary is what many results say together.

mod guard_use;
mod job_use;
mod percentiles;
mod tally;
#[cfg(test)]
mod tests;

pub use self::guard_use::{GuardBrief, GuardUse};
pub use self::job_use::{JobTokens, JobUse};
pub use self::percentiles::{Percentiles, nearest_rank, percentiles};
pub use self::tally::{Brief, Cause, ProbeSummary, Summary, Tally};
