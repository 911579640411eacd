//! This module brings a database up to the present format.

use super::connection::Database;
use crate::error::{Error, Result};

/// Each takes the store from the format before it. A released one is never edited.
const MIGRATIONS: [&str; 4] = [
    include_str!("format_1.sql"),
    include_str!("format_2.sql"),
    include_str!("format_3.sql"),
    include_str!("format_4.sql"),
];
const PRESENT_FORMAT: usize = MIGRATIONS.len();

impl Database {
    pub(super) fn migrate(&self) -> Result<()> {
        let format = self.format()?;
        // A checkpoint soon follows each commit, and syncs it.
        self.connection
            .execute_batch("PRAGMA synchronous = NORMAL")?;
        if format == PRESENT_FORMAT {
            return Ok(());
        }
        self.connection
            .pragma_update_and_check(None, "journal_mode", "WAL", |_| Ok(()))?;
        let transaction = self.begin_writing()?;
        // Another process may have migrated it while we waited.
        for migration in &MIGRATIONS[self.format()?..] {
            transaction.execute_batch(migration)?;
        }
        transaction.pragma_update(None, "user_version", PRESENT_FORMAT as u32)?;
        transaction.commit()?;
        // This makes the file itself name its format.
        self.checkpoint();
        Ok(())
    }

    fn format(&self) -> Result<usize> {
        let found: u32 = self
            .connection
            .pragma_query_value(None, "user_version", |row| row.get(0))?;
        let found = found as usize;
        if found > PRESENT_FORMAT {
            let known = PRESENT_FORMAT;
            return Err(Error::NewerFormat { found, known });
        }
        Ok(found)
    }
}
