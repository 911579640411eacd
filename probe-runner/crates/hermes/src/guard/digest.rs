//! A digest shows whether a guard has read a home as it is now.

use std::collections::BTreeSet;

use serde_json::json;
use warden::{files, id};

use crate::cron::job::CronJob;
use crate::profile::ENV_FILE;
use crate::settings::Settings;

/// This changes with anything in the home that decides where the guard sends a call. It rests only on files, since the guard
/// has another environment than we do.
pub fn digest(settings: &Settings, jobs: &[CronJob]) -> String {
    let profile = &settings.profile;
    let pins: BTreeSet<_> = jobs.iter().map(|job| job.pin.to_string()).collect();
    let inputs = json!([
        profile
            .folder
            .canonicalize()
            .unwrap_or_default()
            .to_string_lossy(),
        profile.written_yaml,
        files::read_regular_text(&profile.folder.join(ENV_FILE), files::MIB).ok(),
        Vec::from_iter(profile.key_pool.secrets()),
        profile.guarded,
        pins,
    ]);
    format!("{:016x}", id::stable_hash(&inputs.to_string()))
}
