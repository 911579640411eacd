//! Breakers and the other gates of a named job decide whether it may run.

mod gates;
mod resetting;
mod sync_job;
mod tripping;
