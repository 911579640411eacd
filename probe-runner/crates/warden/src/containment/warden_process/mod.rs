//! A warden is the process that owns a task's deadline. It has one thread, holds nothing of the caller's, and takes the
//! closing of its socket as the order to kill, so that a stopped, blocked or dead supervisor changes nothing.

mod connection;
mod serve;
mod start;
mod sweeping;

pub use serve::{CallersDescriptors, JOB_WARDEN_ROLE, WARDEN_ROLE, main, main_for_job, serve};
