//! What breakers, alerts and spending ceilings keep between processes, and the results that they decide on.

use std::collections::HashSet;
use std::time::Duration;

use anyhow::Result;
use model::policy::breaker::{Breaker, Effect, Sample, Transition};
use model::reason::Reason;
use model::time::{Millis, Time};
use rusqlite::{OptionalExtension, Params, Row, params};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::Database;
use crate::queries::reason;

pub struct JobRun {
    pub position: i64,
    pub started_at: Millis,
    pub ended_at: Millis,
    pub reason: Reason,
    pub exit_code: Option<i32>,
}

#[derive(Serialize)]
pub struct BreakerEvent {
    pub at: Time,
    pub breaker: String,
    pub event: String,
    pub detail: String,
}

impl Database {
    pub fn state<T: DeserializeOwned>(&self, topic: &str, name: &str) -> Result<Option<T>> {
        let mut select = self
            .connection
            .prepare_cached("SELECT json FROM state WHERE topic = ? AND name = ?")?;
        let json: Option<String> = select
            .query_row([topic, name], |row| row.get(0))
            .optional()?;
        Ok(json.as_deref().map(serde_json::from_str).transpose()?)
    }

    pub fn states<T: DeserializeOwned>(&self, topic: &str) -> Result<Vec<(String, T)>> {
        self.rows(
            "SELECT name, json FROM state WHERE topic = ?",
            [topic],
            |row| {
                Ok((
                    row.get(0)?,
                    serde_json::from_str(row.get_ref(1)?.as_str()?)?,
                ))
            },
        )
    }

    pub fn set_state<T: Serialize>(
        &self,
        topic: &str,
        name: &str,
        value: Option<&T>,
    ) -> Result<()> {
        match value {
            Some(value) => self
                .connection
                .prepare_cached("REPLACE INTO state VALUES (?, ?, ?)")?
                .execute([topic, name, &serde_json::to_string(value)?]),
            None => self
                .connection
                .prepare_cached("DELETE FROM state WHERE topic = ? AND name = ?")?
                .execute([topic, name]),
        }?;
        Ok(())
    }

    pub fn breaker(&self, name: &str) -> Result<Option<Breaker>> {
        self.state("breaker", name)
    }

    /// Saves a breaker and logs its transitions, unless another process has changed it from `before`.
    pub fn replace_breaker(
        &self,
        name: &str,
        before: Option<&Breaker>,
        after: &Breaker,
        transitions: &[Transition],
    ) -> Result<bool> {
        let transaction = self.begin()?;
        if self.breaker(name)?.as_ref() != before {
            return Ok(false);
        }
        self.set_state("breaker", name, Some(after))?;
        for Transition { at, event, detail } in transitions {
            transaction.execute(
                "INSERT INTO breaker_event VALUES (?, ?, ?, ?)",
                params![at, name, event.name(), detail],
            )?;
        }
        transaction.commit()?;
        Ok(true)
    }

    /// Newest first.
    pub fn breaker_events(&self) -> Result<Vec<BreakerEvent>> {
        self.rows(
            "SELECT * FROM breaker_event ORDER BY at_ms DESC, rowid DESC",
            [],
            |row| {
                Ok(BreakerEvent {
                    at: Time(row.get(0)?),
                    breaker: row.get(1)?,
                    event: row.get(2)?,
                    detail: row.get(3)?,
                })
            },
        )
    }

    /// A job's own runs after a position that started since a time, in the order stored.
    pub fn job_runs(&self, job: &str, after: i64, since: Millis) -> Result<Vec<JobRun>> {
        let sql = "SELECT position, started_ms + duration_ms, reason, exit_code, started_ms FROM record INDEXED BY record_by_probe
                   WHERE probe = ? AND started_ms >= ? AND position > ? AND NOT imported AND NOT cancelled ORDER BY position";
        self.rows(sql, params![job, since, after], |row| {
            Ok(JobRun {
                position: row.get(0)?,
                started_at: row.get(4)?,
                ended_at: row.get(1)?,
                reason: reason(row, 2)?,
                exit_code: row.get(3)?,
            })
        })
    }

    /// When the earliest of a job's runs after a position started.
    pub fn first_start_after(&self, job: &str, after: i64) -> Result<Option<Millis>> {
        let sql = "SELECT min(started_ms) FROM record NOT INDEXED WHERE probe = ? AND position > ? AND NOT imported";
        Ok(self
            .connection
            .query_row(sql, params![job, after], |row| row.get(0))?)
    }

    pub fn provider_breakers(&self) -> Result<Vec<String>> {
        self.distinct("request", "breaker")
    }

    /// Main requests after a position that ended since a time, in the order stored.
    pub fn requests(&self, breaker: &str, after: i64, since: Millis) -> Result<Vec<Sample>> {
        let sql = "SELECT position, ended_ms, reason, retry_after_ms, started_ms FROM request WHERE breaker = ? AND position > ? AND ended_ms >= ? ORDER BY position";
        self.rows(sql, params![breaker, after, since], |row| {
            let (reason, wait) = (
                reason(row, 2)?,
                row.get::<_, Option<i64>>(3)?
                    .map(|wait| Duration::from_millis(wait as u64)),
            );
            Ok(Sample {
                position: row.get(0)?,
                started: row.get(4)?,
                at: row.get(1)?,
                reason,
                effect: Effect::of_request(reason, wait),
            })
        })
    }

    pub(super) fn tokens_spent<'a>(
        &self,
        provider: &str,
        since: Millis,
        except: impl Iterator<Item = &'a String>,
    ) -> Result<u64> {
        let except: HashSet<_> = except.map(String::as_str).collect();
        let sql =
            "SELECT record_id, probe_tokens FROM request WHERE ended_ms >= ? AND provider = ?";
        let tokens = self.rows(sql, params![since, provider], |row| {
            Ok(if except.contains(row.get_ref(0)?.as_str()?) {
                0
            } else {
                row.get::<_, u32>(1)?
            })
        })?;
        Ok(tokens.into_iter().map(u64::from).sum())
    }

    /// A probe's own results up to `until`, newest first, without overlaps and without the record `except`.
    pub fn results_for_alerts(
        &self,
        probe: &str,
        until: Millis,
        except: &str,
        count: usize,
    ) -> Result<Vec<(Reason, Millis)>> {
        let sql = "SELECT reason, started_ms FROM record WHERE probe = ? AND started_ms <= ? AND id != ? AND NOT imported AND reason != 'overlap'
                   AND (reason != 'interrupted' OR json_extract(json, '$.details.wait_expired') IS NULL)
                   ORDER BY started_ms DESC, position DESC LIMIT ?";
        self.rows(sql, params![probe, until, except, count as i64], |row| {
            Ok((reason(row, 0)?, row.get(1)?))
        })
    }

    fn rows<T>(
        &self,
        sql: &str,
        values: impl Params,
        read: impl FnMut(&Row) -> Result<T>,
    ) -> Result<Vec<T>> {
        self.connection
            .prepare_cached(sql)?
            .query_and_then(values, read)?
            .collect()
    }
}
