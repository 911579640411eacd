//! Hermes's jobs say how often each heartbeat is due, and hint at what each job needs.

use std::path::Path;
use std::time::Duration;

use hermes::hints::Hints;
use hermes::jobs::{self, CronJob};
use hermes::{Home, Settings};
use model::name::check_name;

pub(super) struct HermesCron {
    settings: Settings,
    jobs: Vec<CronJob>,
}

pub(super) struct FoundJob {
    /// This is its name, or its id if the name would be ambiguous or is not allowed.
    pub key: String,
    pub is_paused: bool,
    pub longest_gap: Option<Duration>,
    pub hints: Hints,
}

impl HermesCron {
    /// A home that cannot be read adds nothing, and `hermes-cron` will say why.
    pub fn read(home: &Home) -> Option<Self> {
        Some(Self {
            settings: Settings::load(home).ok()?,
            jobs: jobs::read(home).ok()?,
        })
    }

    pub fn jobs(&self) -> Vec<FoundJob> {
        self.jobs.iter().map(|job| self.describe(job)).collect()
    }

    /// Finds the job that a heartbeat is named after, or else the only one whose prompt or script names it.
    pub fn writer_of(&self, file: &Path) -> Option<FoundJob> {
        let file_name = file.file_name()?.to_str()?;
        let stem = file.file_stem()?.to_str()?;
        let named = self.only(|job| job.name.eq_ignore_ascii_case(stem));
        let job = named.or_else(|| self.only(|job| self.settings.mentions(job, file_name)))?;
        Some(self.describe(job))
    }

    fn only(&self, is_wanted: impl Fn(&CronJob) -> bool) -> Option<&CronJob> {
        let mut wanted = self.jobs.iter().filter(|job| is_wanted(job));
        wanted.next().filter(|_| wanted.next().is_none())
    }

    fn describe(&self, job: &CronJob) -> FoundJob {
        let is_unique = self
            .only(|other| other.name.to_lowercase() == job.name.to_lowercase())
            .is_some();
        FoundJob {
            key: if is_unique && check_name(&job.name).is_ok() {
                &job.name
            } else {
                &job.id
            }
            .clone(),
            is_paused: job.is_paused(),
            longest_gap: self.settings.longest_gap(job),
            hints: Hints::about(&self.settings, job),
        }
    }
}
