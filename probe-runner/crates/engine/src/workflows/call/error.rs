//! These errors stop a `call` before any unit is sent. A fault of one unit is that unit's result instead.

use std::io;
use std::path::PathBuf;

use model::finding::Failure;

use crate::context::GeneralMistake;
use crate::session::StartError;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Mistake(#[from] GeneralMistake),
    #[error(transparent)]
    Start(#[from] StartError),
    #[error("{}\n{}", .0.summary, .0.advice.as_deref().unwrap_or_default())]
    NoProvider(Failure),
    #[error("cannot read {}", path.display())]
    Unreadable { path: PathBuf, source: io::Error },
    #[error("{} is not a file", .0.display())]
    NotAFile(PathBuf),
    #[error("{} and {} have the same name, and would share one reply", first.display(), second.display())]
    SameName { first: PathBuf, second: PathBuf },
    #[error("cannot create {}", path.display())]
    CannotCreate { path: PathBuf, source: io::Error },
    #[error("another `call` is writing to {}", .0.display())]
    FolderInUse(PathBuf),
}
