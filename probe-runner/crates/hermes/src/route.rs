//! A route says where requests go.

use serde_json::Value;

use crate::loose_json::text;

/// A job's pin, a fallback entry and the defaults each give a route, and may leave any part open.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct ProviderRoute {
    pub provider: Option<String>,
    pub model: Option<String>,
    pub base_url: Option<String>,
}

impl ProviderRoute {
    pub(crate) fn parse(entry: &Value) -> Self {
        Self {
            provider: text(&entry["provider"]),
            model: text(&entry["model"]),
            base_url: text(&entry["base_url"]),
        }
    }

    pub(crate) fn to_provider(name: &str) -> Self {
        Self {
            provider: Some(name.to_owned()),
            ..Self::default()
        }
    }
}
