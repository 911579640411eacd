//! Some settings look as if they protect the jobs, and do not.

mod fallbacks;
mod flaw;
mod inventory;
mod quoted_lists;
mod timeouts;

pub use self::flaw::Flaw;
pub use self::inventory::providers;
use crate::cron::job::CronJob;
use crate::settings::Settings;

pub fn flaws(settings: &Settings, jobs: &[CronJob]) -> Vec<Flaw> {
    let mut flaws = fallbacks::flaws(&settings.profile);
    flaws.extend(quoted_lists::flaws(&settings.profile.config_yaml));
    flaws.extend(timeouts::ignored(settings));
    flaws.extend(timeouts::too_long(settings, jobs));
    flaws
}
