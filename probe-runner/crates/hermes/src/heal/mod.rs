//! An unattended step reads what has happened since the last, and has the scheduler repeat what is safe to.

mod decision;
mod queueing;
mod run_report;
mod survey;
mod usage;

pub use self::decision::Decision;
pub use self::queueing::{Repeat, queue};
pub use self::run_report::{Occurrence, RunReport};
pub use self::survey::{Activity, JobReport, Survey};
pub use self::usage::Usage;
