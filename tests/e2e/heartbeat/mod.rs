//! A `heartbeat` probe judges a job by three signals: its heartbeat file, its output and its
//! process.

mod inbox;
mod output;
mod process;
mod signals;
mod time;
