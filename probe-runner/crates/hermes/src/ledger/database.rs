//! The database is read without leaving a trace beside it.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;
use std::time::{Duration, SystemTime};

use rusqlite::{Connection, OpenFlags, Row};
use url::Url;
use warden::{clock, files};

use super::execution::{ClockFaceTimes, Execution, ExecutionStatus, RunSource};
use crate::error::{Error, LedgerError};
use crate::process::RecordedProcess;

/// Hermes keeps 1,000.
const MOST_RUNS: usize = 200_000;
const MOST_READS: usize = 5;
const BUSY_LIMIT: Duration = Duration::from_secs(2);

const COLUMNS: &str = "id, job_id, status, pid, process_started_at, coalesce(started_at, claimed_at), finished_at, error";

pub struct ExecutionsTable {
    pub format_version: i64,
    /// The oldest comes first.
    pub runs: Vec<Execution>,
}

/// An immutable read takes no lock, so it is repeated if Hermes wrote meanwhile.
pub fn read(path: &Path) -> Result<ExecutionsTable, Error> {
    for _ in 0..MOST_READS {
        let changed_before = changed_at(path);
        let table = read_once(path);
        if changed_at(path) == changed_before {
            return table.map_err(|source| Error::UnreadableLedger {
                path: path.to_owned(),
                source,
            });
        }
    }
    Err(Error::LedgerKeepsChanging(path.to_owned()))
}

fn changed_at(path: &Path) -> Option<SystemTime> {
    path.metadata().ok()?.modified().ok()
}

fn read_once(path: &Path) -> Result<ExecutionsTable, LedgerError> {
    let connection = open(path)?;
    let format_version = connection.pragma_query_value(None, "user_version", |row| row.get(0))?;
    let has_source = connection.column_exists(None, "executions", "source")?;
    let source = if has_source { "source" } else { "NULL" };
    let mut statement = connection
        .prepare(&format!(
            "SELECT {COLUMNS}, {source} FROM executions ORDER BY rowid DESC"
        ))
        .map_err(LedgerError::UnknownSchema)?;
    let mut runs = statement
        .query_and_then([], parse_row)?
        .take(MOST_RUNS)
        .collect::<Result<Vec<_>, _>>()?;
    // The sort is stable, so runs that started together stay in the order of their rows.
    runs.reverse();
    runs.sort_by_key(|run| run.started);
    Ok(ExecutionsTable {
        format_version,
        runs,
    })
}

fn open(path: &Path) -> Result<Connection, LedgerError> {
    files::require_regular(path)?;
    let mut address = Url::from_file_path(path).map_err(|()| LedgerError::RelativePath)?;
    address.set_query(traceless_option(path)?);
    let flags = OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_URI;
    let connection = Connection::open_with_flags(address.as_str(), flags)?;
    connection.busy_timeout(BUSY_LIMIT)?;
    Ok(connection)
}

/// A plain read-only open would create the write-ahead log and its index, and leave them behind.
fn traceless_option(path: &Path) -> io::Result<Option<&'static str>> {
    let uses_log = uses_write_ahead_log(path)?;
    let has_log = path.with_extension("db-wal").exists();
    let has_index = path.with_extension("db-shm").exists();
    if uses_log && !has_log {
        Ok(Some("immutable=1"))
    } else if has_log && has_index {
        Ok(Some("readonly_shm=1"))
    } else {
        Ok(None)
    }
}

/// The file's header says so in its write version.
fn uses_write_ahead_log(path: &Path) -> io::Result<bool> {
    const WRITE_VERSION_OFFSET: usize = 18;
    const WRITE_AHEAD_LOG: u8 = 2;

    let mut header = Vec::new();
    File::open(path)?
        .take(WRITE_VERSION_OFFSET as u64 + 1)
        .read_to_end(&mut header)?;
    Ok(header.get(WRITE_VERSION_OFFSET) == Some(&WRITE_AHEAD_LOG))
}

fn parse_row(row: &Row) -> Result<Execution, LedgerError> {
    let started: String = row.get(5)?;
    let finished: Option<String> = row.get(6)?;
    let finished = finished.as_deref();
    Ok(Execution {
        id: row.get(0)?,
        job_id: row.get(1)?,
        status: ExecutionStatus::parse(row.get(2)?),
        source: RunSource::parse(row.get::<_, Option<String>>(8)?.as_deref()),
        owner: RecordedProcess {
            pid: row.get::<_, Option<i32>>(3)?.unwrap_or(0),
            started: row.get(4)?,
        },
        has_living_owner: false,
        started: clock::parse(&started).ok_or_else(|| LedgerError::NotATime(started.clone()))?,
        finished: finished.and_then(clock::parse),
        on_clock: ClockFaceTimes::parse(&started, finished),
        error: row.get::<_, Option<String>>(7)?.unwrap_or_default(),
    })
}
