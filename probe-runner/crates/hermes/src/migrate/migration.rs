//! A migration is planned first, so that it can be shown, and is applied only if it still fits.

use std::path::PathBuf;

use serde::Serialize;

use super::request::{MoveRequest, WhyNotMoved};
use crate::cron::backups::{self, Backup, ListKind, PinChange};
use crate::cron::job::CronJob;
use crate::cron::jobs_file::JobsFile;

use crate::error::Error;
use crate::guard;
use crate::settings::Settings;

#[derive(Default, Serialize)]
pub struct Migration {
    pub changes: Vec<PinChange>,
    pub not_moved: Vec<NotMoved>,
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
        let edited = JobsFile::edit(&settings.profile, |file| self.change_pins(file, &backup));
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

    fn leave(&mut self, job_name: &str, why: WhyNotMoved) {
        self.not_moved.push(NotMoved {
            job: job_name.to_owned(),
            why,
        });
    }

    fn change_pins(&self, file: &mut JobsFile, backup: &Backup) -> Result<(), Error> {
        for change in &self.changes {
            if !file.has_pin(&change.id, &change.before) {
                return Err(Error::ChangedSincePlan);
            }
        }
        backup.save(file.text_as_read(), &self.changes)?;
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
