//! These queries give what breakers keep between processes, and the results that they decide on.

use std::time::Duration;

use model::policy::breaker::{Breaker, BreakerKey, Effect, Sample, Transition};
use model::reason::Reason;
use model::time::{Millis, Time};
use rusqlite::{Row, params};
use serde::Serialize;

use super::connection::{Database, reason};
use super::watches::IS_IN_SCOPE;
use crate::error::Result;

const TOPIC: &str = "breaker";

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
    /// Until a key has saved a breaker of its own, it has the one of a wider key.
    pub fn breaker(&self, key: &BreakerKey) -> Result<Option<Breaker>> {
        for stored in key.stored_forms() {
            if let Some(breaker) = self.state(TOPIC, &stored)? {
                return Ok(Some(breaker));
            }
        }
        Ok(None)
    }

    /// Saves a breaker and logs its transitions. Returns false, and does neither, if another
    /// process has changed it from `before`.
    pub fn replace_breaker(
        &self,
        key: &BreakerKey,
        before: Option<&Breaker>,
        after: &Breaker,
        transitions: &[Transition],
    ) -> Result<bool> {
        let transaction = self.begin_writing()?;
        if self.breaker(key)?.as_ref() != before {
            return Ok(false);
        }
        self.set_state(TOPIC, &key.to_stored(), after)?;
        for Transition { at, event, detail } in transitions {
            let sql = "INSERT INTO breaker_event VALUES (?, ?, ?, ?)";
            transaction.execute(sql, params![at, key.name, event.name(), detail])?;
        }
        transaction.commit()?;
        Ok(true)
    }

    /// Returns every transition, newest first.
    pub fn breaker_events(&self) -> Result<Vec<BreakerEvent>> {
        let sql = "SELECT at_ms, breaker, event, detail FROM breaker_event
                   ORDER BY at_ms DESC, rowid DESC";
        self.rows(sql, [], breaker_event)
    }

    /// Returns a job's own runs after a position that started since a time, in the order stored.
    pub fn job_runs(&self, job: &BreakerKey, after: i64, since: Millis) -> Result<Vec<JobRun>> {
        let sql = format!(
            "SELECT position, started_ms, started_ms + duration_ms, reason, exit_code
             FROM record INDEXED BY record_by_probe
             WHERE {IS_IN_SCOPE} AND started_ms >= ?4 AND position > ?5
             AND NOT imported AND NOT cancelled ORDER BY position"
        );
        self.rows(
            &sql,
            params![job.name, job.scope, job.aim, since, after],
            job_run,
        )
    }

    /// Says when the earliest of a job's runs after a position started.
    pub fn first_start_after(&self, job: &BreakerKey, after: i64) -> Result<Option<Millis>> {
        let sql = format!(
            "SELECT min(started_ms) FROM record NOT INDEXED
             WHERE {IS_IN_SCOPE} AND position > ?4 AND NOT imported"
        );
        self.value(&sql, params![job.name, job.scope, job.aim, after])
    }

    /// Leaves out a breaker with no scope once a scope has taken it over.
    pub fn provider_breakers(&self) -> Result<Vec<BreakerKey>> {
        let mut keys: Vec<BreakerKey> = Vec::new();
        for stored in self.distinct("request", "breaker")? {
            let key = BreakerKey::from_stored(&stored);
            keys.pop_if(|earlier| earlier.scope.is_none() && earlier.name == key.name);
            keys.push(key);
        }
        Ok(keys)
    }

    /// Returns the main requests after a position that ended since a time, in the order stored.
    pub fn requests(&self, key: &BreakerKey, after: i64, since: Millis) -> Result<Vec<Sample>> {
        let sql = "SELECT position, started_ms, ended_ms, reason, retry_after_ms, prompt_chars
                   FROM request WHERE breaker IN (?, ?) AND position > ? AND ended_ms >= ?
                   ORDER BY position";
        self.rows(
            sql,
            params![key.to_stored(), key.name, after, since],
            request,
        )
    }
}

fn breaker_event(row: &Row) -> Result<BreakerEvent> {
    Ok(BreakerEvent {
        at: Time(row.get(0)?),
        breaker: row.get(1)?,
        event: row.get(2)?,
        detail: row.get(3)?,
    })
}

fn job_run(row: &Row) -> Result<JobRun> {
    Ok(JobRun {
        position: row.get(0)?,
        started_at: row.get(1)?,
        ended_at: row.get(2)?,
        reason: reason(row, 3)?,
        exit_code: row.get(4)?,
    })
}

fn request(row: &Row) -> Result<Sample> {
    let reason = reason(row, 3)?;
    let retry_after_ms: Option<i64> = row.get(4)?;
    let prompt_chars: Option<i64> = row.get(5)?;
    let retry_after = retry_after_ms.map(|wait| Duration::from_millis(wait.cast_unsigned()));
    Ok(Sample {
        position: row.get(0)?,
        started: row.get(1)?,
        at: row.get(2)?,
        reason,
        effect: Effect::of_request(reason, retry_after),
        prompt_chars: prompt_chars.map(i64::cast_unsigned),
    })
}
