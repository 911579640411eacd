//! An undo looks for the guard's addresses wherever they are now, since Hermes or the user may have rewritten the files.

use super::addresses;
use super::change::{Change, ShownVariable};
use crate::cron::job::CronJob;
use crate::cron::pin::Pin;
use crate::error::Error;
use crate::profile::guarded::{Guarded, SettingChange, VariableChange, VariableEdit};
use crate::profile::{Profile, config_yaml};
use crate::settings::Settings;

impl Change {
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
}

fn restored_pin(profile: &Profile, job: &CronJob) -> Pin {
    let mut made = profile.guarded.pins.iter();
    if let Some(made) = made.find(|made| made.id == job.id && made.after == job.pin) {
        return made.before.clone();
    }
    addresses::with_real_address(profile, &job.pin)
}
