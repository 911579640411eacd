//! This module holds the open database, and the plumbing that every query uses.

use model::reason::Reason;
use rusqlite::{Connection, Params, Row, Transaction, TransactionBehavior};
use warden::files::{Identity, identity_at};

use crate::error::Result;
use crate::folder::StateFolder;
use crate::wait_budget::WaitBudget;

pub struct Database {
    pub(super) connection: Connection,
    pub(super) wait_budget: WaitBudget,
    /// A database in memory has no folder.
    pub(super) folder: Option<StateFolder>,
    pub(super) opened_files: Option<Files>,
}

#[derive(PartialEq)]
pub(super) struct Files {
    database: Identity,
    log: Identity,
}

impl Files {
    pub(super) fn now_in(folder: &StateFolder) -> Option<Self> {
        Some(Self {
            database: identity_at(&folder.database())?,
            log: identity_at(&folder.log())?,
        })
    }
}

impl Database {
    /// Returns false once the file or its log has been deleted or replaced.
    pub(crate) fn is_in_place(&self) -> bool {
        self.folder.as_ref().and_then(Files::now_in) == self.opened_files
    }

    /// Moves the log into the file itself. Returns false if another process is in the way, and then
    /// a later run does it.
    pub(crate) fn checkpoint(&self) -> bool {
        if self.folder.as_ref().is_some_and(StateFolder::is_log_empty) {
            return true;
        }
        let checkpoint = || {
            self.connection
                .query_row("PRAGMA wal_checkpoint(TRUNCATE)", [], moved_whole_log)
        };
        self.wait_budget
            .without_waiting(checkpoint)
            .unwrap_or(false)
    }

    pub(super) fn begin_writing(&self) -> Result<Transaction<'_>> {
        let behavior = TransactionBehavior::Immediate;
        Ok(Transaction::new_unchecked(&self.connection, behavior)?)
    }

    /// Every query sees the same rows until the transaction is dropped.
    pub(crate) fn begin_reading(&self) -> Result<Transaction<'_>> {
        let behavior = TransactionBehavior::Deferred;
        Ok(Transaction::new_unchecked(&self.connection, behavior)?)
    }

    pub(super) fn rows<T>(
        &self,
        sql: &str,
        values: impl Params,
        read: impl FnMut(&Row) -> Result<T>,
    ) -> Result<Vec<T>> {
        let mut statement = self.connection.prepare_cached(sql)?;
        statement.query_and_then(values, read)?.collect()
    }

    /// Runs a query that always gives one row of one column.
    pub(super) fn value<T: rusqlite::types::FromSql>(
        &self,
        sql: &str,
        values: impl Params,
    ) -> Result<T> {
        let mut statement = self.connection.prepare_cached(sql)?;
        Ok(statement.query_row(values, |row| row.get(0))?)
    }

    /// Hops along an index from one value to the next, instead of reading every row.
    pub(super) fn distinct(&self, table: &str, column: &str) -> Result<Vec<String>> {
        let sql = format!("SELECT min({column}) FROM {table} WHERE {column} > ?");
        let mut names = Vec::new();
        loop {
            let previous = names.last().map_or("", String::as_str);
            match self.value(&sql, [previous])? {
                Some(name) => names.push(name),
                None => return Ok(names),
            }
        }
    }

    pub(super) fn last_position(&self, table: &str) -> Result<i64> {
        self.value(&format!("SELECT coalesce(max(rowid), 0) FROM {table}"), [])
    }
}

fn moved_whole_log(row: &Row) -> rusqlite::Result<bool> {
    let logged: i64 = row.get(1)?;
    let moved: i64 = row.get(2)?;
    Ok(logged >= 0 && moved == logged)
}

pub(super) fn text<'a>(row: &'a Row, column: usize) -> Result<&'a str> {
    Ok(row.get_ref(column)?.as_str()?)
}

pub(super) fn reason(row: &Row, column: usize) -> Result<Reason> {
    Ok(Reason::from_stored(text(row, column)?))
}

/// SQLite's integers are signed, so a larger number is stored as the largest that fits.
pub(super) fn integer(number: impl TryInto<i64>) -> i64 {
    number.try_into().unwrap_or(i64::MAX)
}
