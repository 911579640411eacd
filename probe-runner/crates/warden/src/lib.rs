//! This crate contains processes, and is the only one that knows the operating system. It knows no probe.

pub mod absence;
pub mod clock;
pub mod container;
pub mod discard;
pub mod environment;
pub mod family;
pub mod files;
pub mod id;
pub mod interrupts;
pub mod liveness;
pub mod pipe;
pub mod relay;
pub mod serve;
pub mod sys;
pub mod task;
pub mod timer;
pub mod wardens;
mod watch;
