//! A provider speaks one of three wires.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use url::Url;

/// The wire that a provider speaks.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Api {
    Chat,
    Messages,
    Responses,
}

impl Api {
    const ALL: [Self; 3] = [Self::Chat, Self::Messages, Self::Responses];

    fn path(self) -> &'static str {
        match self {
            Self::Chat => "/chat/completions",
            Self::Messages => "/messages",
            Self::Responses => "/responses",
        }
    }

    /// Gives the wire of a base URL that was pasted with its endpoint still on it.
    pub fn named_by(base: &Url) -> Option<Self> {
        Self::ALL
            .into_iter()
            .find(|api| base.path().trim_end_matches('/').ends_with(api.path()))
    }

    /// Takes the endpoint off a base URL that was pasted with it.
    pub fn without_endpoint(base: &Url) -> Url {
        let mut url = base.clone();
        if let Some(api) = Self::named_by(base) {
            let path = base.path().trim_end_matches('/');
            url.set_path(&path[..path.len() - api.path().len()]);
        }
        url
    }

    /// Gives the wire whose endpoint has this path below a base URL.
    pub fn at_path(path: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|api| api.path() == path)
    }

    /// Only Messages adds `/v1`, as its own clients do: Ark's base ends in `/v3`.
    pub fn url(self, base: &Url) -> Url {
        let mut path = base.path().trim_end_matches('/').to_owned();
        if !path.ends_with(self.path()) {
            if self == Self::Messages && !path.ends_with("/v1") {
                path += "/v1";
            }
            path += self.path();
        }
        let mut url = base.clone();
        url.set_path(&path);
        url
    }
}

impl std::fmt::Display for Api {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        self.serialize(formatter)
    }
}
