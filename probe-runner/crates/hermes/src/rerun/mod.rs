//! Failed jobs are run again. We only mark a job as due and Hermes's scheduler runs it, so killing
//! us leaves no zombie, and the scheduler's own guard keeps it from running twice.

mod queueing;
mod reach;
mod selection;
#[cfg(test)]
mod tests;

pub(crate) use self::queueing::make_due;
pub use self::queueing::{Queued, QueuedBatch, RerunProgress, SkippedJob, queue};
pub use self::reach::Reach;
pub(crate) use self::selection::is_transient;
pub use self::selection::{
    FailureScope, WhySkipped, eligibility, eligibility_unnamed, has_had_trouble,
};
