//! This is the supervisor's side: it hands tasks to wardens, and holds every pipe, socket and signal that this takes.

mod absence;
mod interrupts;
mod job;
mod listener;
mod pipe;
mod probe;
mod wardens;

pub use interrupts::{Interrupt, Interrupts};
pub use job::{Job, JobOutcome};
pub use listener::Listener;
pub use probe::ProbeTask;
pub use wardens::{Demand, TooFewOpenFiles, WARDEN_ARGUMENT, Wardens};
