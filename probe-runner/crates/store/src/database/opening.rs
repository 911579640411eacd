//! This module opens the database, without letting SQLite destroy the evidence of any damage.

use std::fs::{self, File};
use std::io::{self, Read};
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

use rusqlite::Connection;
use rusqlite::config::DbConfig;

use super::connection::{Database, Files};
use super::log_damage::has_lost_commits;
use crate::error::{Error, Result};
use crate::folder::StateFolder;
use crate::wait_budget::WaitBudget;
use crate::warning::{Warning, Warnings};

const MAGIC: &[u8] = b"SQLite format 3\0";
/// The file's format is in the last four of these bytes.
const HEADER_LENGTH: u64 = 64;
const FORMAT_1: [u8; 4] = 1_u32.to_be_bytes();
/// Between tries at a migration, we pause as if this many pauses had gone before.
const MIGRATION_BACK_OFF: u64 = 10;

impl Database {
    pub(crate) fn open(
        folder: &StateFolder,
        wait_budget: &WaitBudget,
        warnings: &Warnings,
    ) -> Result<Self> {
        inspect_files(folder, warnings)?;
        let mut database = Self {
            connection: connect(&folder.database(), wait_budget.clone())?,
            wait_budget: wait_budget.clone(),
            folder: Some(folder.clone()),
            opened_files: None,
        };
        // Switching a new file to WAL can fail as busy without consulting the handler.
        while let Err(error) = database.migrate() {
            let may_retry = error.is_busy() && wait_budget.pause(MIGRATION_BACK_OFF);
            if !may_retry {
                return Err(error);
            }
        }
        database.opened_files = Files::now_in(folder);
        Ok(database)
    }

    pub(crate) fn empty() -> Self {
        let database = Self {
            connection: Connection::open_in_memory().expect("memory can be opened"),
            wait_budget: WaitBudget::full(),
            folder: None,
            opened_files: None,
        };
        database
            .migrate()
            .expect("the migrations apply to a new database");
        database
    }
}

fn connect(path: &Path, wait_budget: WaitBudget) -> Result<Connection> {
    let mut connection = Connection::open(path)?;
    let on_busy = move |earlier: i32| wait_budget.pause(earlier.unsigned_abs().into());
    connection.busy_handler(Some(on_busy))?;
    connection.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true)?;
    Ok(connection)
}

/// Refuses a damaged file, and keeps a log that SQLite would discard.
fn inspect_files(folder: &StateFolder, warnings: &Warnings) -> Result<()> {
    let log = folder.log();
    // This comes before the header is read, or the log of a store that is being created would be
    // taken for a stray.
    let has_log = log.metadata().is_ok_and(|log| log.len() > 0);
    let header = read_header(&folder.database())?;
    // SQLite would take the first page from its log, and later write it over the damage.
    if !header.is_empty() && !header.starts_with(MAGIC) {
        return Err(Error::NotADatabase);
    }
    if !has_log {
        return Ok(());
    }
    let kept_as = log.with_added_extension(warden::id::new());
    if header.is_empty() {
        // It holds the last runs of a file that was moved or emptied, and SQLite would delete it.
        let _ = fs::rename(&log, &kept_as);
    } else if header.ends_with(&FORMAT_1) && has_lost_commits(&fs::read(&log)?) {
        fs::copy(&log, &kept_as).map_err(Error::DamagedLogNotCopied)?;
        warnings.tell(&Warning::DamagedLog { log, kept_as });
    }
    Ok(())
}

/// Creates the file if need be, so that only its owner can read it.
fn read_header(path: &Path) -> io::Result<Vec<u8>> {
    let create = |_| {
        File::options()
            .read(true)
            .append(true)
            .create(true)
            .mode(0o600)
            .open(path)
    };
    let file = File::open(path).or_else(create)?;
    let mut header = Vec::new();
    file.take(HEADER_LENGTH).read_to_end(&mut header)?;
    Ok(header)
}
