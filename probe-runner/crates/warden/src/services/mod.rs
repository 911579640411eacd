//! These are the small things that the other crates ask of the system. None of them knows of containment.

pub mod clock;
pub mod environment;
pub mod files;
pub mod id;
pub mod liveness;
pub mod timer;
