//! This is the blocking side of the store. Any method here may wait for SQLite.

use std::cell::{Ref, RefCell};
use std::cmp::Reverse;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::Arc;

use model::policy::breaker::{BreakerKey, Sample};
use model::reason::Status;
use model::record::Record;
use model::sleep_log::SleepLog;
use model::time::{self, Millis};
use warden::clock;

use crate::committer::{Checkpoint, Committer};
use crate::database::{Database, Filter, RetentionSource, TokenCounter};
use crate::error::{Error, Result};
use crate::folder::StateFolder;
use crate::journal::{self, OtherJournals};
use crate::requests;
use crate::shared::Shared;
use crate::warning::{OnWarning, Warning};

type AnyError = Box<dyn std::error::Error + Send + Sync>;

pub struct Store {
    committer: Committer,
    other_journals: RefCell<OtherJournals>,
    token_counter: RefCell<TokenCounter>,
}

impl Store {
    /// Touches nothing yet.
    pub fn at(folder: PathBuf, retention: RetentionSource, on_warning: OnWarning) -> Self {
        Self::over(Shared::new(StateFolder::new(folder), retention, on_warning))
    }

    pub(crate) fn over(shared: Shared) -> Self {
        Self {
            committer: Committer::new(shared),
            other_journals: RefCell::default(),
            token_counter: RefCell::default(),
        }
    }

    pub(crate) fn shared(&self) -> &Shared {
        &self.committer.shared
    }

    /// Makes a store that creates and changes nothing in the folder.
    pub fn without_recording(mut self) -> Self {
        self.committer.shared.is_recording = false;
        self
    }

    pub fn folder(&self) -> &Path {
        self.shared().folder.path()
    }

    /// Returns the database with everything imported that can be, or an empty one if nothing was
    /// ever recorded.
    pub fn read(&self) -> Result<Rc<Database>> {
        self.shared().journal.mark_offered();
        if self.committer.is_unused() {
            return Ok(Rc::new(Database::empty()));
        }
        let database = self.committer.database()?;
        self.committer.commit_or_warn(Checkpoint::Later);
        Ok(database)
    }

    /// Returns the database, created if need be, for a command whose job is to change it.
    pub fn write(&self) -> Result<Rc<Database>> {
        self.committer.database()?;
        self.read()
    }

    /// Works like `read`, for decisions that must go ahead without history if need be.
    pub fn consult<T, E: Into<AnyError>>(
        &self,
        question: impl FnOnce(&Database) -> Result<T, E>,
    ) -> Option<T> {
        let database = self.or_warn(self.read())?;
        self.or_warn(question(&database))
    }

    /// Works like `consult`, for a question whose answer will be saved.
    pub fn consult_creating<T>(&self, question: impl FnOnce(&Database) -> Result<T>) -> Option<T> {
        let database = self.or_warn(self.write())?;
        self.or_warn(question(&database))
    }

    /// Restores records, and returns how many were new.
    pub fn import<E: From<Error>>(
        &self,
        records: impl Iterator<Item = Result<Record, E>>,
    ) -> Result<usize, E> {
        self.write()?.import(records, &self.shared().retention)
    }

    /// Returns the runs that a living process has not finished. They read `lost`.
    pub fn in_flight(&self) -> Vec<Record> {
        let own = self.shared().journal.running();
        let others = self.other_journals();
        let own = own.iter().map(Arc::as_ref);
        own.chain(others.running()).cloned().collect()
    }

    /// Returns a breaker's ended requests from runs that are still going, which may be minutes from
    /// their records. They are in the order in which they ended, with positions after `after`.
    ///
    /// A run of ours that has finished since the last `read` or `consult` still counts as going, so
    /// a caller that reads the breaker first sees each of our requests exactly once.
    pub fn requests_in_flight(
        &self,
        breaker: &BreakerKey,
        except_run: &str,
        after: i64,
    ) -> Vec<Sample> {
        let own = self.shared().journal.not_yet_offered();
        let others = self.other_journals();
        let runs = own.iter().map(Arc::as_ref).chain(others.running());
        requests::ended_samples(runs.filter(|run| run.id != except_run), breaker, after)
    }

    /// Returns the latest failures that started since a time, newest first, with those that another process has yet to
    /// store.
    pub fn failed_since(&self, since: Millis, most: usize) -> Vec<Record> {
        let mut failed: Vec<Record> = self
            .other_journals()
            .all()
            .into_iter()
            .filter(|run| run.reason.failed() && run.started_at.0 >= since)
            .cloned()
            .collect();
        let filter = Filter {
            since: Some(since),
            statuses: &[Status::Failing],
            limit: most,
            ..Filter::default()
        };
        failed.extend(
            self.consult(|database| database.records(&filter))
                .unwrap_or_default(),
        );
        failed.sort_by_key(|run| Reverse(run.ended_at()));
        failed
    }

    /// Returns earlier processes' results that a locked database has kept in their journals.
    pub fn waiting(&self, database: &Database) -> Vec<Record> {
        let mut records = journal::left_behind(&self.shared().journal.other_paths());
        records.retain(|record| !database.has(&record.id).unwrap_or(false));
        records
    }

    /// Counts what probes have spent on a provider in the last 24 hours, including runs that are
    /// not yet in the database. Once the database is open, this waits for no writer.
    ///
    /// To admit a request, use [`Recorder::spending_turn`](crate::Recorder::spending_turn) instead.
    pub fn tokens_spent(&self, provider: &str) -> u64 {
        let since = clock::now() - time::millis(time::DAY);
        let spent_by = |run: &Record| requests::tokens_spent_by(run, provider, since);
        // The journals come first. A record that moves in between is then seen twice, which its id
        // sorts out, instead of never.
        let other_journals = self.other_journals();
        let mut others = other_journals.all();
        others.retain(|run| spent_by(run) > 0);
        let stored = self.or_warn(self.count_stored_tokens(provider, since, &mut others));
        let own = self.shared().journal.unstored();
        let unstored = own.iter().map(Arc::as_ref).chain(others);
        unstored
            .map(spent_by)
            .fold(stored.unwrap_or(0), u64::saturating_add)
    }

    /// Counts what guards have spent on a provider as a fallback in the last 24 hours, including
    /// calls that are still going.
    pub fn tokens_as_fallback(&self, provider: &str) -> u64 {
        let since = clock::now() - time::millis(time::DAY);
        let stored = self.consult(|database| database.tokens_as_fallback(provider, since));
        let own = self.shared().journal.unstored();
        let others = self.other_journals();
        let unstored = own.iter().map(Arc::as_ref).chain(others.running());
        unstored
            .map(|run| requests::spent_as_fallback_by(run, provider))
            .fold(stored.unwrap_or(0), u64::saturating_add)
    }

    /// Counts the tokens in the database, and removes from `runs` those that the count includes.
    fn count_stored_tokens(
        &self,
        provider: &str,
        since: Millis,
        runs: &mut Vec<&Record>,
    ) -> Result<u64> {
        if self.committer.is_unused() {
            return Ok(0);
        }
        let database = self.committer.database()?;
        let _snapshot = database.begin_reading()?;
        let tokens = self
            .token_counter
            .borrow_mut()
            .count(&database, provider, since)?;
        runs.retain(|run| !database.has(&run.id).unwrap_or(false));
        Ok(tokens)
    }

    pub fn sleep_log(&self) -> SleepLog {
        let mut sleep_log = SleepLog::default();
        if clock::has_slept_since_boot() {
            sleep_log = self.consult(Database::sleep_log).unwrap_or_default();
        }
        clock::update_sleep_log(&mut sleep_log);
        sleep_log
    }

    /// Opens the database if there is one, which may have to wait for a lock.
    pub(crate) fn open(&self) {
        if !self.committer.is_unused() {
            self.or_warn(self.committer.database());
        }
    }

    /// Opens the database while a task runs, so that committing is quick.
    pub(crate) fn warm_up(&self) {
        // The warden was woken on our core, and would otherwise wait there until this is done.
        std::thread::yield_now();
        let prepare = || self.committer.database()?.prepare_to_add();
        let _ = self.shared().wait_budget.without_waiting(prepare);
    }

    /// Moves finished and abandoned records to the database.
    pub(crate) fn commit(&self) {
        if self.shared().journal.has_results() {
            self.committer.commit_or_warn(Checkpoint::Now);
        }
    }

    /// Never waits for another writer, and says nothing: a later `commit` will.
    pub(crate) fn commit_if_free(&self) {
        let commit = || self.committer.commit(Checkpoint::Now);
        let _ = self.shared().wait_budget.without_waiting(commit);
    }

    /// Leaves nothing in the database's log alone, if no other process is in the way.
    pub(crate) fn settle(&self) {
        self.committer.settle();
    }

    fn other_journals(&self) -> Ref<'_, OtherJournals> {
        let paths = self.shared().journal.other_paths();
        self.other_journals.borrow_mut().refresh(paths);
        self.other_journals.borrow()
    }

    fn or_warn<T>(&self, result: Result<T, impl Into<AnyError>>) -> Option<T> {
        match result {
            Ok(answer) => Some(answer),
            Err(error) => {
                let warning = Warning::CannotRead(error.into());
                self.shared().warnings.tell(&warning);
                None
            }
        }
    }
}
