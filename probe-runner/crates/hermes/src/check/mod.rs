//! Some settings look as if they protect the jobs, and do not.

mod drips;
mod fallbacks;
mod flaw;
mod guard_cover;
mod ignored_timeouts;
mod inventory;
mod quoted_lists;
mod timeouts;

use std::collections::HashSet;

pub use self::flaw::Flaw;
pub use self::guard_cover::GuardCover;
pub use self::inventory::providers;
pub use self::timeouts::ends_a_hang;
use crate::cron::job::CronJob;
use crate::settings::Settings;

/// Flags each setting once.
pub fn flaws(settings: &Settings, jobs: &[CronJob], cover: &GuardCover) -> Vec<Flaw> {
    let mut flaws = fallbacks::flaws(&settings.profile);
    flaws.extend(quoted_lists::flaws(&settings.profile.config_yaml));
    flaws.extend(ignored_timeouts::flaws(settings));
    flaws.extend(timeouts::flaws(settings, jobs, cover));
    flaws.extend(drips::flaws(settings, jobs, cover));
    let mut seen = HashSet::new();
    flaws.retain(|flaw| seen.insert(flaw.setting.clone()));
    flaws
}
