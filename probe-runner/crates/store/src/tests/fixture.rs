//! The tests share this state folder and these records.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use model::kind::Kind;
use model::reason::Reason;
use model::record::{Attempt, Record, Role, Skips};
use model::time::Time;
use rusqlite::Connection;
use tempfile::TempDir;
use warden::clock;

use crate::{Recorder, RetentionSource, Store, Warning};

pub const PROVIDER: &str = "p";
pub const BREAKER: &str = "p/m";
/// Every request spends this many tokens.
pub const TOKENS: u64 = 10;

pub struct Folder {
    directory: TempDir,
    warnings: Arc<Mutex<Vec<String>>>,
}

impl Folder {
    pub fn empty() -> Self {
        Self {
            directory: TempDir::new().unwrap(),
            warnings: Arc::default(),
        }
    }

    pub fn with_database() -> Self {
        let folder = Self::empty();
        folder.store().write().unwrap();
        folder
    }

    pub fn path(&self) -> &Path {
        self.directory.path()
    }

    pub fn database(&self) -> PathBuf {
        self.path().join("history.db")
    }

    pub fn store(&self) -> Store {
        let warnings = Arc::clone(&self.warnings);
        let keep = move |warning: &Warning| warnings.lock().unwrap().push(warning.to_string());
        let retention = RetentionSource::Known(None);
        Store::at(self.path().to_owned(), retention, Box::new(keep))
    }

    pub fn recorder(&self) -> Recorder {
        Recorder::new(self.store())
    }

    pub fn warnings(&self) -> Vec<String> {
        self.warnings.lock().unwrap().clone()
    }

    pub fn connect(&self) -> Connection {
        Connection::open(self.database()).unwrap()
    }

    /// Keeps other writers out until the connection is dropped.
    pub fn lock_database(&self) -> Connection {
        let connection = self.connect();
        connection.execute_batch("BEGIN EXCLUSIVE").unwrap();
        connection
    }

    /// Lists each record as `ID REASON` in the order stored, and imports no journal.
    pub fn stored(&self) -> Vec<String> {
        let connection = self.connect();
        let sql = "SELECT id || ' ' || reason FROM record ORDER BY position";
        let mut statement = connection.prepare(sql).unwrap();
        let rows = statement.query_map([], |row| row.get(0)).unwrap();
        rows.map(Result::unwrap).collect()
    }

    /// Waits until no journal is locked. A process that another test is just starting has copies of
    /// our descriptors for a moment.
    pub fn await_writers_gone(&self) {
        for path in self.journals() {
            File::open(path).unwrap().lock_shared().unwrap();
        }
    }

    /// Works like `stored`, after a later command has imported what was left.
    pub fn recovered(&self) -> Vec<String> {
        self.await_writers_gone();
        self.store().read().unwrap();
        self.stored()
    }

    pub fn journals(&self) -> Vec<PathBuf> {
        let entries = fs::read_dir(self.path().join("journal")).unwrap();
        entries.map(|entry| entry.unwrap().path()).collect()
    }

    pub fn journal_lines(&self) -> usize {
        let lines_in = |path| fs::read_to_string(path).unwrap().matches('\n').count();
        self.journals().iter().map(lines_in).sum()
    }
}

/// Makes an unfinished run of an `llm` probe, whose one request has this reason.
pub fn running(id: &str, request: Reason) -> Record {
    let now = clock::now();
    let mut record = Record::begin(id.to_owned(), "probe", Kind::LLM, now);
    record.attempts.push(Attempt {
        attempt: 1,
        role: Role::Main,
        reason: request,
        started_at: Time(now),
        timeout_ms: None,
        duration_ms: 0,
        provider: Some(PROVIDER.to_owned()),
        model: Some("m".to_owned()),
        provider_request_id: None,
        client_request_id: None,
        prompt_chars: None,
        tokens_per_day: None,
        tokens: Some(TOKENS),
        retry_after_ms: None,
        skips: Skips::default(),
        origin: None,
    });
    record
}

pub fn started(id: &str) -> Record {
    running(id, Reason::Lost)
}

pub fn passed(id: &str) -> Record {
    let mut record = running(id, Reason::Ok);
    record.set_reason(Reason::Ok);
    record
}

/// Takes a run from its start to the database's own file.
pub fn complete_run(store: &Store, id: &str) {
    store.shared().note(&started(id));
    store.shared().finish(&passed(id));
    store.commit();
}
