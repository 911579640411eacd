//! Which folder is the Hermes home.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use model::text::escape::shell_line;
use serde::{Deserialize, Serialize};
use warden::environment::{expand_home, home};
use warden::files;

/// Nothing is read until it is needed, so that a user with no Hermes pays nothing.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Home {
    given: PathBuf,
    profile: Option<String>,
    /// The flags that chose it, for the commands that we suggest.
    pub flags: Vec<String>,
}

impl Home {
    pub fn exists(&self) -> bool {
        self.given.is_dir()
    }

    /// As Hermes's own command line chooses: the named profile, else the one given by path, else the active one.
    pub fn folder(&self) -> Result<PathBuf> {
        ensure!(
            self.exists(),
            "there is no Hermes home at {}; name it with --hermes-home or HERMES_HOME",
            self.given.display()
        );
        let root_above = self
            .given
            .parent()
            .filter(|parent| parent.ends_with("profiles"))
            .and_then(Path::parent);
        let root = root_above.unwrap_or(&self.given);
        let profile = match &self.profile {
            Some(profile) => profile.clone(),
            None if root_above.is_some() => return Ok(self.given.clone()),
            None => {
                files::read_regular_text(&root.join("active_profile"), 1 << 10).unwrap_or_default()
            }
        };
        let profile = profile.trim().to_lowercase();
        if matches!(profile.as_str(), "" | "default") {
            return Ok(root.to_owned());
        }
        let folder = root.join("profiles").join(&profile);
        ensure!(
            !profile.contains(['/', '.']) && folder.is_dir(),
            "there is no Hermes profile `{profile}` in {}",
            root.display()
        );
        Ok(folder)
    }

    pub fn file(&self, name: &str) -> Result<PathBuf> {
        Ok(self.folder()?.join(name))
    }

    /// A `hermes` command line that acts on this home. `HERMES_HOME` alone would follow the root's active profile.
    pub fn hermes_command(&self, words: &[&str]) -> String {
        let chosen = self.folder().ok().filter(|_| !self.flags.is_empty());
        let is_root = chosen.as_ref().is_some_and(|folder| {
            !folder
                .parent()
                .is_some_and(|parent| parent.ends_with("profiles"))
        });
        let variable = chosen
            .map(|folder| format!("HERMES_HOME={} ", shell_line([&*folder.to_string_lossy()])));
        let start: &[&str] = if is_root {
            &["hermes", "-p", "default"]
        } else {
            &["hermes"]
        };
        variable.unwrap_or_default() + &shell_line(start.iter().chain(words).copied())
    }

    /// A `probe-runner` command line that acts on this home.
    pub fn command(&self, words: &[&str]) -> String {
        shell_line(
            ["probe-runner"]
                .iter()
                .chain(words)
                .copied()
                .chain(self.flags.iter().map(String::as_str)),
        )
    }
}

impl Home {
    /// The arguments are what `--hermes-home` and `--profile` say.
    pub fn chosen(path: Option<&Path>, profile: Option<&str>) -> Home {
        let variable = std::env::var_os("HERMES_HOME")
            .filter(|path| !path.is_empty())
            .map(PathBuf::from);
        let given = path
            .map(Path::to_owned)
            .or(variable)
            .map_or_else(|| home().join(".hermes"), |path| expand_home(&path));
        let given = std::path::absolute(&given).unwrap_or(given);
        let chosen = [
            ("--hermes-home", path.map(|_| given.display().to_string())),
            ("--profile", profile.map(str::to_owned)),
        ];
        let flags = chosen
            .into_iter()
            .filter_map(|(flag, value)| Some([flag.to_owned(), value?]))
            .flatten()
            .collect();
        Home {
            given,
            profile: profile.map(str::to_owned),
            flags,
        }
    }
}
