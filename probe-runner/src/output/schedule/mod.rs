//! A scheduled command is written as cron, launchd and systemd each want it.

mod command;
pub mod cron;
pub mod guard;
pub mod launchd;
pub mod systemd;

pub use self::command::{HEAL_LABEL, ScheduledCommand, one_word};
