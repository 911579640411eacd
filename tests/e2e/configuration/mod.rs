//! The configuration file works as people write and save it.

mod files;
mod messages;
mod variables;
