//! `timeout` runs a job as GNU's does, kills its leftovers, and records it.

mod command_line;
mod gnu;
mod jobs;
mod kept_output;
mod signals;
mod streams;
