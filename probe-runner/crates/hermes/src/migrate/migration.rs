//! A migration is planned first, so that it can be shown, and is applied only if it still fits.

use std::collections::BTreeSet;
use std::path::PathBuf;

use serde::Serialize;
use serde_json::Value;

use super::request::{MoveRequest, WhyNotMoved};
use crate::cron::backups::{self, Backup, ListKind, PinChange};
use crate::cron::job::CronJob;
use crate::cron::jobs_file::JobsFile;

use crate::error::Error;
use crate::guard;
use crate::providers::{names, routes};
use crate::route::ProviderRoute;
use crate::settings::Settings;

#[derive(Default, Serialize)]
pub struct Migration {
    pub changes: Vec<PinChange>,
    pub not_moved: Vec<NotMoved>,
    /// The caller may leave anything here, and the undo of this migration gives it back.
    #[serde(skip)]
    pub attachment: Value,
    /// An undo reverses the changes that this file lists.
    #[serde(skip)]
    undoes: Option<PathBuf>,
}

#[derive(Serialize)]
pub struct NotMoved {
    pub job: String,
    pub why: WhyNotMoved,
}

impl Migration {
    pub fn plan(settings: &Settings, jobs: &[&CronJob], request: &MoveRequest) -> Self {
        let mut migration = Self::default();
        for job in jobs {
            match request.new_pin(&settings.profile, job) {
                Ok(after) => migration.changes.push(PinChange {
                    id: job.id.clone(),
                    job: job.name.clone(),
                    before: job.pin.clone(),
                    after,
                }),
                Err(why) => migration.leave(&job.name, why),
            }
        }
        migration
    }

    /// Plans the reverse of the last migration, for the jobs that nobody has moved since.
    pub fn undo(settings: &Settings, jobs: &[CronJob]) -> Result<Self, Error> {
        let list = backups::latest_undoable(settings.folder()).ok_or(Error::NothingToUndo)?;
        let changes = backups::read_changes(&list)?;
        let mut migration = Self {
            attachment: backups::attachment_of(&list),
            undoes: Some(list),
            ..Self::default()
        };
        for change in changes {
            match jobs.iter().find(|job| job.id == change.id) {
                Some(job) if job.pin == change.after => {
                    migration.changes.push(reversed(settings, change));
                }
                Some(_) => migration.leave(&change.job, WhyNotMoved::ChangedSince),
                None => migration.leave(&change.job, WhyNotMoved::Deleted),
            }
        }
        Ok(migration)
    }

    /// Backs up, writes and reads back. It returns the path of the backup.
    pub fn apply(&self, settings: &Settings) -> Result<PathBuf, Error> {
        let kind = match self.undoes {
            Some(_) => ListKind::Restored,
            None => ListKind::Undoable,
        };
        let backup = Backup::new(settings.folder(), kind);
        let edited = settings
            .profile
            .edit_jobs(|file| self.change_pins(settings, file, &backup));
        if let Err(error) = edited {
            backup.discard_list();
            return Err(error);
        }
        self.read_back(settings)?;
        if let Some(list) = &self.undoes {
            backups::mark_undone(list)?;
        }
        Ok(backup.copy)
    }

    /// Gives the routes that the jobs will take, each once.
    pub fn new_routes(&self, settings: &Settings) -> BTreeSet<ProviderRoute> {
        self.changes
            .iter()
            .map(|change| routes::of_pin(&settings.profile, &change.after))
            .collect()
    }

    pub fn jobs_leaving_guard(&self, settings: &Settings, jobs: &[CronJob]) -> Vec<String> {
        let is_guarded = |job: &CronJob| guard::guard_of(settings, job).is_some();
        let moves = jobs.iter().zip(self.applied_to(jobs));
        moves
            .filter(|(before, after)| is_guarded(before) && !is_guarded(after))
            .map(|(_, after)| after.name)
            .collect()
    }

    /// Names the jobs that have Hermes's fallback now, and may have none once they are pinned.
    pub fn jobs_losing_fallback(&self, settings: &Settings, jobs: &[CronJob]) -> Vec<String> {
        let mut names = Vec::new();
        for (before, after) in jobs.iter().zip(self.applied_to(jobs)) {
            let has_another = !settings
                .fallbacks_beside(&settings.route_of(&after))
                .is_empty();
            let had_one = !before.pin.is_set();
            if had_one
                && has_another
                && settings.fallbacks_of(&after).is_empty()
                && guard::guard_of(settings, &after).is_none()
            {
                names.push(after.name);
            }
        }
        names
    }

    /// Says whether more active jobs move than stay on their provider.
    pub fn moves_most_of(&self, provider: &str, settings: &Settings, jobs: &[CronJob]) -> bool {
        let profile = &settings.profile;
        let name = Some(names::canonical(profile, provider));
        let count_on = |jobs: &[CronJob]| {
            let active = jobs
                .iter()
                .filter(|job| !job.is_script() && job.is_active());
            active
                .filter(|job| routes::provider_name(profile, &routes::of_job(profile, job)) == name)
                .count()
        };
        count_on(&self.applied_to(jobs)) * 2 < count_on(jobs)
    }

    fn applied_to(&self, jobs: &[CronJob]) -> Vec<CronJob> {
        let mut jobs = jobs.to_vec();
        for job in &mut jobs {
            if let Some(change) = self.changes.iter().find(|change| change.id == job.id) {
                job.pin = change.after.clone();
            }
        }
        jobs
    }

    fn leave(&mut self, job_name: &str, why: WhyNotMoved) {
        self.not_moved.push(NotMoved {
            job: job_name.to_owned(),
            why,
        });
    }

    fn change_pins(
        &self,
        settings: &Settings,
        file: &mut JobsFile,
        backup: &Backup,
    ) -> Result<(), Error> {
        for change in &self.changes {
            if !file.has_pin(&change.id, &change.before) {
                return Err(Error::ChangedSincePlan);
            }
        }
        // The guard may be gone by the time of an undo.
        let with_real_address = |change: &PinChange| PinChange {
            before: guard::with_real_address(&settings.profile, &change.before),
            ..change.clone()
        };
        backup.save(
            file.text_as_read(),
            &self
                .changes
                .iter()
                .map(with_real_address)
                .collect::<Vec<_>>(),
        )?;
        if !self.attachment.is_null() {
            backup.attach(&self.attachment)?;
        }
        for change in &self.changes {
            file.set_pin(&change.id, &change.after);
        }
        Ok(())
    }

    fn read_back(&self, settings: &Settings) -> Result<(), Error> {
        let file = JobsFile::read(settings.folder())?;
        for change in &self.changes {
            if !file.has_pin(&change.id, &change.after) {
                return Err(Error::Overwritten);
            }
        }
        Ok(())
    }
}

fn reversed(settings: &Settings, change: PinChange) -> PinChange {
    PinChange {
        before: change.after,
        after: guard::as_hermes_needs(&settings.profile, change.before),
        ..change
    }
}
