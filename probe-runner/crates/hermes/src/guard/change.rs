//! A change is planned first, so that it can be shown, and is applied only if the files are still as they were.

use std::fs;
use std::net::SocketAddr;
use std::path::{Path, PathBuf};

use serde::Serialize;
use warden::files;

use super::addresses;
use super::choice::Candidate;
use super::text_edit::TextFile;
use crate::cron::backups::{self, PinChange};
use crate::cron::job::CronJob;
use crate::cron::jobs_file::JobsFile;
use crate::cron::pin::Pin;
use crate::error::Error;
use crate::loose_json::string;
use crate::profile::guarded::{
    Guarded, GuardedProvider, SettingChange, VariableChange, VariableEdit,
};
use crate::profile::{ENV_FILE, Profile, config_yaml};
use crate::settings::Settings;

#[derive(Serialize)]
pub struct Change {
    pub settings: Vec<SettingChange>,
    pub variables: Vec<ShownVariable>,
    pub pins: Vec<PinChange>,
    /// This is what is to be remembered afterwards. It is empty after an undo.
    #[serde(skip)]
    remembered: Guarded,
    #[serde(skip)]
    yaml: TextFile,
    #[serde(skip)]
    env: TextFile,
    #[serde(skip)]
    removes_env: bool,
}

#[derive(Serialize)]
pub struct ShownVariable {
    pub name: String,
    pub before: Option<String>,
    pub after: Option<String>,
}

impl Change {
    /// What is already behind this guard is left as it is.
    pub fn guarding(
        settings: &Settings,
        candidates: &[Candidate],
        guard: SocketAddr,
    ) -> Result<Self, Error> {
        let profile = &settings.profile;
        if let Some(other) = profile
            .guarded
            .providers
            .iter()
            .find(|provider| provider.guard != guard)
        {
            return Err(Error::BehindAnotherGuard(other.guard));
        }
        let mut change = Self::of_nothing(profile, profile.guarded.clone())?;
        for candidate in candidates {
            change.guard(profile, candidate, guard)?;
        }
        Ok(change)
    }

    /// Every address that leads to the guard goes back, also one that was copied since.
    pub fn undoing(settings: &Settings, jobs: &[CronJob]) -> Result<Self, Error> {
        let profile = &settings.profile;
        if profile.guarded.providers.is_empty() {
            return Err(Error::NotGuarded);
        }
        let mut change = Self::of_nothing(profile, Guarded::default())?;
        change.restore_settings(profile)?;
        for variable in profile.guarded.variables.iter().rev() {
            change.restore_variable(variable)?;
        }
        for job in jobs {
            change.set_pin(job, restored_pin(profile, job));
        }
        Ok(change)
    }

    pub fn is_empty(&self) -> bool {
        self.settings.is_empty() && self.variables.is_empty() && self.pins.is_empty()
    }

    /// Gives the folder of the backups. The real addresses are saved first and forgotten last, so that a kill loses none.
    pub fn apply(&self, settings: &Settings) -> Result<PathBuf, Error> {
        let profile = &settings.profile;
        let memory = Guarded::path_in(&profile.folder);
        let is_undo = self.remembered.providers.is_empty();
        let backup = JobsFile::edit(profile, |file| {
            self.require_unchanged(&profile.folder, file)?;
            let backup = self.back_up(&profile.folder, file)?;
            if !is_undo {
                write(
                    &memory,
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
        if is_undo {
            remove(&memory)?;
        }
        Ok(backup)
    }

    fn of_nothing(profile: &Profile, remembered: Guarded) -> Result<Self, Error> {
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

    fn guard(
        &mut self,
        profile: &Profile,
        candidate: &Candidate,
        guard: SocketAddr,
    ) -> Result<(), Error> {
        let provider = &candidate.provider;
        let guarded_url = addresses::guarded_url(guard, &provider.name);
        let mut real_url = provider.settings.base_url.clone().unwrap_or_default();
        for (index, place) in addresses::places_of(profile, provider)
            .into_iter()
            .enumerate()
        {
            let before = profile
                .written_yaml
                .pointer(&place)
                .and_then(string)
                .unwrap_or_default();
            if profile.guarded.behind(&before).is_none() {
                if index == 0 && provider.known.is_none() {
                    real_url.clone_from(&before);
                }
                self.redirect_setting(SettingChange {
                    place,
                    before,
                    after: guarded_url.clone(),
                })?;
            }
        }
        if let Some(name) = addresses::variable_of(profile, provider) {
            self.redirect_variable(name, &guarded_url);
        }
        for job in candidate
            .jobs
            .iter()
            .filter(|job| job.pin.route().base_url.is_some())
        {
            if let Some(change) =
                self.set_pin(job, addresses::pin_behind(&job.pin, provider, &guarded_url))
            {
                self.remembered.pins.retain(|earlier| earlier.id != job.id);
                self.remembered.pins.push(change);
            }
        }
        if addresses::guard_of_provider(profile, provider).is_none() {
            self.remembered
                .providers
                .retain(|earlier| earlier.name != provider.name);
            self.remembered.providers.push(GuardedProvider {
                name: provider.name.clone(),
                guard,
                guarded_url,
                real_url,
            });
        }
        Ok(())
    }

    fn redirect_setting(&mut self, change: SettingChange) -> Result<(), Error> {
        self.yaml.change_setting(&change)?;
        self.remembered
            .settings
            .retain(|earlier| earlier.place != change.place);
        self.remembered.settings.push(change.clone());
        self.settings.push(change);
        Ok(())
    }

    fn redirect_variable(&mut self, name: &str, url: &str) {
        let before = self.env.variable(name);
        let how = match &before {
            Some(before) if before == url => return,
            Some(before) if self.env.replace_variable(name, before, url) => {
                VariableEdit::Replaced {
                    before: before.clone(),
                }
            }
            _ => VariableEdit::Appended {
                text: self.env.append_variable(name, url),
                is_new_file: self.env.as_read.is_none(),
            },
        };
        self.remembered
            .variables
            .retain(|earlier| earlier.name != name);
        self.remembered.variables.push(VariableChange {
            name: name.to_owned(),
            how,
            after: url.to_owned(),
        });
        self.variables.push(ShownVariable {
            name: name.to_owned(),
            before,
            after: Some(url.to_owned()),
        });
    }

    fn set_pin(&mut self, job: &CronJob, after: Pin) -> Option<PinChange> {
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

    fn restore_settings(&mut self, profile: &Profile) -> Result<(), Error> {
        config_yaml::each_string(&mut profile.written_yaml.clone(), "", &mut |place, url| {
            let Some(provider) = profile.guarded.behind(url) else {
                return;
            };
            let mut made = profile.guarded.settings.iter();
            let made = made.find(|made| made.place == place && made.after == provider.guarded_url);
            let after = made.map_or(&provider.real_url, |made| &made.before).clone();
            self.settings.push(SettingChange {
                place: place.to_owned(),
                before: url.clone(),
                after,
            });
        });
        self.settings
            .iter()
            .try_for_each(|change| self.yaml.change_setting(change))
    }

    /// A variable that somebody has changed since is theirs.
    fn restore_variable(&mut self, made: &VariableChange) -> Result<(), Error> {
        let VariableChange {
            name,
            how,
            after: url,
        } = made;
        if self.env.variable(name).as_ref() != Some(url) {
            return Ok(());
        }
        match how {
            VariableEdit::Replaced { before } => {
                self.env.replace_variable(name, url, before);
            }
            VariableEdit::Appended { text, is_new_file } => {
                self.env.remove_variable(name, text);
                self.removes_env = *is_new_file && self.env.text.is_empty();
            }
        }
        let after = self.env.variable(name);
        if after.as_ref() == Some(url) {
            return Err(Error::CannotEdit {
                path: self.env.path.clone(),
                setting: name.clone(),
            });
        }
        self.variables.push(ShownVariable {
            name: name.clone(),
            before: Some(url.clone()),
            after,
        });
        Ok(())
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

fn restored_pin(profile: &Profile, job: &CronJob) -> Pin {
    let mut made = profile.guarded.pins.iter();
    if let Some(made) = made.find(|made| made.id == job.id && made.after == job.pin) {
        return made.before.clone();
    }
    match job
        .pin
        .base_url()
        .filter(|url| profile.guarded.behind(url).is_some())
    {
        Some(url) => job.pin.with_base_url(Some(&profile.real_url(url))),
        None => job.pin.clone(),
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
