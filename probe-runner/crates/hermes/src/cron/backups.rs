//! Each migration leaves a copy of `jobs.json`, and beside it a list of its changes. The list's
//! extension says whether it can still be undone.

use std::path::{Path, PathBuf};
use std::{fs, io};

use jiff::Timestamp;
use model::time::Millis;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use warden::files;

use super::pin::Pin;
use crate::error::Error;
use crate::loose_json;

const FOLDER: &str = "cron/probe-runner-backups";
const ATTACHMENT: &str = "attachment";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PinChange {
    pub id: String,
    /// This is the job's name.
    pub job: String,
    pub before: Pin,
    pub after: Pin,
}

pub struct PastChange {
    pub at: Millis,
    pub change: PinChange,
}

#[derive(Clone, Copy, PartialEq)]
pub enum ListKind {
    /// It lists a migration that is still in force.
    Undoable,
    /// It lists a migration that has been undone.
    Undone,
    /// It lists what an undo changed.
    Restored,
}

/// It names the two files of one backup, which need not exist yet.
pub struct Backup {
    folder: PathBuf,
    pub copy: PathBuf,
    list: PathBuf,
}

impl ListKind {
    const ALL: [Self; 3] = [Self::Undoable, Self::Undone, Self::Restored];

    fn extension(self) -> &'static str {
        match self {
            Self::Undoable => "undo",
            Self::Undone => "undone",
            Self::Restored => "restored",
        }
    }

    fn of(path: &Path) -> Option<Self> {
        let extension = path.extension()?;
        Self::ALL
            .into_iter()
            .find(|kind| extension == kind.extension())
    }
}

impl Backup {
    pub fn new(profile_folder: &Path, kind: ListKind) -> Self {
        let folder = profile_folder.join(FOLDER);
        let copy = folder.join(format!("{}.jobs.json", warden::id::new()));
        let list = copy.with_extension(kind.extension());
        Self { folder, copy, list }
    }

    pub fn save(&self, jobs_text: &str, changes: &[PinChange]) -> Result<(), Error> {
        self.write(jobs_text, changes)
            .map_err(|source| Error::CannotBackUp {
                path: self.copy.clone(),
                source,
            })
    }

    /// Saves what the caller needs to undo its own part.
    pub fn attach(&self, attachment: &Value) -> Result<(), Error> {
        let path = self.copy.with_extension(ATTACHMENT);
        files::write_atomically(&path, attachment.to_string().as_bytes(), 0o600)
            .map_err(|source| Error::CannotBackUp { path, source })
    }

    /// A list of changes that were never made would hide the migration before it from an undo.
    pub fn discard_list(&self) {
        // The failure may have come before the list was written.
        let _ = fs::remove_file(&self.list);
    }

    fn write(&self, jobs_text: &str, changes: &[PinChange]) -> io::Result<()> {
        fs::create_dir_all(&self.folder)?;
        files::write_atomically(&self.copy, jobs_text.as_bytes(), 0o600)?;
        files::write_atomically(&self.list, &serde_json::to_vec_pretty(changes)?, 0o600)
    }
}

/// Saves each text under its name in a new folder, and gives that.
pub fn save_copies(profile_folder: &Path, copies: &[(&str, &str)]) -> Result<PathBuf, Error> {
    let folder = profile_folder.join(FOLDER).join(warden::id::new());
    let save = |(name, text): &(&str, &str)| {
        files::write_atomically(&folder.join(name), text.as_bytes(), 0o600)
    };
    match fs::create_dir_all(&folder).and_then(|()| copies.iter().try_for_each(save)) {
        Ok(()) => Ok(folder),
        Err(source) => Err(Error::CannotBackUp {
            path: folder,
            source,
        }),
    }
}

pub fn latest_undoable(profile_folder: &Path) -> Option<PathBuf> {
    lists_oldest_first(profile_folder)
        .into_iter()
        .rfind(|list| ListKind::of(list) == Some(ListKind::Undoable))
}

pub fn attachment_of(list: &Path) -> Value {
    loose_json::read(&list.with_extension(ATTACHMENT))
}

pub fn mark_undone(list: &Path) -> Result<(), Error> {
    let renamed = list.with_extension(ListKind::Undone.extension());
    fs::rename(list, renamed).map_err(Error::CannotMarkUndone)
}

pub fn read_changes(list: &Path) -> Result<Vec<PinChange>, Error> {
    let text = files::read_regular_text(list, 64 * files::MIB)
        .map_err(|cause| Error::unreadable(list, cause))?;
    serde_json::from_str(&text).map_err(|cause| Error::unreadable(list, cause))
}

/// Gives every change that we have made, oldest first. It only helps to name the provider of a past
/// run, so a list that cannot be read is passed over.
pub fn history(profile_folder: &Path) -> Vec<PastChange> {
    let mut history = Vec::new();
    for list in lists_oldest_first(profile_folder) {
        if let Some(at) = written_at(&list)
            && let Ok(changes) = read_changes(&list)
        {
            history.extend(changes.into_iter().map(|change| PastChange { at, change }));
        }
    }
    history
}

/// The names start with an id, and ids sort by time.
fn lists_oldest_first(profile_folder: &Path) -> Vec<PathBuf> {
    let Ok(entries) = fs::read_dir(profile_folder.join(FOLDER)) else {
        return Vec::new();
    };
    let mut lists: Vec<_> = entries
        .flatten()
        .map(|entry| entry.path())
        .filter(|path| ListKind::of(path).is_some())
        .collect();
    lists.sort();
    lists
}

fn written_at(path: &Path) -> Option<Millis> {
    let modified = path.metadata().ok()?.modified().ok()?;
    Some(Timestamp::try_from(modified).ok()?.as_millisecond())
}
