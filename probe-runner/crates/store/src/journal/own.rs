//! This process's runs are kept twice: in its journal in case it is killed, and in memory for its
//! own questions.
//!
//! A run is *running*, then *pending*, then *logged* by SQLite, and is forgotten once a checkpoint
//! has moved it into the database's own file.

use std::collections::{BTreeMap, HashSet};
use std::io;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use model::record::Record;

use super::file::{self, LockedFile};
use crate::folder::StateFolder;

/// A journal that is in use is rewritten once it holds this many runs that are safe elsewhere.
const FEWEST_WORTH_A_REWRITE: usize = 32;

/// The event loop and the store's thread share this. No method keeps it locked after it returns,
/// so neither ever waits here for SQLite.
pub struct OwnJournal {
    folder: StateFolder,
    runs: Mutex<Runs>,
}

#[derive(Default)]
struct Runs {
    file: Option<LockedFile>,
    running: BTreeMap<String, Arc<Record>>,
    pending: Vec<Arc<Record>>,
    /// This many of the pending runs had finished when a commit was last tried.
    offered: usize,
    /// These are the ids of pending runs whose results could not be written to the file.
    unjournalled: HashSet<String>,
    logged: Vec<Arc<Record>>,
    /// The file still has the lines of this many forgotten runs.
    forgotten: usize,
}

impl OwnJournal {
    pub fn new(folder: StateFolder) -> Self {
        Self {
            folder,
            runs: Mutex::default(),
        }
    }

    pub fn note(&self, record: &Record) -> io::Result<()> {
        let mut runs = self.runs();
        runs.running
            .insert(record.id.clone(), Arc::new(record.clone()));
        runs.append(&self.folder, record)
    }

    pub fn finish(&self, record: &Record) -> io::Result<()> {
        let mut runs = self.runs();
        runs.running.remove(&record.id);
        runs.pending.push(Arc::new(record.clone()));
        let appended = runs.append(&self.folder, record);
        if appended.is_err() {
            runs.unjournalled.insert(record.id.clone());
        }
        appended
    }

    /// Notes that the pending runs have had their chance to reach the database.
    pub fn mark_offered(&self) {
        let mut runs = self.runs();
        runs.offered = runs.pending.len();
    }

    /// Returns the pending runs for a commit. They stay pending until `mark_logged`.
    pub fn offer_pending(&self) -> Vec<Arc<Record>> {
        let mut runs = self.runs();
        runs.offered = runs.pending.len();
        runs.pending.clone()
    }

    /// Notes that SQLite has taken the runs that were last offered.
    pub fn mark_logged(&self) {
        let mut runs = self.runs();
        let offered = std::mem::take(&mut runs.offered);
        let taken: Vec<_> = runs.pending.drain(..offered).collect();
        for record in taken {
            runs.unjournalled.remove(&record.id);
            runs.logged.push(record);
        }
    }

    /// Makes the logged runs pending again, because the log is gone.
    pub fn mark_log_lost(&self) {
        let mut runs = self.runs();
        let logged = std::mem::take(&mut runs.logged);
        runs.pending.splice(..0, logged);
    }

    /// Forgets the logged runs, and removes or shortens the file.
    pub fn mark_checkpointed(&self) {
        let mut runs = self.runs();
        runs.forgotten += runs.logged.len();
        runs.logged.clear();
        let kept = runs.running.len() + runs.pending.len();
        if kept == 0 {
            runs.remove_file();
        } else if runs.forgotten >= kept.max(FEWEST_WORTH_A_REWRITE) {
            runs.rewrite_file(&self.folder);
        }
    }

    /// Says whether some finished run is not yet in the database's own file.
    pub fn has_results(&self) -> bool {
        let runs = self.runs();
        !runs.pending.is_empty() || !runs.logged.is_empty()
    }

    pub fn has_logged(&self) -> bool {
        !self.runs().logged.is_empty()
    }

    pub fn has_unjournalled(&self) -> bool {
        !self.runs().unjournalled.is_empty()
    }

    pub fn running(&self) -> Vec<Arc<Record>> {
        self.runs().running.values().cloned().collect()
    }

    /// Returns the running runs, and those that have finished since a commit was last tried.
    pub fn not_yet_offered(&self) -> Vec<Arc<Record>> {
        let runs = self.runs();
        let just_finished = &runs.pending[runs.offered..];
        runs.running
            .values()
            .chain(just_finished)
            .cloned()
            .collect()
    }

    /// Returns every run that the database does not have.
    pub fn unstored(&self) -> Vec<Arc<Record>> {
        let runs = self.runs();
        runs.running
            .values()
            .chain(&runs.pending)
            .cloned()
            .collect()
    }

    /// Lists every journal but this one.
    pub fn other_paths(&self) -> Vec<PathBuf> {
        // The list comes first, because the event loop may create our file at any time.
        let mut paths = file::list(&self.folder.journals());
        if let Some(own) = &self.runs().file {
            paths.retain(|path| path != own.path());
        }
        paths
    }

    fn runs(&self) -> MutexGuard<'_, Runs> {
        self.runs.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Runs {
    fn append(&mut self, folder: &StateFolder, record: &Record) -> io::Result<()> {
        if let Some(file) = &mut self.file
            && file.exists()
        {
            return file.append(record);
        }
        folder.create()?;
        let file = LockedFile::create(&folder.journals())?;
        self.file.insert(file).append(record)
    }

    fn remove_file(&mut self) {
        if let Some(file) = self.file.take() {
            file.remove();
        }
        self.forgotten = 0;
    }

    /// If this fails, the longer file still holds everything.
    fn rewrite_file(&mut self, folder: &StateFolder) {
        let Some(file) = &mut self.file else {
            return;
        };
        let kept = self.running.values().chain(&self.pending).map(Arc::as_ref);
        if file.rewrite(&folder.journals(), kept).is_ok() {
            self.forgotten = 0;
        }
    }
}
