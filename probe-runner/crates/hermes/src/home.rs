//! A home is chosen by flags and variables, and one of its profiles is the folder that we read.

use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use model::finding::Failure;
use model::provider::Provider;
use model::text::escape::shell_line;
use serde::{Deserialize, Serialize};
use warden::{environment, files};

use crate::error::Error;
use crate::profile::Profile;
use crate::providers::{resolution, routes};
use crate::route::ProviderRoute;
use crate::{agent_log, request_dumps};

/// Nothing is read until it is needed, so that a user with no Hermes pays nothing.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Home {
    given: PathBuf,
    profile: Option<String>,
    /// These flags chose it, and the commands that we suggest repeat them.
    pub flags: Vec<String>,
    #[serde(skip)]
    usual_prompt_tokens: OnceLock<Option<u64>>,
}

impl Home {
    /// The arguments are what `--hermes-home` and `--profile` say.
    pub fn chosen(path: Option<&Path>, profile: Option<&str>) -> Self {
        let given = path
            .map(Path::to_owned)
            .or_else(path_in_variable)
            .unwrap_or_else(|| environment::home().join(".hermes"));
        let given = environment::absolute(&given);

        let mut flags = Vec::new();
        if path.is_some() {
            flags.push("--hermes-home".to_owned());
            flags.push(given.display().to_string());
        }
        if let Some(profile) = profile {
            flags.push("--profile".to_owned());
            flags.push(profile.to_owned());
        }
        Self {
            given,
            profile: profile.map(str::to_owned),
            flags,
            usual_prompt_tokens: OnceLock::new(),
        }
    }

    pub fn exists(&self) -> bool {
        self.given.is_dir()
    }

    /// Chooses as Hermes's own command line does: the named profile, else the one given by path,
    /// else the active one.
    pub fn folder(&self) -> Result<PathBuf, Error> {
        if !self.exists() {
            return Err(Error::NoHome(self.given.clone()));
        }
        let root_above = root_above(&self.given);
        if let Some(name) = &self.profile {
            return profile_folder(root_above.unwrap_or(&self.given), name);
        }
        if root_above.is_some() {
            return Ok(self.given.clone());
        }
        let active = files::read_regular_text(&self.given.join("active_profile"), 1 << 10);
        profile_folder(&self.given, active.as_deref().unwrap_or("default"))
    }

    /// Names the profile that is used only because it is the active one now.
    pub fn active_profile(&self) -> Option<String> {
        if self.profile.is_some() || root_above(&self.given).is_some() {
            return None;
        }
        let folder = self.folder().ok()?;
        let name = folder.file_name().filter(|_| folder != self.given);
        Some(name.map_or("default".into(), |name| name.to_string_lossy().into_owned()))
    }

    pub fn file(&self, name: &str) -> Result<PathBuf, Error> {
        Ok(self.folder()?.join(name))
    }

    /// Finds the provider of this name, or the one that most jobs use. It gives `None` if there is no home,
    /// or if the home has no such provider.
    pub fn provider(&self, name: Option<&str>) -> Result<Option<Provider>, Failure> {
        if !self.exists() {
            return Ok(None);
        }
        let profile = self
            .folder()
            .and_then(Profile::read)
            .map_err(Error::into_failure)?;
        let route = name.map_or_else(|| routes::busiest(&profile), ProviderRoute::to_provider);
        resolution::resolve_with_fallbacks(&profile, &route)
    }

    /// Nine in ten of the jobs' recent calls stay within this size.
    pub fn usual_prompt_tokens(&self) -> Option<u64> {
        let read = |folder: PathBuf| {
            agent_log::usual_prompt_tokens(&folder)
                .or_else(|| request_dumps::usual_prompt_tokens(&folder))
        };
        *self
            .usual_prompt_tokens
            .get_or_init(|| self.folder().ok().and_then(read))
    }

    /// Writes a `probe-runner` command line that acts on this home.
    pub fn command(&self, words: &[&str]) -> String {
        let mut line = vec!["probe-runner"];
        line.extend(words);
        line.extend(self.flags.iter().map(String::as_str));
        shell_line(line)
    }

    /// Writes a `hermes` command line that acts on this home.
    pub(crate) fn hermes_command(&self, words: &[&str]) -> String {
        let mut assignment = String::new();
        let mut line = vec!["hermes"];
        if !self.flags.is_empty()
            && let Ok(folder) = self.folder()
        {
            assignment = format!("HERMES_HOME={} ", shell_line([&*folder.to_string_lossy()]));
            // `HERMES_HOME` alone would follow the root's active profile.
            if root_above(&folder).is_none() {
                line.extend(["-p", "default"]);
            }
        }
        line.extend(words);
        assignment + &shell_line(line)
    }
}

fn path_in_variable() -> Option<PathBuf> {
    std::env::var_os("HERMES_HOME")
        .filter(|path| !path.is_empty())
        .map(PathBuf::from)
}

/// Gives the root, if this folder is `<root>/profiles/<name>`.
fn root_above(folder: &Path) -> Option<&Path> {
    folder
        .parent()
        .filter(|parent| parent.ends_with("profiles"))
        .and_then(Path::parent)
}

fn profile_folder(root: &Path, name: &str) -> Result<PathBuf, Error> {
    let name = name.trim().to_lowercase();
    if matches!(name.as_str(), "" | "default") {
        return Ok(root.to_owned());
    }
    let folder = root.join("profiles").join(&name);
    if name.contains(['/', '.']) || !folder.is_dir() {
        return Err(Error::NoProfile {
            name,
            root: root.to_owned(),
        });
    }
    Ok(folder)
}
