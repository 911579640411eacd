//! This runs a command in a container. Docker cannot kill an exec, so the command runs under a guard in there.

mod aftermath;
mod command;
mod container;
pub mod engine;
mod guard;
mod lifeline;
mod output;
mod spec;
mod trailer;

pub use self::command::run;
pub(crate) use self::guard::run_guarded;
pub use self::spec::{Spec, TimeLimits};
