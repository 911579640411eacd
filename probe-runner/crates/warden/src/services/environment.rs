//! This process has a home folder, and variables of its own.

use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use model::variables::{Precedence, SyntaxError, Variables};

use super::files;

#[derive(Debug, thiserror::Error)]
pub enum EnvFileError {
    #[error("cannot read {}", .0.display())]
    Unreadable(PathBuf, #[source] io::Error),
    #[error("cannot read {}", .0.display())]
    Malformed(PathBuf, #[source] SyntaxError),
}

pub fn home() -> PathBuf {
    std::env::home_dir().unwrap_or_else(|| "/".into())
}

/// Gives `$variable/probe-runner`, or else `~/fallback/probe-runner`.
pub fn xdg_folder(variable: &str, fallback: &str) -> PathBuf {
    let base = match std::env::var_os(variable).map(PathBuf::from) {
        Some(base) if base.is_absolute() => base,
        _ => home().join(fallback),
    };
    base.join("probe-runner")
}

pub fn expand_home(path: &Path) -> PathBuf {
    match path.strip_prefix("~") {
        Ok(rest) => home().join(rest),
        Err(_) => path.to_owned(),
    }
}

pub fn absolute(path: &Path) -> PathBuf {
    let path = expand_home(path);
    std::path::absolute(&path).unwrap_or(path)
}

/// Gives the variables of the environment alone.
pub fn variables() -> Variables {
    Variables::of_environment(|name| std::env::var(name).ok())
}

/// Gives the variables of the environment and of a `.env` file. `wait` is how long the file may take, if it is a pipe.
pub fn variables_with_file(
    path: &Path,
    precedence: Precedence,
    wait: Duration,
) -> Result<Variables, EnvFileError> {
    let text = files::read_text_within(path, files::MIB, wait)
        .map_err(|error| EnvFileError::Unreadable(path.to_owned(), error))?;
    variables()
        .with_file(path, &text, precedence)
        .map_err(|error| EnvFileError::Malformed(path.to_owned(), error))
}
