//! A watch is one thing that is checked again and again: a name in one configuration, aimed at one address, model and
//! size. A result speaks only for its own watch.
//!
//! Doc comments on the fields become the JSON Schema's descriptions.

use std::fmt;
use std::num::NonZeroU16;
use std::ops::Not;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// What a named run tested, and how it is to be told. Any later command can judge the run from this alone.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Watch {
    /// The configuration's path. Null if there was no file.
    pub config: Option<String>,
    /// Absent if a mistake kept it from being worked out.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub aim: Option<Aim>,
    /// The name had a table in the configuration.
    #[serde(skip_serializing_if = "Not::not")]
    pub configured: bool,
    /// Its failure pages nobody, since it is disabled or somebody was waiting for it.
    #[serde(skip_serializing_if = "Not::not")]
    pub muted: bool,
    /// A failure of this kind is a fact that a second look would not change.
    #[serde(skip_serializing_if = "Not::not")]
    pub settled: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub after: Option<NonZeroU16>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub tags: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Aim {
    /// A hash of the address without its secrets, the model and the size.
    pub id: String,
    /// The same before any variable was filled in, so that an edit can be told from another value. Empty if not known.
    pub definition: String,
    pub source: Source,
    /// Empty for a command that names none.
    pub address: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub provider: Option<ProviderSite>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub model: Option<String>,
    /// As written: `auto`, or a number of characters.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub size: Option<String>,
}

/// Where an aim came from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Source {
    /// The configuration and its `env_file` decide it, so a name has one such aim at a time.
    File,
    /// The caller's environment or command line supplied it, so a name may have several side by side.
    Caller,
    /// Flags replaced the aim that the probe has without them.
    Override,
    /// A client of the guard asked for it.
    Client,
    /// It is a job of Hermes, whose own list says whether it is still scheduled.
    Hermes,
}

/// One provider at one address.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
pub struct ProviderSite {
    pub name: String,
    /// The scheme, host and port.
    pub origin: String,
}

/// This tells the watches of one configuration apart.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct WatchKey {
    pub name: String,
    pub aim: Option<String>,
}

impl WatchKey {
    pub fn without_aim(&self) -> Self {
        Self {
            name: self.name.clone(),
            aim: None,
        }
    }
}

impl Watch {
    pub fn key(&self, name: &str) -> WatchKey {
        WatchKey {
            name: name.to_owned(),
            aim: self.aim_id().map(str::to_owned),
        }
    }

    pub fn aim_id(&self) -> Option<&str> {
        self.aim.as_ref().map(|aim| aim.id.as_str())
    }

    pub fn source(&self) -> Source {
        self.aim.as_ref().map_or(Source::File, |aim| aim.source)
    }
}

impl Aim {
    pub fn has_address(&self) -> bool {
        !self.address.is_empty()
    }
}

impl fmt::Display for Aim {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match (&self.provider, &self.model) {
            (Some(_), Some(model)) if self.source == Source::Client => formatter.write_str(model),
            (Some(provider), Some(model)) => write!(formatter, "{model} at {}", provider.origin),
            _ if self.has_address() => formatter.write_str(&self.address),
            _ => formatter.write_str("no address"),
        }
    }
}
