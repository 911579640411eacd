//! These are the ways in which reading or editing a home fails.

use std::io;
use std::net::SocketAddr;
use std::path::{Path, PathBuf};

use model::finding::Failure;
use model::text::errors::with_causes;
use nix::errno::Errno;
use warden::environment::EnvFileError;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("there is no Hermes home at {}; name it with --hermes-home or HERMES_HOME", .0.display())]
    NoHome(PathBuf),
    #[error("there is no Hermes profile `{name}` in {}", root.display())]
    NoProfile { name: String, root: PathBuf },

    #[error("cannot read {}", path.display())]
    Unreadable { path: PathBuf, source: ReadError },
    #[error("cannot read {}: {}", path.display(), errno.desc())]
    Forbidden { path: PathBuf, errno: Errno },
    #[error(transparent)]
    EnvFile(#[from] EnvFileError),
    #[error("{} is half-written or damaged", path.display())]
    DamagedJobs {
        path: PathBuf,
        source: serde_json::Error,
    },
    #[error("{} has no list of jobs; it may be from a version of Hermes that we do not know", .0.display())]
    NoJobList(PathBuf),
    #[error("cannot read Hermes's ledger {}", path.display())]
    UnreadableLedger { path: PathBuf, source: LedgerError },
    #[error("{} keeps changing; try again", .0.display())]
    LedgerKeepsChanging(PathBuf),

    #[error("Hermes has no job `{name}`{suggestion}")]
    NoJob { name: String, suggestion: String },
    #[error("several Hermes jobs are named `{name}`; use an id: {}", ids.join(", "))]
    AmbiguousJob { name: String, ids: Vec<String> },
    /// The caller's rules for a job have this mistake, so its runs cannot be judged.
    #[error("{0}")]
    MistakeInRules(String),

    #[error("cannot open {}", path.display())]
    CannotOpenLock { path: PathBuf, source: io::Error },
    #[error("{} is locked by another process; nothing was changed", .0.display())]
    Locked(PathBuf),
    #[error("cannot write {}", path.display())]
    CannotWrite { path: PathBuf, source: io::Error },

    #[error("{} is not UTF-8, so it was left alone", .0.display())]
    NotUtf8(PathBuf),
    #[error("{setting} in {} is shared with another setting or oddly quoted; write it out by itself", path.display())]
    CannotEdit { path: PathBuf, setting: String },
    #[error("Hermes is behind the guard at {0}; `hermes guard --undo` takes it out of that one")]
    BehindAnotherGuard(SocketAddr),
    #[error(
        "the profile has no probe-runner-guard.json, so there is nothing to undo; if that was lost, cron/probe-runner-backups has the old files"
    )]
    NotGuarded,
    #[error("there is no migration to undo")]
    NothingToUndo,
    #[error("the home changed after the plan was made; nothing was written, so run this again")]
    ChangedSincePlan,
    #[error("cannot back up to {}; nothing was changed", path.display())]
    CannotBackUp { path: PathBuf, source: io::Error },
    #[error("jobs.json does not hold what we wrote: something overwrote it without the lock")]
    Overwritten,
    #[error(transparent)]
    CannotMarkUndone(io::Error),
}

/// This says why a text file could not be read.
#[derive(Debug, thiserror::Error)]
pub enum ReadError {
    #[error(transparent)]
    Io(#[from] io::Error),
    #[error(transparent)]
    Json(#[from] serde_json::Error),
    #[error(transparent)]
    Yaml(#[from] Box<serde_saphyr::Error>),
    #[error("it is not a map of settings")]
    NotAMap,
}

/// This says why the ledger could not be read.
#[derive(Debug, thiserror::Error)]
pub enum LedgerError {
    #[error(transparent)]
    Io(#[from] io::Error),
    #[error(transparent)]
    Sqlite(#[from] rusqlite::Error),
    #[error("the path is not absolute")]
    RelativePath,
    #[error("it may be from a version of Hermes that we do not know")]
    UnknownSchema(#[source] rusqlite::Error),
    #[error("{0:?} is not a time")]
    NotATime(String),
}

impl Error {
    /// A home that cannot be read is a fault of the set-up, and says nothing about any provider.
    pub fn into_failure(self) -> Failure {
        Failure::config(with_causes(&self))
    }

    pub(crate) fn unreadable(path: &Path, cause: impl Into<ReadError>) -> Self {
        Self::Unreadable {
            path: path.to_owned(),
            source: cause.into(),
        }
    }
}
