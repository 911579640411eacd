//! A change is planned first, so that it can be shown, and is applied only if the files are still as they were.

use std::fs;
use std::path::{Path, PathBuf};

use serde::Serialize;
use warden::files;

use super::text_edit::TextFile;
use crate::cron::backups::{self, PinChange};
use crate::cron::job::CronJob;
use crate::cron::jobs_file::JobsFile;
use crate::cron::pin::Pin;
use crate::error::Error;
use crate::profile::guarded::{Guarded, SettingChange};
use crate::profile::{ENV_FILE, Profile, config_yaml};
use crate::settings::Settings;

#[derive(Serialize)]
pub struct Change {
    pub settings: Vec<SettingChange>,
    pub variables: Vec<ShownVariable>,
    pub pins: Vec<PinChange>,
    /// This is what is to be remembered afterwards. It is empty after an undo.
    #[serde(skip)]
    pub(super) remembered: Guarded,
    #[serde(skip)]
    pub(super) yaml: TextFile,
    #[serde(skip)]
    pub(super) env: TextFile,
    #[serde(skip)]
    pub(super) removes_env: bool,
}

#[derive(Serialize)]
pub struct ShownVariable {
    pub name: String,
    pub before: Option<String>,
    pub after: Option<String>,
}

impl Change {
    pub fn is_empty(&self) -> bool {
        self.settings.is_empty() && self.variables.is_empty() && self.pins.is_empty()
    }

    /// Gives the folder of the backups. The real addresses are saved first and forgotten last, so that a kill loses none.
    pub fn apply(&self, settings: &Settings) -> Result<PathBuf, Error> {
        let profile = &settings.profile;
        let real_addresses = Guarded::path_in(&profile.folder);
        let guards_any = !self.remembered.providers.is_empty();
        let backup = profile.edit_jobs(|file| {
            self.require_unchanged(&profile.folder, file)?;
            let backup = self.back_up(&profile.folder, file)?;
            if guards_any {
                write(
                    &real_addresses,
                    &serde_json::to_string_pretty(&self.remembered).expect("it is plain data"),
                )?;
            }
            for edited in [&self.yaml, &self.env]
                .into_iter()
                .filter(|edited| edited.is_changed())
            {
                write(&edited.path, &edited.text)?;
            }
            for change in &self.pins {
                file.set_pin(&change.id, &change.after);
            }
            Ok(backup)
        })?;
        if self.removes_env {
            remove(&self.env.path)?;
        }
        if !guards_any {
            remove(&real_addresses)?;
        }
        Ok(backup)
    }

    pub(super) fn of_nothing(profile: &Profile, remembered: Guarded) -> Result<Self, Error> {
        Ok(Self {
            settings: Vec::new(),
            variables: Vec::new(),
            pins: Vec::new(),
            remembered,
            yaml: TextFile::read(&profile.folder, config_yaml::FILE)?,
            env: TextFile::read(&profile.folder, ENV_FILE)?,
            removes_env: false,
        })
    }

    pub(super) fn set_pin(&mut self, job: &CronJob, after: Pin) -> Option<PinChange> {
        let change = PinChange {
            id: job.id.clone(),
            job: job.name.clone(),
            before: job.pin.clone(),
            after,
        };
        if change.before == change.after {
            return None;
        }
        self.pins.push(change.clone());
        Some(change)
    }

    fn require_unchanged(&self, folder: &Path, jobs_file: &JobsFile) -> Result<(), Error> {
        let is_unchanged = TextFile::read(folder, config_yaml::FILE)?.as_read == self.yaml.as_read
            && TextFile::read(folder, ENV_FILE)?.as_read == self.env.as_read
            && self
                .pins
                .iter()
                .all(|change| jobs_file.has_pin(&change.id, &change.before));
        if is_unchanged {
            Ok(())
        } else {
            Err(Error::ChangedSincePlan)
        }
    }

    fn back_up(&self, folder: &Path, jobs_file: &JobsFile) -> Result<PathBuf, Error> {
        let mut copies = vec![("jobs.json", jobs_file.text_as_read())];
        for (name, edited) in [(config_yaml::FILE, &self.yaml), (ENV_FILE, &self.env)] {
            copies.extend(
                edited
                    .as_read
                    .as_deref()
                    .filter(|_| edited.is_changed())
                    .map(|text| (name, text)),
            );
        }
        backups::save_copies(folder, &copies)
    }
}

fn write(path: &Path, text: &str) -> Result<(), Error> {
    files::write_atomically(path, text.as_bytes(), 0o600).map_err(|source| Error::CannotWrite {
        path: path.to_owned(),
        source,
    })
}

fn remove(path: &Path) -> Result<(), Error> {
    fs::remove_file(path).map_err(|source| Error::CannotWrite {
        path: path.to_owned(),
        source,
    })
}
