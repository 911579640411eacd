//! `hermes rerun` has Hermes run failed jobs again, in batches, each once its provider has passed a probe.

mod backlog;
mod batches;
mod following;

mod provider_gate;
mod request;
mod steps;
mod workflow;

pub use self::request::Request;
pub use self::steps::{Action, Conclusion, JobLine, Outcome, Step};
pub use self::workflow::rerun;
