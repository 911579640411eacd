//! The state folder. A run lives in a locked journal until its record is in the database, and any later command
//! imports journals whose lock is free. So a SIGKILL, a locked database and fifty writers are one case.
//!
//! No failure here stops a run: it becomes a warning.

mod database;
mod journal;
mod locks;
mod policy_state;
mod queries;

use std::cell::{Cell, OnceCell, RefCell};
use std::collections::{HashMap, HashSet};
use std::fs::DirBuilder;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::Context;
use probes::naps::Naps;

#[cfg(test)]
pub use self::database::DEFAULT_RETENTION;
pub use self::database::Database;
use self::database::Patience;
use self::journal::Journal;
pub use self::locks::Claim;
use self::locks::Locks;
pub use self::policy_state::{BreakerEvent, JobRun};
pub use self::queries::{Brief, Filter};
use crate::clock;
use crate::record::Record;

pub struct Store {
    folder: PathBuf,
    /// False under `--no-record`, when nothing in the folder is created or changed.
    recording: bool,
    retention: Option<Duration>,
    journal: RefCell<Option<Journal>>,
    locks: Locks,
    database: OnceCell<Database>,
    /// Stands in for a database that does not exist yet.
    empty: OnceCell<Database>,
    patience: Patience,
    /// Finished, and not yet in the database.
    pending: RefCell<Vec<Record>>,
    /// The ids of runs that are in the journal and have not finished.
    running: RefCell<HashSet<String>>,
    warmed_up: Cell<bool>,
    warned: Cell<bool>,
}

impl Store {
    /// Touches nothing yet. With no `retention`, the last one that was configured applies.
    pub fn at(folder: PathBuf, retention: Option<Duration>) -> Self {
        Self {
            locks: Locks::new(folder.join("locks")),
            folder,
            recording: true,
            retention,
            journal: RefCell::default(),
            database: OnceCell::new(),
            empty: OnceCell::new(),
            patience: Patience::default(),
            pending: RefCell::default(),
            running: RefCell::default(),
            warmed_up: Cell::new(false),
            warned: Cell::new(false),
        }
    }

    pub fn without_recording(self) -> Self {
        Self { recording: false, ..self }
    }

    pub fn is_recording(&self) -> bool {
        self.recording
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// Takes the lock on a name until the claim is dropped, or returns `None` if it is taken. With no name, or no
    /// way to lock, the claim is granted.
    pub fn claim(&self, name: Option<&str>) -> Option<Claim<'_>> {
        match name.filter(|_| self.recording) {
            None => Some(Claim::NONE),
            Some(name) => self.locks.claim(name, || self.create_folder()).unwrap_or_else(|error| {
                self.warn(format_args!("cannot lock in {}, so overlaps go unnoticed: {error}", self.folder.display()));
                Some(Claim::NONE)
            }),
        }
    }

    /// Like `claim`, but waits a while for a name that is taken.
    pub async fn claim_within(&self, name: &str, limit: Duration) -> Option<Claim<'_>> {
        let give_up = Instant::now() + limit;
        loop {
            match self.claim(Some(name)) {
                None if Instant::now() < give_up => tokio::time::sleep(Duration::from_millis(3)).await,
                claim => return claim,
            }
        }
    }

    /// Journals the record that stands if we are killed before the run finishes.
    pub fn note(&self, record: &Record) {
        self.running.borrow_mut().insert(record.id.clone());
        self.append(record);
    }

    pub fn finish(&self, record: &Record) {
        self.running.borrow_mut().remove(&record.id);
        if self.recording {
            self.append(record);
            self.pending.borrow_mut().push(record.clone());
        }
    }

    /// Moves finished and abandoned records to the database.
    pub fn commit(&self) {
        if !self.pending.borrow().is_empty() {
            self.catch_up();
        }
    }

    /// Never waits for another writer, and says nothing: a later `commit` will.
    pub fn commit_if_free(&self) {
        let _ = self.patience.suspended(|| self.try_commit());
    }

    /// Opens the database while a task runs, so that committing is quick.
    pub fn warm_up(&self) {
        if self.recording && !self.warmed_up.replace(true) {
            // The warden was woken on our core, and would otherwise wait there until this is done.
            std::thread::yield_now();
            let _ = self.patience.suspended(|| self.database().and_then(Database::prepare_to_add));
        }
    }

    /// The database with everything imported that can be. An empty one if nothing was ever recorded.
    pub fn read(&self) -> anyhow::Result<&Database> {
        let unused = || !self.folder.join(database::FILE).try_exists().unwrap_or(true);
        if self.database.get().is_none() && unused() && !(self.recording && self.journals().exists()) {
            return Ok(self.empty.get_or_init(Database::empty));
        }
        let database = self.database()?;
        if self.recording {
            self.catch_up();
        }
        Ok(database)
    }

    /// The database, created if need be, for a command whose job is to change it.
    pub fn write(&self) -> anyhow::Result<&Database> {
        self.database()?;
        self.read()
    }

    /// Like `read`, for decisions that must go ahead without history if need be.
    pub fn consult<T>(&self, question: impl FnOnce(&Database) -> anyhow::Result<T>) -> Option<T> {
        self.read().and_then(question).inspect_err(|error| self.warn(format_args!("{error:#}"))).ok()
    }

    /// The latest state of each run that a living process has journalled. Unfinished ones read `lost`.
    pub fn in_flight(&self) -> Vec<Record> {
        journal::live(&self.journals())
    }

    /// Earlier processes' results that a locked database has kept in the journal.
    pub fn waiting(&self) -> Vec<Record> {
        journal::abandoned(&self.journals(), self.journal.borrow().as_ref()).1
    }

    /// What probes have spent on a provider in the last 24 hours, counting runs that are still going.
    pub fn tokens_spent(&self, provider: &str) -> u64 {
        // Journals first: a record that moves in between is then seen twice, which ids sort out, instead of never.
        let (in_flight, since) = (self.in_flight(), clock::now() - clock::span(clock::DAY));
        let pending = self.pending.borrow().clone();
        let unstored: HashMap<_, _> = in_flight.iter().chain(&pending).map(|record| (&record.id, record)).collect();
        let stored = self.consult(|database| database.tokens_spent(provider, since, unstored.keys().copied()));
        let attempts = unstored.values().filter(|record| record.kind == "llm").flat_map(|record| &record.attempts);
        let recent =
            attempts.filter(|attempt| attempt.provider.as_deref() == Some(provider) && attempt.started_at.0 >= since);
        recent.filter_map(|attempt| attempt.tokens).fold(stored.unwrap_or(0), u64::saturating_add)
    }

    pub fn naps(&self) -> Naps {
        let stored = Naps::any_since_boot().then(|| self.consult(Database::naps)).flatten();
        let mut naps = stored.unwrap_or_default();
        naps.update();
        naps
    }

    fn catch_up(&self) {
        if let Err(error) = self.try_commit() {
            let waiting =
                if self.journals().is_dir() { "; results wait in its journal until this is fixed" } else { "" };
            self.warn(format_args!(
                "cannot record: {}{waiting}",
                error.chain().take(2).map(ToString::to_string).collect::<Vec<_>>().join(": ")
            ));
        }
    }

    fn try_commit(&self) -> anyhow::Result<()> {
        if !self.recording {
            return Ok(());
        }
        let database = self.database()?;
        let mut journal = self.journal.borrow_mut();
        let (paths, mut records) = journal::abandoned(&self.journals(), journal.as_ref());
        let mut pending = self.pending.borrow_mut();
        if !records.is_empty() || !pending.is_empty() {
            records.sort_by_key(Record::ended_at);
            database
                .add(records.iter().chain(&*pending), self.retention)
                .with_context(|| self.folder.join(database::FILE).display().to_string())?;
            self.patience.refill();
        }
        pending.clear();
        paths.iter().for_each(|path| _ = std::fs::remove_file(path));
        if self.running.borrow().is_empty() {
            journal.take().into_iter().for_each(Journal::remove);
        }
        Ok(())
    }

    fn append(&self, record: &Record) {
        let mut journal = self.journal.borrow_mut();
        let mut append = || {
            if journal.is_none() {
                self.create_folder()?;
                *journal = Some(Journal::create(&self.journals())?);
            }
            journal.iter_mut().try_for_each(|journal| journal.append(record))
        };
        if let Err(error) = if self.recording { append() } else { Ok(()) } {
            self.warn(format_args!("cannot record in {}: {error}", self.folder.display()));
        }
    }

    fn database(&self) -> anyhow::Result<&Database> {
        if let Some(database) = self.database.get() {
            return Ok(database);
        }
        let path = self.folder.join(database::FILE);
        // If the folder cannot be made, opening the file says so.
        let _ = self.recording.then(|| self.create_folder());
        let database = Database::open(&path, &self.patience).with_context(|| path.display().to_string())?;
        Ok(self.database.get_or_init(|| database))
    }

    fn create_folder(&self) -> std::io::Result<()> {
        DirBuilder::new().recursive(true).mode(0o700).create(self.journals())
    }

    fn journals(&self) -> PathBuf {
        self.folder.join("journal")
    }

    fn warn(&self, problem: std::fmt::Arguments) {
        if !self.warned.replace(true) {
            crate::output::say(format_args!("warning: {problem}"));
        }
    }
}
