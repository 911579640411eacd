//! Failed jobs are run again. We only mark a job as due and Hermes's scheduler runs it, so killing
//! us leaves no zombie, and the scheduler's own guard keeps it from running twice.

mod queueing;
mod selection;
#[cfg(test)]
mod tests;

pub use self::queueing::{Queued, QueuedBatch, RerunProgress, SkippedJob, queue};
pub use self::selection::{FailureScope, WhySkipped, eligibility, has_had_trouble};
