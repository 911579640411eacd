//! These executors run each attempt as a process of its own, under a warden.

mod job;
mod judge;
mod probe;

pub use self::job::JobExecutor;
pub use self::probe::{ProbeExecutor, Unanswered};
