//! A failure reaches a person once, promptly and with its cause. This is the whole policy, from results and a time to
//! the notices that are due.
//!
//! ```text
//! record ─▶ sighting ─▶ its watch's track ─▶ an incident of its topic ─▶ notice
//!                                                ▲                         ▲
//!                                             census                    silences
//! ```
//!
//! Each channel has a [`Ledger`], which folds results in the order of their storing. A track decides when one watch is in
//! trouble. An incident gathers the watches whose trouble has one topic, and remembers what was told of it. The census
//! adds what no result says: who is late, and who is no longer checked.

mod blame;
mod census;
mod incident;
mod inheritance;
mod ledger;
mod member;
mod pairs;
mod register;
mod sighting;
mod silence;
#[cfg(test)]
mod tests;
mod track;
mod wave;

pub use self::blame::FailedJob;
pub use self::census::{Census, Listed, Listings};
pub use self::incident::{Incident, Notice};
pub use self::ledger::{Ledger, Rules};
pub use self::member::{Member, Resolution};
pub use self::sighting::{Part, Sighting, Topic};
pub use self::silence::{Silence, Silences};
pub use self::track::Condition;
