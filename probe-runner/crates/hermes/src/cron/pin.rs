//! A pin ties a job to a provider, a model or an address.

use std::fmt;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::loose_json::text;
use crate::route::ProviderRoute;

/// The values stay exactly as they were written, so that an undo restores even a blank or odd one.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Pin {
    provider: Value,
    model: Value,
    base_url: Value,
}

impl Pin {
    /// It has no address, so the provider's own applies.
    pub(crate) fn new(provider: &str, model: &str) -> Self {
        Self {
            provider: provider.into(),
            model: model.into(),
            base_url: Value::Null,
        }
    }

    pub(super) fn parse(job: &Value) -> Self {
        Self {
            provider: job["provider"].clone(),
            model: job["model"].clone(),
            base_url: job["base_url"].clone(),
        }
    }

    pub(super) fn write_to(&self, job: &mut Value) {
        job["provider"] = self.provider.clone();
        job["model"] = self.model.clone();
        job["base_url"] = self.base_url.clone();
    }

    pub(crate) fn route(&self) -> ProviderRoute {
        ProviderRoute {
            provider: text(&self.provider),
            model: text(&self.model),
            base_url: text(&self.base_url),
        }
    }

    pub(crate) fn with_base_url(&self, base_url: Option<&str>) -> Self {
        Self {
            base_url: base_url.into(),
            ..self.clone()
        }
    }

    pub(crate) fn is_set(&self) -> bool {
        self.route() != ProviderRoute::default()
    }

    /// The address may hold a password or a key.
    pub fn base_url(&self) -> Option<&str> {
        self.base_url.as_str()
    }
}

impl fmt::Display for Pin {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(
            formatter,
            "provider={} model={} base_url={}",
            self.provider.as_str().unwrap_or("null"),
            self.model.as_str().unwrap_or("null"),
            self.base_url.as_str().unwrap_or("null"),
        )
    }
}
