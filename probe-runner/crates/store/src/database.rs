//! The SQLite file: opening, migrating and adding to it.

use std::fs::File;
use std::io::Read;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use model::kind::Kind;
use model::metrics::Metric;
use model::record::{Record, Role};
use model::sleep_log::SleepLog;
use rusqlite::config::DbConfig;
use rusqlite::{Connection, ErrorCode, Row, Transaction, TransactionBehavior, params};
use warden::files::{Identity, identity_at};

use crate::log_damage::has_lost_commits;
use crate::pruning::RetentionSource;

pub const FILE: &str = "history.db";
/// Each takes the store from the version before it. A released one is never edited.
const MIGRATIONS: [&str; 2] = [include_str!("format_1.sql"), include_str!("format_2.sql")];
/// The file's header has its format at this offset, in four bytes.
const FORMAT_OFFSET: usize = 60;
const INSERT_RECORD: &str =
    "INSERT OR IGNORE INTO record VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)";
const IMPORT_BATCH: usize = 2000;
const PATIENCE_MICROS: u64 = 1_500_000;

/// The time that a process may spend waiting for other writers, shared by all its statements.
#[derive(Clone)]
pub struct Patience(Arc<AtomicU64>);

impl Default for Patience {
    fn default() -> Self {
        Self(Arc::new(PATIENCE_MICROS.into()))
    }
}

impl Patience {
    pub fn refill(&self) {
        self.0.store(PATIENCE_MICROS, Ordering::Relaxed);
    }

    pub fn suspended<T>(&self, work: impl FnOnce() -> T) -> T {
        let left = self.0.swap(0, Ordering::Relaxed);
        let result = work();
        self.0.fetch_max(left, Ordering::Relaxed);
        result
    }

    /// Waits a moment, unless patience has run out.
    fn wait(&self, earlier_waits: u64) -> bool {
        let (left, started) = (self.0.load(Ordering::Relaxed), Instant::now());
        std::thread::sleep(Duration::from_micros(
            (200 + fastrand::u64(..=500 * earlier_waits.min(40))).min(left),
        ));
        self.0.store(
            left.saturating_sub(started.elapsed().as_micros() as u64),
            Ordering::Relaxed,
        );
        left > 0
    }
}

pub struct Database {
    pub(super) connection: Connection,
    log: PathBuf,
    /// The files that were opened.
    identities: Option<Identities>,
    patience: Patience,
}

impl Database {
    /// `warn` hears of runs that were lost to damage.
    pub(super) fn open(
        path: &Path,
        patience: &Patience,
        warn: impl FnOnce(String),
    ) -> Result<Self> {
        let log = path.with_file_name(format!("{FILE}-wal"));
        // This comes before the header is read, or the log of a store that is being created would be taken for a stray.
        let has_log = log.metadata().is_ok_and(|log| log.len() > 0);
        let file = File::open(path).or_else(|_| {
            File::options()
                .read(true)
                .append(true)
                .create(true)
                .mode(0o600)
                .open(path)
        })?;
        let mut header = Vec::new();
        file.take(FORMAT_OFFSET as u64 + 4)
            .read_to_end(&mut header)?;
        // SQLite would take the first page from its log, and later write it over the damage.
        ensure!(
            header.is_empty() || header.starts_with(b"SQLite format 3\0"),
            "the file is damaged or is not a database; move history.db* away to start a new history"
        );
        if has_log {
            let kept = log.with_added_extension(warden::id::new());
            if header.is_empty() {
                // It holds the last runs of a file that was moved or emptied, and SQLite would delete it.
                let _ = std::fs::rename(&log, &kept);
            } else if header.ends_with(&1u32.to_be_bytes())
                && has_lost_commits(&std::fs::read(&log)?)
            {
                std::fs::copy(&log, &kept).context("its log is damaged, and cannot be copied")?;
                warn(format!(
                    "{} was damaged, and the runs after the damage are lost; it is kept as {}",
                    log.display(),
                    kept.display()
                ));
            }
        }
        let mut connection = Connection::open(path)?;
        let waiter = patience.clone();
        connection.busy_handler(Some(move |earlier: i32| waiter.wait(earlier as u64)))?;
        connection.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true)?;
        let mut database = Self {
            connection,
            log,
            identities: None,
            patience: patience.clone(),
        };
        // Switching a new file to WAL can fail as busy without consulting the handler.
        while let Err(error) = database.migrate() {
            let busy = error
                .downcast_ref()
                .and_then(rusqlite::Error::sqlite_error_code)
                == Some(ErrorCode::DatabaseBusy);
            ensure!(busy && patience.wait(10), error);
        }
        database.identities = identities(path, &database.log);
        Ok(database)
    }

    pub(super) fn empty() -> Self {
        let connection = Connection::open_in_memory().expect("memory can be opened");
        let database = Self {
            connection,
            log: PathBuf::new(),
            identities: None,
            patience: Patience::default(),
        };
        database
            .migrate()
            .expect("the migrations apply to a new database");
        database
    }

    fn migrate(&self) -> Result<()> {
        let version = || -> Result<usize> {
            let version = self
                .connection
                .pragma_query_value(None, "user_version", |row| row.get::<_, u32>(0))?
                as usize;
            if version > MIGRATIONS.len() {
                bail!(
                    "its format {version} is newer than this probe-runner knows ({}); upgrade probe-runner",
                    MIGRATIONS.len()
                );
            }
            Ok(version)
        };
        let is_current = version()? == MIGRATIONS.len();
        // A checkpoint follows each commit, and syncs it.
        self.connection
            .execute_batch("PRAGMA synchronous = NORMAL")?;
        if !is_current {
            self.connection
                .pragma_update_and_check(None, "journal_mode", "WAL", |_| Ok(()))?;
            let transaction = self.begin()?;
            MIGRATIONS[version()?..]
                .iter()
                .try_for_each(|migration| transaction.execute_batch(migration))?;
            transaction.pragma_update(None, "user_version", MIGRATIONS.len() as u32)?;
            transaction.commit()?;
            // So that the file itself names its format.
            self.checkpoint();
        }
        Ok(())
    }

    pub(super) fn begin(&self) -> rusqlite::Result<Transaction<'_>> {
        Transaction::new_unchecked(&self.connection, TransactionBehavior::Immediate)
    }

    /// Compiles the statements and reads the pages that `add` will need.
    pub(super) fn prepare_to_add(&self) -> Result<()> {
        self.connection.prepare_cached(INSERT_RECORD)?;
        self.sleep_log().map(drop)
    }

    /// Adds runs that happened here, and drops those that have passed the retention.
    pub(super) fn add<'a>(
        &self,
        records: impl Iterator<Item = &'a Record>,
        source: &RetentionSource,
    ) -> Result<()> {
        let transaction = self.begin()?;
        for record in records {
            if self.insert(record, false)? {
                self.insert_requests(record)?;
            }
        }
        self.age(source)?;
        let mut sleep_log = self.sleep_log()?;
        if warden::clock::update_sleep_log(&mut sleep_log) {
            self.set_state("setting", "naps", Some(&sleep_log))?;
        }
        Ok(transaction.commit()?)
    }

    /// Restores records, and returns how many were new. They move no breaker and send no alert.
    pub(super) fn import(
        &self,
        records: impl Iterator<Item = Result<Record>>,
        source: &RetentionSource,
    ) -> Result<usize> {
        let (mut records, mut added) = (records.peekable(), 0);
        while records.peek().is_some() {
            // Read outside the transaction, which leaves other writers their turn.
            let batch: Vec<_> = records.by_ref().take(IMPORT_BATCH).collect::<Result<_>>()?;
            self.patience.refill();
            let transaction = self.begin()?;
            for record in &batch {
                added += usize::from(self.insert(record, true)?);
            }
            self.age(source)?;
            transaction.commit()?;
            self.checkpoint();
        }
        Ok(added)
    }

    pub(super) fn sleep_log(&self) -> Result<SleepLog> {
        Ok(self.state("setting", "naps")?.unwrap_or_default())
    }

    /// Moves the log into the file itself. False if another process is in the way, and then a later run does it.
    pub(super) fn checkpoint(&self) -> bool {
        if self.log.metadata().is_ok_and(|log| log.len() == 0) {
            return true;
        }
        let is_whole = |row: &Row| {
            let (logged, moved): (i64, i64) = (row.get(1)?, row.get(2)?);
            Ok(logged >= 0 && moved == logged)
        };
        let result = self.patience.suspended(|| {
            self.connection
                .query_row("PRAGMA wal_checkpoint(TRUNCATE)", [], is_whole)
        });
        result.unwrap_or(false)
    }

    /// False once the file or its log has been deleted or replaced.
    pub(super) fn is_at(&self, path: &Path) -> bool {
        identities(path, &self.log) == self.identities
    }

    fn insert(&self, record: &Record, imported: bool) -> rusqlite::Result<bool> {
        let number = |value: u64| value.min(i64::MAX as u64) as i64;
        let mut insert = self.connection.prepare_cached(INSERT_RECORD)?;
        let added = insert.execute(params![
            record.id,
            record.probe,
            record.reason.name(),
            record.status.name(),
            record.started_at.0,
            number(record.duration_ms),
            record.metrics.count(Metric::FirstTokenMs).map(number),
            record
                .process
                .as_ref()
                .and_then(|process| process.exit_code),
            imported,
            record.details.cancelled,
            record.to_json(),
        ])?;
        Ok(added == 1)
    }

    fn insert_requests(&self, record: &Record) -> rusqlite::Result<()> {
        for attempt in &record.attempts {
            let (Some(provider), Some(model)) = (&attempt.provider, &attempt.model) else {
                continue;
            };
            self.connection
                .prepare_cached("INSERT INTO request VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?)")?
                .execute(params![
                    record.id,
                    provider,
                    (attempt.role == Role::Main)
                        .then(|| model::policy::breaker::provider_breaker(provider, model)),
                    attempt.reason.name(),
                    attempt.started_at.0,
                    attempt.ended_at(),
                    attempt
                        .tokens
                        .filter(|_| record.kind == Kind::LLM)
                        .unwrap_or(0)
                        .min(u32::MAX.into()) as i64,
                    attempt.retry_after_ms.map(|wait| wait as i64),
                ])?;
        }
        Ok(())
    }
}

/// Of the file, and of its log.
type Identities = [Identity; 2];

fn identities(file: &Path, log: &Path) -> Option<Identities> {
    Some([identity_at(file)?, identity_at(log)?])
}
