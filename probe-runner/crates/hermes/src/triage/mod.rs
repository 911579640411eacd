//! Triage says what is wrong with Hermes's jobs now, what went wrong together, and what to type next.

mod job_checklist;
pub(crate) mod next_step;
mod problem;
mod run_review;
mod schedule;
mod summary;
#[cfg(test)]
mod tests;
mod waves;

pub use self::job_checklist::{JobChecklist, Past, checklist};
pub use self::next_step::NextStep;
pub use self::problem::Problem;
pub(crate) use self::problem::{FoundIn, FoundProblem};
pub use self::run_review::OngoingRun;
pub(crate) use self::schedule::ScheduleReview;
pub use self::summary::{Triage, report};
pub use self::waves::ProviderWave;
