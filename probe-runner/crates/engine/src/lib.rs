//! This crate does what the commands ask for. It reads the configuration, plans runs, admits them, runs their
//! attempts, and sees that each result is recorded and told.
//!
//! A module in [`workflows`] does the work of each command. It plans with a [`planner::Planner`], and runs its plans in
//! a [`session::Session`]. There the one attempt loop of [`attempts`] drives an executor, and sends typed
//! [`events`] to the one dispatcher, from which the store, the notifier and the caller's observers take them.
//!
//! It may not know of the command line, the terminal, an output format or an exit code. It returns data.

pub mod admission;
pub mod attempts;
pub mod breakers;
pub mod config;
pub mod context;
mod dispatcher;
pub mod events;
pub mod gates;
pub mod notify;
pub mod overview;
pub mod plan;
pub mod planner;
mod services;
pub mod session;
mod supervised;
pub mod workflows;
