//! This runs a command in a container. Docker cannot kill an exec, so the command runs under a sentry in there.

mod aftermath;
mod command;
mod container;
pub mod engine;
mod lifeline;
mod output;
mod sentry;
mod spec;
mod trailer;

pub use self::command::run;
pub(crate) use self::sentry::run_under_sentry;
pub use self::spec::{Spec, TimeLimits};
