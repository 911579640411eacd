//! Each place that holds a provider's address is pointed at the guard, and what it held is remembered.

use std::net::SocketAddr;

use super::addresses;
use super::change::{Change, ShownVariable};
use super::choice::Candidate;
use crate::error::Error;
use crate::loose_json::string;
use crate::profile::Profile;
use crate::profile::guarded::{GuardedProvider, SettingChange, VariableChange, VariableEdit};
use crate::settings::Settings;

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
}
