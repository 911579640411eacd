//! We remember what `hermes guard` changed in a profile, so that we still see each provider's real address.

use std::io::ErrorKind;
use std::net::SocketAddr;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use warden::files;

use crate::cron::backups::PinChange;
use crate::error::Error;

const FILE: &str = "probe-runner-guard.json";

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Guarded {
    pub providers: Vec<GuardedProvider>,
    pub settings: Vec<SettingChange>,
    pub variables: Vec<VariableChange>,
    pub pins: Vec<PinChange>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct GuardedProvider {
    pub name: String,
    pub guard: SocketAddr,
    /// Hermes has this address in place of the real one.
    pub guarded_url: String,
    /// It is as `config.yaml` had it, with any `${VAR}`.
    pub real_url: String,
}

/// This is a change to one value of `config.yaml`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SettingChange {
    /// This is a JSON pointer, such as `/providers/ark/base_url`.
    pub place: String,
    pub before: String,
    pub after: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct VariableChange {
    pub name: String,
    pub how: VariableEdit,
    pub after: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum VariableEdit {
    Replaced {
        before: String,
    },
    /// This text was added to the end of `.env`.
    Appended {
        text: String,
        is_new_file: bool,
    },
}

impl Guarded {
    pub fn path_in(folder: &Path) -> PathBuf {
        folder.join(FILE)
    }

    pub fn read(folder: &Path) -> Result<Self, Error> {
        let path = Self::path_in(folder);
        match files::read_regular_text(&path, 4 * files::MIB) {
            Ok(text) => {
                serde_json::from_str(&text).map_err(|cause| Error::unreadable(&path, cause))
            }
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(Self::default()),
            Err(error) => Err(Error::unreadable(&path, error)),
        }
    }

    /// Finds the provider for which this address stands.
    pub fn behind(&self, url: &str) -> Option<&GuardedProvider> {
        let held = url.trim().trim_end_matches('/').replacen("/live/", "/", 1);
        self.providers
            .iter()
            .find(|provider| provider.guarded_url == held)
    }
}

impl SettingChange {
    /// Names its place as `hermes config` does.
    pub fn dotted(&self) -> String {
        self.place
            .trim_start_matches('/')
            .replace('/', ".")
            .replace("~1", "/")
            .replace("~0", "~")
    }
}
