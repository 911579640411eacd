//! The `heartbeat` kind looks at a job.

mod output;
pub mod process;
pub mod signals;
mod time;
