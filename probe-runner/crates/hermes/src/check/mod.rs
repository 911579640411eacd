//! Some settings look as if they protect the jobs, and do not.

mod drips;
mod env_comments;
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
    flaws.extend(env_comments::flaws(&settings.profile));
    flaws.extend(quiet_log(settings));
    flaws.extend(ignored_timeouts::flaws(settings));
    flaws.extend(timeouts::flaws(settings, jobs, cover));
    flaws.extend(drips::flaws(settings, jobs, cover));
    let mut seen = HashSet::new();
    flaws.retain(|flaw| seen.insert(flaw.setting.clone()));
    flaws
}

fn quiet_log(settings: &Settings) -> Option<Flaw> {
    let setting = "logging.level";
    (!settings.profile.logs_successes()).then(|| Flaw {
        setting: setting.to_owned(),
        problem:
            "the log does not show how far a run got, so `hermes heal` can re-run nothing safely"
                .to_owned(),
        fix: settings
            .home
            .hermes_command(&["config", "set", setting, "INFO"]),
    })
}
