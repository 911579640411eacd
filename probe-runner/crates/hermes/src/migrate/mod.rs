//! A migration moves jobs from one provider to another, and an undo moves them back.

mod migration;
mod request;
#[cfg(test)]
mod tests;

pub use self::migration::{Migration, NotMoved};
pub use self::request::{MoveRequest, UnpinnedJobs, WhyNotMoved};
pub use crate::cron::backups::PinChange;
pub use crate::cron::pin::Pin;
