//! A task may start processes in a container, where no signal of ours reaches.

pub mod client_command;
pub mod sweep;
