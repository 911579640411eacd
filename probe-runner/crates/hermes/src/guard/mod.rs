//! Hermes's calls are put behind our guard by changing the addresses of its providers, and taken out by changing them back.

mod addresses;
mod change;
mod choice;
mod guarding;
mod liveness;
mod text_edit;
mod undoing;

pub(crate) use self::addresses::{as_hermes_needs, guard_of_provider};
pub use self::addresses::{guard_of, guarded_url, is_guarded};
pub use self::change::{Change, ShownVariable};
pub use self::choice::{Candidate, Choice, LeftDirect, WhyDirect};
pub use self::liveness::stopped_guards;
pub use crate::profile::guarded::SettingChange;
