//! These are the ways in which reading or changing the database can fail.

use std::io;
use std::path::{Path, PathBuf};

use rusqlite::ErrorCode;

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// This names the file that its source is about.
    #[error("{}", path.display())]
    InFile { path: PathBuf, source: Box<Error> },
    #[error(
        "the file is damaged or is not a database; move history.db* away to start a new history"
    )]
    NotADatabase,
    #[error("its log is damaged, and cannot be copied")]
    DamagedLogNotCopied(#[source] io::Error),
    #[error(
        "its format {found} is newer than this probe-runner knows ({known}); upgrade probe-runner"
    )]
    NewerFormat { found: usize, known: usize },
    #[error(transparent)]
    Io(#[from] io::Error),
    #[error(transparent)]
    Sqlite(#[from] rusqlite::Error),
    #[error(transparent)]
    Column(#[from] rusqlite::types::FromSqlError),
    #[error(transparent)]
    Json(#[from] serde_json::Error),
}

impl Error {
    pub(crate) fn in_file(self, path: &Path) -> Self {
        Self::InFile {
            path: path.to_owned(),
            source: Box::new(self),
        }
    }

    pub(crate) fn is_busy(&self) -> bool {
        match self {
            Self::Sqlite(error) => error.sqlite_error_code() == Some(ErrorCode::DatabaseBusy),
            _ => false,
        }
    }
}
