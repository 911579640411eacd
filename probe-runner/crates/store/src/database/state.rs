//! The `state` table holds small JSON values, by topic and name.

use model::policy::retention::Ageing;
use model::sleep_log::SleepLog;
use rusqlite::OptionalExtension;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::connection::{Database, text};
use crate::error::Result;

const SETTINGS: &str = "setting";
const SLEEP_LOG: &str = "naps";
const AGEING: &str = "ageing";

impl Database {
    pub(crate) fn sleep_log(&self) -> Result<SleepLog> {
        Ok(self.state(SETTINGS, SLEEP_LOG)?.unwrap_or_default())
    }

    pub(super) fn set_sleep_log(&self, sleep_log: &SleepLog) -> Result<()> {
        self.set_state(SETTINGS, SLEEP_LOG, sleep_log)
    }

    pub(super) fn ageing(&self) -> Result<Ageing> {
        Ok(self.state(SETTINGS, AGEING)?.unwrap_or_default())
    }

    pub(super) fn set_ageing(&self, ageing: &Ageing) -> Result<()> {
        self.set_state(SETTINGS, AGEING, ageing)
    }

    pub(super) fn state<T: DeserializeOwned>(&self, topic: &str, name: &str) -> Result<Option<T>> {
        let sql = "SELECT json FROM state WHERE topic = ? AND name = ?";
        let mut select = self.connection.prepare_cached(sql)?;
        let json: Option<String> = select
            .query_row([topic, name], |row| row.get(0))
            .optional()?;
        Ok(json.as_deref().map(serde_json::from_str).transpose()?)
    }

    /// Returns each value of a topic, with its name.
    pub(super) fn states<T: DeserializeOwned>(&self, topic: &str) -> Result<Vec<(String, T)>> {
        let sql = "SELECT name, json FROM state WHERE topic = ?";
        self.rows(sql, [topic], |row| {
            let value = serde_json::from_str(text(row, 1)?)?;
            Ok((row.get(0)?, value))
        })
    }

    pub(super) fn set_state(&self, topic: &str, name: &str, value: &impl Serialize) -> Result<()> {
        let json = serde_json::to_string(value)?;
        let sql = "REPLACE INTO state VALUES (?, ?, ?)";
        self.connection
            .prepare_cached(sql)?
            .execute([topic, name, &json])?;
        Ok(())
    }

    pub(super) fn remove_state(&self, topic: &str, name: &str) -> Result<()> {
        let sql = "DELETE FROM state WHERE topic = ? AND name = ?";
        self.connection
            .prepare_cached(sql)?
            .execute([topic, name])?;
        Ok(())
    }
}
