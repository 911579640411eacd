//! Each command that does more than print has a module here.

pub mod checklist;
pub mod preflight;
pub mod run;
pub mod timeout;
pub mod wait;
