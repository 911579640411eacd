//! `logs/agent.log` shows each cron run's progress, its provider and its real prompt size.

mod files;
mod line;
mod run_log;

pub use self::files::{CURRENT_FILE, is_whole, lines_since, usual_prompt_tokens};
pub use self::line::Callee;
pub use self::run_log::{ModelUse, RunLog, by_run};
