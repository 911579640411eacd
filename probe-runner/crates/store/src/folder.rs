//! This module says where things are in the state folder.

use std::fs::DirBuilder;
use std::io;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

#[derive(Clone)]
pub struct StateFolder(PathBuf);

impl StateFolder {
    pub fn new(path: PathBuf) -> Self {
        Self(path)
    }

    pub fn path(&self) -> &Path {
        &self.0
    }

    pub fn database(&self) -> PathBuf {
        self.0.join("history.db")
    }

    /// SQLite gives its write-ahead log this name.
    pub fn log(&self) -> PathBuf {
        self.0.join("history.db-wal")
    }

    pub fn journals(&self) -> PathBuf {
        self.0.join("journal")
    }

    pub fn locks(&self) -> PathBuf {
        self.0.join("locks")
    }

    pub fn create(&self) -> io::Result<()> {
        DirBuilder::new()
            .recursive(true)
            .mode(0o700)
            .create(self.journals())
    }

    pub fn is_log_empty(&self) -> bool {
        self.log().metadata().is_ok_and(|log| log.len() == 0)
    }
}
