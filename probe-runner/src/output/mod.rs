//! Everything that is shown is made here. Text from probes and servers passes through `plain` or an escaper on its way.

pub mod breakers;
pub mod call;
pub mod checklist;
pub mod diagnostics;
pub mod dry_run;
mod format;
mod guard_use;
pub mod hermes;
pub mod history;
mod hour_chart;
mod job_use;
mod junit;
mod local_clock;
pub mod nagios;
mod palette;
mod phrases;
pub mod printer;
pub mod progress;
mod prometheus;
pub mod report;
pub mod resets;
pub mod schedule;
pub mod status;
pub mod table;
mod terminal;
#[cfg(test)]
mod tests;
pub mod text;

pub use self::format::Format;
pub use self::local_clock::LocalClock;
pub use self::palette::Palette;
pub use self::phrases::json_lines;
pub use self::terminal::{print, print_json, print_or_warn, say};
