//! A first configuration never replaces anything.

use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

/// The user may well go on to write a key into it.
const OWNER_ONLY: u32 = 0o600;

#[derive(Debug, thiserror::Error)]
pub enum SaveError {
    #[error(
        "{} already exists, and was left alone; `init --print` shows what would be written",
        .0.display()
    )]
    Exists(PathBuf),
    #[error("cannot write {}", path.display())]
    CannotWrite { path: PathBuf, source: io::Error },
}

/// A link that leads nowhere also counts as being there.
pub fn require_vacant(path: &Path) -> Result<(), SaveError> {
    if path.symlink_metadata().is_ok() {
        return Err(SaveError::Exists(path.to_owned()));
    }
    Ok(())
}

pub fn save(path: &Path, text: &str) -> Result<(), SaveError> {
    create(path, text).map_err(|source| SaveError::CannotWrite {
        path: path.to_owned(),
        source,
    })
}

fn create(path: &Path, text: &str) -> io::Result<()> {
    if let Some(folder) = path.parent() {
        fs::create_dir_all(folder)?;
    }
    let mut file = File::options()
        .write(true)
        .create_new(true)
        .mode(OWNER_ONLY)
        .open(path)?;
    file.write_all(text.as_bytes())
}
