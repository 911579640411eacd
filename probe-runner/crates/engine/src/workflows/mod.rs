//! Each command that does more than print has a module here.

pub mod breaker;
pub mod call;
pub mod checklist;
pub mod demo;
pub mod hermes;
pub mod history;
pub mod preflight;
pub mod report;
pub mod run;
pub mod status;
pub mod timeout;
pub mod wait;
