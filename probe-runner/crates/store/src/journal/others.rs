//! This module follows the journals of other processes, and parses only what they have added.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use model::reason::Reason;
use model::record::Record;

use super::contents::Contents;
use super::file::{FoundFile, Writer};

#[derive(Default)]
pub struct OtherJournals(HashMap<PathBuf, Followed>);

struct Followed {
    writer: Writer,
    /// Comparing these shows a rewrite. An inode's number would not, since it is given out again.
    bytes: Vec<u8>,
    contents: Contents,
}

impl OtherJournals {
    /// Catches up with the journals at `paths`, and forgets all others.
    pub fn refresh(&mut self, paths: Vec<PathBuf>) {
        let mut earlier = std::mem::take(&mut self.0);
        for path in paths {
            if let Some(followed) = Followed::read(&path, earlier.remove(&path)) {
                self.0.insert(path, followed);
            }
        }
    }

    /// Returns every run, whether or not its writer lives.
    pub fn all(&self) -> Vec<&Record> {
        each_run_once(self.0.values())
    }

    /// Returns the runs that a living process has not finished.
    pub fn running(&self) -> Vec<&Record> {
        let journals = self.0.values();
        let mut runs = each_run_once(journals.filter(|journal| journal.writer == Writer::Living));
        runs.retain(|run| run.reason == Reason::Lost);
        runs
    }
}

/// A run is in two files while its journal is being rewritten.
fn each_run_once<'a>(journals: impl Iterator<Item = &'a Followed>) -> Vec<&'a Record> {
    let mut runs: Vec<_> = journals
        .flat_map(|journal| journal.contents.records.values())
        .collect();
    runs.sort_by_key(|run| &run.id);
    runs.dedup_by_key(|run| &run.id);
    runs
}

impl Followed {
    /// Returns `None` for a journal that is gone, or is not for us to read.
    fn read(path: &Path, earlier: Option<Self>) -> Option<Self> {
        let mut file = FoundFile::open(path).ok()?;
        let bytes = file.read().ok()?;
        let contents = match earlier {
            Some(earlier) if bytes.starts_with(&earlier.bytes) => earlier.continued_by(&bytes)?,
            _ => Contents::parse(&bytes).ok()?,
        };
        Some(Self {
            writer: file.writer,
            bytes,
            contents,
        })
    }

    fn continued_by(mut self, bytes: &[u8]) -> Option<Contents> {
        if bytes.len() > self.bytes.len() {
            // The last line may have been only half written.
            let last_line = self.bytes.iter().rposition(|byte| *byte == b'\n');
            self.contents.add(&bytes[last_line.unwrap_or(0)..]).ok()?;
        }
        Some(self.contents)
    }
}
