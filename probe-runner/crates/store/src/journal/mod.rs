//! Each supervisor has one journal, which it keeps locked for as long as it lives. Each line is a
//! record, and a run's last line counts.

mod abandoned;
mod contents;
mod file;
mod others;
mod own;

pub use self::abandoned::{Abandoned, left_behind};
pub use self::others::OtherJournals;
pub use self::own::OwnJournal;
