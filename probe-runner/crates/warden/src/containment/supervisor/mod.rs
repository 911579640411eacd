//! This is the supervisor's side: it hands tasks to wardens, and holds every pipe, socket and signal that this takes.

mod absence;
mod backstop;
mod conversation;
mod demand;
mod handle;
mod interrupts;
mod job;
mod job_options;
mod listener;
mod pipe;
mod probe;
mod supervise;
mod wardens;

pub use demand::{Demand, TooFewOpenFiles};
pub use interrupts::{Interrupt, Interrupts};
pub use job::JobOutcome;
pub use job_options::Job;
pub use listener::Listener;
pub use probe::ProbeTask;
pub use wardens::Wardens;
