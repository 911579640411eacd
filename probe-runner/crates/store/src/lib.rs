//! The state folder. A run lives in a locked journal until its record is in the database's own file, and any later command
//! imports journals whose lock is free. So a SIGKILL, a locked database and fifty writers are one case.
//!
//! No failure here stops a run: it becomes a warning.

mod database;
mod journal;
mod locks;
mod log_damage;
mod policy_state;
mod pruning;
mod queries;

use std::cell::{Cell, RefCell};
use std::collections::{HashMap, HashSet};
use std::fs::DirBuilder;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::time::{Duration, Instant};

use anyhow::Context;
use model::kind::Kind;
use model::record::Record;
use model::sleep_log::SleepLog;
use model::time;
use warden::clock;

use crate::database::Patience;
use crate::journal::Journal;
use crate::locks::Locks;

pub use crate::database::Database;
pub use crate::locks::Claim;
pub use crate::policy_state::{BreakerEvent, JobRun};
pub use crate::pruning::RetentionSource;
pub use crate::queries::Filter;

pub struct Store {
    folder: PathBuf,
    /// False under `--no-record`, when nothing in the folder is created or changed.
    recording: bool,
    retention: RetentionSource,
    journal: RefCell<Option<Journal>>,
    locks: Locks,
    database: RefCell<Option<Rc<Database>>>,
    patience: Patience,
    /// Finished, and not yet in the database.
    pending: RefCell<Vec<Record>>,
    /// The ids of runs that are in the journal and have not finished.
    running: RefCell<HashSet<String>>,
    warmed_up: Cell<bool>,
    /// Some finished run could not be written to the journal.
    has_unjournalled: Cell<bool>,
    warned_of: RefCell<HashSet<Trouble>>,
    on_warning: OnWarning,
}

/// It hears of each trouble that does not stop a run.
pub type OnWarning = Box<dyn Fn(&dyn std::fmt::Display) + Send + Sync>;

/// Each is told once, and none hides another.
#[derive(PartialEq, Eq, Hash)]
enum Trouble {
    Locking,
    Journalling,
    Recording,
    Loss,
    Reading,
    Damage,
    Vanishing,
}

impl Store {
    /// Touches nothing yet.
    pub fn at(folder: PathBuf, retention: RetentionSource, on_warning: OnWarning) -> Self {
        Self {
            on_warning,
            locks: Locks::new(folder.join("locks")),
            folder,
            recording: true,
            retention,
            journal: RefCell::default(),
            database: RefCell::default(),
            patience: Patience::default(),
            pending: RefCell::default(),
            running: RefCell::default(),
            warmed_up: Cell::new(false),
            has_unjournalled: Cell::new(false),
            warned_of: RefCell::default(),
        }
    }

    pub fn without_recording(mut self) -> Self {
        self.recording = false;
        self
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
            Some(name) => self
                .locks
                .claim(name, || self.create_folder())
                .unwrap_or_else(|error| {
                    self.warn(
                        Trouble::Locking,
                        format_args!(
                            "cannot lock in {}, so overlaps go unnoticed: {error}",
                            self.folder.display()
                        ),
                    );
                    Some(Claim::NONE)
                }),
        }
    }

    /// Like `claim`, but waits a while for a name that is taken.
    pub async fn claim_within(&self, name: &str, limit: Duration) -> Option<Claim<'_>> {
        let give_up = Instant::now() + limit;
        loop {
            match self.claim(Some(name)) {
                None if Instant::now() < give_up => {
                    tokio::time::sleep(Duration::from_millis(3)).await
                }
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
            if !self.append(record) {
                self.has_unjournalled.set(true);
            }
            self.pending.borrow_mut().push(record.clone());
        }
    }

    /// Moves finished and abandoned records to the database.
    pub fn commit(&self) {
        if !self.pending.borrow().is_empty() {
            self.catch_up();
        }
    }

    /// Leaves nothing in the database's log alone, if no other process is in the way.
    pub fn settle(&self) {
        let database = self.database.borrow().clone();
        if database
            .filter(|_| self.recording)
            .is_some_and(|database| database.checkpoint())
        {
            self.retire_journal();
        }
    }

    /// Restores records, and returns how many were new.
    pub fn import(
        &self,
        records: impl Iterator<Item = anyhow::Result<Record>>,
    ) -> anyhow::Result<usize> {
        self.write()?.import(records, &self.retention)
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
            let _ = self.patience.suspended(|| {
                self.database()
                    .and_then(|database| database.prepare_to_add())
            });
        }
    }

    /// The database with everything imported that can be. An empty one if nothing was ever recorded.
    pub fn read(&self) -> anyhow::Result<Rc<Database>> {
        if self.is_unused() {
            return Ok(Database::empty().into());
        }
        let database = self.database()?;
        if self.recording {
            self.catch_up();
        }
        Ok(database)
    }

    /// The database, created if need be, for a command whose job is to change it.
    pub fn write(&self) -> anyhow::Result<Rc<Database>> {
        self.database()?;
        self.read()
    }

    /// Like `read`, for decisions that must go ahead without history if need be.
    pub fn consult<T>(&self, question: impl FnOnce(&Database) -> anyhow::Result<T>) -> Option<T> {
        self.or_warn(self.read().and_then(|database| question(&database)))
    }

    /// The latest state of each run that a living process has journalled. Unfinished ones read `lost`.
    pub fn in_flight(&self) -> Vec<Record> {
        journal::live(&self.journals())
    }

    /// Earlier processes' results that a locked database has kept in the journal.
    pub fn waiting(&self, database: &Database) -> Vec<Record> {
        let mut records = journal::left_behind(&self.journals());
        records.retain(|record| !database.has(&record.id).unwrap_or(false));
        records
    }

    /// Opens the database if there is one, which may have to wait for a lock.
    pub fn open(&self) {
        if !self.is_unused() {
            self.or_warn(self.database());
        }
    }

    /// What probes have spent on a provider in the last 24 hours, counting runs that are not yet in the database.
    /// Once the store is open, this waits for no writer.
    pub fn tokens_spent(&self, provider: &str) -> u64 {
        // Journals first: a record that moves in between is then seen twice, which ids sort out, instead of never.
        let journalled = journal::all(&self.journals());
        let since = clock::now() - time::millis(time::DAY);
        let pending = self.pending.borrow().clone();
        let unstored: HashMap<_, _> = journalled
            .iter()
            .chain(&pending)
            .map(|record| (&record.id, record))
            .collect();
        let ask = || {
            self.database()?
                .tokens_spent(provider, since, unstored.keys().copied())
        };
        let stored = if self.is_unused() {
            None
        } else {
            self.or_warn(ask())
        };
        let attempts = unstored
            .values()
            .filter(|record| record.kind == Kind::LLM)
            .flat_map(|record| &record.attempts);
        let recent = attempts.filter(|attempt| {
            attempt.provider.as_deref() == Some(provider) && attempt.started_at.0 >= since
        });
        recent
            .filter_map(|attempt| attempt.tokens)
            .fold(stored.unwrap_or(0), u64::saturating_add)
    }

    pub fn sleep_log(&self) -> SleepLog {
        let stored = clock::has_slept_since_boot()
            .then(|| self.consult(Database::sleep_log))
            .flatten();
        let mut sleep_log = stored.unwrap_or_default();
        warden::clock::update_sleep_log(&mut sleep_log);
        sleep_log
    }

    fn is_unused(&self) -> bool {
        let is_absent = || {
            self.folder
                .join(database::FILE)
                .try_exists()
                .is_ok_and(|exists| !exists)
        };
        self.database.borrow().is_none()
            && is_absent()
            && !(self.recording && self.journals().exists())
    }

    fn catch_up(&self) {
        let Err(error) = self.try_commit() else {
            return;
        };
        let cause = error
            .chain()
            .take(2)
            .map(ToString::to_string)
            .collect::<Vec<_>>()
            .join(": ");
        if self.has_unjournalled.get() {
            self.warn(
                Trouble::Loss,
                format_args!("this run is not recorded, and its result is lost: {cause}"),
            );
        } else if self.journals().is_dir() {
            self.warn(
                Trouble::Recording,
                format_args!(
                    "cannot record: {cause}; results wait in its journal until this is fixed"
                ),
            );
        }
    }

    fn try_commit(&self) -> anyhow::Result<()> {
        if !self.recording {
            return Ok(());
        }
        let path = self.folder.join(database::FILE);
        if self
            .database
            .borrow_mut()
            .take_if(|database| !database.is_at(&path))
            .is_some()
        {
            self.warn(
                Trouble::Vanishing,
                format_args!("{} or its log was removed during the run", path.display()),
            );
        }
        let database = self.database()?;
        let mut abandoned = journal::abandoned(&self.journals(), self.journal.borrow().as_ref());
        for kept in &abandoned.damaged {
            self.warn(
                Trouble::Damage,
                format_args!(
                    "a journal is damaged, and a result may be lost; it is kept as {}",
                    kept.display()
                ),
            );
        }
        if abandoned.records.is_empty() && self.pending.borrow().is_empty() {
            return Ok(());
        }
        abandoned.records.sort_by_key(Record::ended_at);
        database
            .add(
                abandoned.records.iter().chain(&*self.pending.borrow()),
                &self.retention,
            )
            .with_context(|| path.display().to_string())?;
        self.patience.refill();
        self.pending.borrow_mut().clear();
        self.has_unjournalled.set(false);
        // Until then the journals are the second copy, since one damaged byte loses all that follows it in the log.
        if database.checkpoint() {
            for path in abandoned.paths {
                let _ = std::fs::remove_file(path);
            }
            self.retire_journal();
        }
        Ok(())
    }

    fn retire_journal(&self) {
        if self.running.borrow().is_empty()
            && self.pending.borrow().is_empty()
            && let Some(journal) = self.journal.take()
        {
            journal.remove();
        }
    }

    /// False if it could not be written.
    fn append(&self, record: &Record) -> bool {
        let append = || {
            let mut journal = self.journal.borrow_mut();
            match journal.as_mut().filter(|journal| journal.exists()) {
                Some(journal) => journal.append(record),
                None => {
                    self.create_folder()?;
                    journal
                        .insert(Journal::create(&self.journals())?)
                        .append(record)
                }
            }
        };
        let result = if self.recording { append() } else { Ok(()) };
        if let Err(error) = &result {
            self.warn(
                Trouble::Journalling,
                format_args!(
                    "cannot write a journal in {}: {error}",
                    self.folder.display()
                ),
            );
        }
        result.is_ok()
    }

    fn database(&self) -> anyhow::Result<Rc<Database>> {
        if let Some(database) = &*self.database.borrow() {
            return Ok(database.clone());
        }
        let path = self.folder.join(database::FILE);
        // If the folder cannot be made, opening the file says so.
        let _ = self.recording.then(|| self.create_folder());
        let warn = |damage: String| self.warn(Trouble::Damage, format_args!("{damage}"));
        let database = Database::open(&path, &self.patience, warn)
            .with_context(|| path.display().to_string())?;
        Ok(self.database.borrow_mut().insert(database.into()).clone())
    }

    fn create_folder(&self) -> std::io::Result<()> {
        DirBuilder::new()
            .recursive(true)
            .mode(0o700)
            .create(self.journals())
    }

    fn journals(&self) -> PathBuf {
        self.folder.join("journal")
    }

    fn or_warn<T>(&self, result: anyhow::Result<T>) -> Option<T> {
        result
            .inspect_err(|error| self.warn(Trouble::Reading, format_args!("{error:#}")))
            .ok()
    }

    fn warn(&self, trouble: Trouble, problem: std::fmt::Arguments) {
        if self.warned_of.borrow_mut().insert(trouble) {
            (self.on_warning)(&problem);
        }
    }
}

impl Drop for Store {
    fn drop(&mut self) {
        self.settle();
    }
}
