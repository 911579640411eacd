//! These queries give what alerts keep between processes, and the results that they decide on.

use model::policy::incidents::{Ledger, Silences};
use model::reason::Status;
use model::time::Millis;
use rusqlite::params;
use serde::{Deserialize, Serialize};

use super::connection::{Database, text};
use crate::error::{Error, Result};

const LEDGERS: &str = "ledger";
const SILENCES: &str = "silences";

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct StoredLedger {
    /// Every record up to this position has been folded in.
    pub seen: i64,
    pub ledger: Ledger,
}

/// Formats 1 to 3 kept this for each channel and name.
#[derive(Deserialize)]
pub struct Outage {
    pub since: Millis,
    pub told_at: Option<Millis>,
}

impl Database {
    /// One that cannot be understood is as good as none, so that the channel starts afresh.
    pub fn ledger(&self, name: &str) -> Result<Option<StoredLedger>> {
        match self.state(LEDGERS, name) {
            Err(Error::Json(_)) => Ok(None),
            read => read,
        }
    }

    /// Saves a ledger, and forgets the outages under `topic` that it has taken over.
    pub fn set_ledger(
        &self,
        name: &str,
        ledger: &StoredLedger,
        topic: &str,
        taken_over: &[String],
    ) -> Result<()> {
        let transaction = self.begin_writing()?;
        self.set_state(LEDGERS, name, ledger)?;
        for probe in taken_over {
            self.remove_state(topic, probe)?;
        }
        Ok(transaction.commit()?)
    }

    /// Only a configuration can say which channel and watch an outage is of, so no migration can convert them.
    pub fn outages(&self, topic: &str) -> Result<Vec<(String, Outage)>> {
        self.states(topic)
    }

    pub fn last_record_position(&self) -> Result<i64> {
        self.last_position("record")
    }

    /// Visits the JSON of one configuration's own runs in a range of positions, and says of each whether it was `ok`.
    pub fn each_between(
        &self,
        config: Option<&str>,
        after: i64,
        through: i64,
        mut visit: impl FnMut(bool, &str) -> Result<()>,
    ) -> Result<()> {
        let sql = "SELECT status, json FROM record WHERE position > ? AND position <= ?
                   AND config IS ? AND NOT imported ORDER BY position";
        let mut statement = self.connection.prepare_cached(sql)?;
        let mut rows = statement.query(params![after, through, config])?;
        while let Some(row) = rows.next()? {
            visit(text(row, 0)? == Status::Ok.name(), text(row, 1)?)?;
        }
        Ok(())
    }

    pub fn silences(&self, config: Option<&str>) -> Result<Silences> {
        let stored = self.state(SILENCES, config.unwrap_or_default())?;
        Ok(stored.unwrap_or_default())
    }

    pub fn change_silences<T>(
        &self,
        config: Option<&str>,
        change: impl FnOnce(&mut Silences) -> T,
    ) -> Result<T> {
        let transaction = self.begin_writing()?;
        let mut silences = self.silences(config)?;
        let result = change(&mut silences);
        self.set_state(SILENCES, config.unwrap_or_default(), &silences)?;
        transaction.commit()?;
        Ok(result)
    }
}
