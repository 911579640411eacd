//! This module collects the journals whose writers have gone. Several processes may import one, and
//! ids keep that harmless.

use std::fs;
use std::path::{Path, PathBuf};

use model::record::Record;

use super::contents::Contents;
use super::file::{FoundFile, Writer};

#[derive(Default)]
pub struct Abandoned {
    /// These are in the order in which they ended.
    pub records: Vec<Record>,
    /// Each journal with a damaged line has been copied to one of these.
    pub damaged_copies: Vec<PathBuf>,
    paths: Vec<PathBuf>,
}

impl Abandoned {
    pub fn among(paths: Vec<PathBuf>) -> Self {
        let mut abandoned = Self::default();
        for path in paths {
            abandoned.take_in(path);
        }
        abandoned.records.sort_by_key(Record::ended_at);
        abandoned
    }

    pub fn remove_files(self) {
        for path in self.paths {
            let _ = fs::remove_file(path);
        }
    }

    fn take_in(&mut self, path: PathBuf) {
        let Some((_locked, contents)) = read_if_abandoned(&path) else {
            return;
        };
        let copy = path.with_extension("damaged");
        if contents.is_damaged && !copy.exists() {
            if fs::copy(&path, &copy).is_err() {
                return;
            }
            self.damaged_copies.push(copy);
        }
        if contents.records.is_empty() {
            // We still hold the lock, so a writer that is about to take it notices.
            let _ = fs::remove_file(&path);
        } else {
            self.records.extend(contents.records.into_values());
            self.paths.push(path);
        }
    }
}

/// Reads the records of abandoned journals, and changes nothing.
pub fn left_behind(paths: &[PathBuf]) -> Vec<Record> {
    paths
        .iter()
        .filter_map(|path| read_if_abandoned(path))
        .flat_map(|(_, contents)| contents.records.into_values())
        .collect()
}

fn read_if_abandoned(path: &Path) -> Option<(FoundFile, Contents)> {
    let mut file = FoundFile::open(path).ok()?;
    if file.writer == Writer::Living {
        return None;
    }
    let bytes = file.read().ok()?;
    let contents = Contents::parse(&bytes).ok()?;
    Some((file, contents))
}
