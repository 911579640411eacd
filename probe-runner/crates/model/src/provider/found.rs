//! A provider that has been found has an address, and a place to get its key from.

use std::path::PathBuf;

use url::Origin;

use super::api::Api;
use super::known::{self, Known};
use super::settings::ProviderSettings;
use crate::address;
use crate::secret::Secret;
use crate::variables::Variables;

#[derive(Clone, Default)]
pub struct Provider {
    pub name: String,
    /// Here `base_url` is filled in and paths are resolved. Its own key settings are replaced by `key`.
    pub settings: ProviderSettings,
    pub key: KeySource,
    pub known: Option<&'static Known>,
    pub fallbacks: Vec<Provider>,
    /// A provider that was found in a Hermes home has that home's `.env`.
    pub variables: Option<Variables>,
    /// Hermes's jobs ask it for whole replies on the chat wire.
    pub is_called_unstreamed: bool,
}

#[derive(Clone, Default)]
pub enum KeySource {
    #[default]
    None,
    /// The first of these that is set holds the key.
    Variables(Vec<String>),
    File(PathBuf),
    Found {
        value: Secret,
        source: String,
    },
}

impl KeySource {
    fn of_variables(names: &[&str]) -> Self {
        if names.is_empty() {
            return Self::None;
        }
        Self::Variables(names.iter().copied().map(str::to_owned).collect())
    }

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
        Self {
            name: known.name().to_owned(),
            settings,
            key: KeySource::of_variables(known.key_variables),
            known: Some(known),
            ..Self::default()
        }
    }

    /// Gives `None` if that depends on an address that it does not have.
    pub fn api(&self) -> Option<Api> {
        let model = self.settings.model.as_deref().unwrap_or_default();
        let url = || address::parse(self.settings.base_url.as_deref()?).ok();
        self.settings
            .api
            .or_else(|| Some(known::infer_api(&url()?, self.known, model)))
    }

    /// Only the scheme, the host and the port count.
    pub fn is_at(&self, address: &str) -> bool {
        let own = self.settings.base_url.as_deref().and_then(origin_of);
        own.is_some() && own == origin_of(address)
    }
}

fn origin_of(address: &str) -> Option<Origin> {
    address::parse(address).ok().map(|url| url.origin())
}
