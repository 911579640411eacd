//! This crate contains processes, and is the only one that knows the operating system. It knows no probe.

pub mod clock;
pub mod container;
mod containment;
mod discard;
pub mod environment;
mod family;
pub mod files;
pub mod id;
pub mod liveness;
mod relay;
mod serve;
pub mod sys;
mod task;
pub mod timer;
mod watch;

pub use containment::helper::run_helper;
pub use containment::outcome::{Ending, Fault, Leftovers, Outcome, ProgramNames};
pub use containment::supervisor::{
    Demand, Interrupt, Interrupts, Job, JobOutcome, Listener, ProbeTask, TooFewOpenFiles, Wardens,
};
pub use sys::Exit;
pub use task::{JsonLines, LeftoverPolicy};
