//! Hermes's calls are put behind our guard by changing the addresses of its providers, and taken out by changing them back.

mod addresses;
mod change;
mod choice;
mod digest;
mod guarding;
mod inquiry;
mod text_edit;
mod undoing;

pub(crate) use self::addresses::{as_hermes_needs, guard_of_provider, with_real_address};
pub use self::addresses::{guard_of, guarded_url, is_guarded};
pub use self::change::{Change, ShownVariable};
pub use self::choice::{Candidate, Choice, LeftDirect, WhyDirect};
pub use self::digest::digest;
pub use self::inquiry::{DIGEST_HEADER, GuardTrouble, require_fit, trouble_of_guards};
pub use crate::profile::guarded::SettingChange;
