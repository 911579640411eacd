//! Each command that does more than print has a module here.

pub mod breaker;
pub mod call;
mod catch_up;
pub mod check;
mod checklist;
pub mod demo;
mod description;
pub mod hermes;
pub mod history;
pub mod init;
mod job_table;
pub mod preflight;
mod provider_check;
pub mod report;
pub mod run;
pub mod schedule;
pub mod silence;
pub mod status;
pub mod timeout;
pub mod wait;
