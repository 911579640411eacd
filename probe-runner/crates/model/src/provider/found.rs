//! A provider that has been found has an address, and a place to get its key from.

use std::path::PathBuf;

use super::known::Known;
use super::settings::ProviderSettings;
use crate::address;
use crate::variables::Variables;

#[derive(Clone, Default)]
pub struct Provider {
    pub name: String,
    /// With `base_url` filled in and paths resolved. Its own key settings are replaced by `key`.
    pub settings: ProviderSettings,
    pub key: KeySource,
    pub known: Option<&'static Known>,
    pub fallbacks: Vec<Provider>,
    /// Hermes's own `.env`, for a provider found there.
    pub variables: Option<Variables>,
}

#[derive(Clone, Default)]
pub enum KeySource {
    #[default]
    None,
    /// The first of these that is set.
    Variables(Vec<String>),
    File(PathBuf),
    Found {
        value: crate::secret::Secret,
        source: String,
    },
}

impl KeySource {
    pub fn source(&self) -> String {
        match self {
            Self::None => "none".to_owned(),
            Self::Variables(names) => names.join(" or "),
            Self::File(path) => path.display().to_string(),
            Self::Found { source, .. } => source.clone(),
        }
    }
}

impl Provider {
    pub fn known(known: &'static Known) -> Self {
        let settings = ProviderSettings {
            base_url: Some(known.base_url.to_owned()),
            ..ProviderSettings::default()
        };
        let names: Vec<_> = known
            .key_variables
            .iter()
            .map(|name| (*name).to_owned())
            .collect();
        let key = if names.is_empty() {
            KeySource::None
        } else {
            KeySource::Variables(names)
        };
        Self {
            name: known.names[0].to_owned(),
            settings,
            key,
            known: Some(known),
            ..Self::default()
        }
    }

    pub fn is_at(&self, address: &str) -> bool {
        let origin = |text: &str| address::parse(text).ok().map(|url| url.origin());
        origin(address)
            .is_some_and(|other| self.settings.base_url.as_deref().and_then(origin) == Some(other))
    }
}
