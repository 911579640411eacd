//! A skill is a file that teaches Hermes's agent a task.

use std::fs;
use std::path::PathBuf;

use warden::files;

use crate::cron::backups;
use crate::error::Error;
use crate::home::Home;

const FOLDER: &str = "skills/probe-runner";
const FILE: &str = "SKILL.md";

pub struct Installed {
    pub path: PathBuf,
    /// The agent or the user may have added to the skill, so one that differs is saved in this folder.
    pub backup: Option<PathBuf>,
}

pub fn install(home: &Home, text: &str) -> Result<Installed, Error> {
    let folder = home.file(FOLDER)?;
    let path = folder.join(FILE);
    let mut backup = None;
    if path.exists() {
        let earlier = files::read_regular_text(&path, 4 * files::MIB)
            .map_err(|cause| Error::unreadable(&path, cause))?;
        if earlier != text {
            backup = Some(backups::save_copies(&home.folder()?, &[(FILE, &earlier)])?);
        }
    }
    match fs::create_dir_all(&folder)
        .and_then(|()| files::write_atomically(&path, text.as_bytes(), 0o644))
    {
        Ok(()) => Ok(Installed { path, backup }),
        Err(source) => Err(Error::CannotWrite { path, source }),
    }
}
