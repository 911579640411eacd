//! These queries read records back.

use model::policy::summary::{Brief, GuardBrief, JobTokens};
use model::reason::Status;
use model::record::Record;
use model::time::Millis;
use rusqlite::types::Value;
use rusqlite::{Params, Row, params, params_from_iter};

use super::connection::{Database, integer, reason, text};
use crate::error::{Error, Result};

/// This condition leaves out a run that was turned away, one that was cut off only because `wait` had run out of
/// time, and a guard call that shows nothing about its provider's health.
pub(super) const IS_A_VERDICT: &str = "reason NOT IN ('overlap', 'blocked')
    AND (reason != 'interrupted' OR json_extract(json, '$.details.wait_expired') IS NULL)
    AND (guard_model IS NULL OR provider_reason IS NOT NULL)";
pub(super) const NEWEST_FIRST: &str = "ORDER BY started_ms DESC, position DESC";
const FAILED_BEFORE: &str =
    "started_ms < ?1 AND status = 'failing' AND NOT cancelled AND probe = coalesce(?2, probe)";
/// SQLite takes a negative limit for none.
const NO_LIMIT: i64 = -1;

#[derive(Clone, Default)]
pub struct Filter<'a> {
    pub probe: Option<&'a str>,
    pub since: Option<Millis>,
    /// An empty list means any.
    pub statuses: &'a [Status],
    /// Zero means all.
    pub limit: usize,
    /// Guard calls beyond this many are passed over, and do not count towards the limit.
    pub most_guard_calls: Option<usize>,
}

/// This is a query that is still being put together.
struct Selection {
    columns: &'static str,
    conditions: Vec<String>,
    values: Vec<Value>,
    limit: i64,
}

impl Selection {
    fn of(columns: &'static str, filter: &Filter) -> Self {
        let mut conditions = vec!["started_ms >= ?".to_owned()];
        let mut values = vec![Value::from(filter.since.unwrap_or(Millis::MIN))];
        if let Some(probe) = filter.probe {
            conditions.push("probe = ?".to_owned());
            values.push(Value::from(probe.to_owned()));
        }
        if !filter.statuses.is_empty() {
            let statuses = filter.statuses.iter();
            let names: Vec<_> = statuses.map(|status| format!("'{status}'")).collect();
            conditions.push(format!("status IN ({})", names.join(", ")));
        }
        let limit = match filter.limit {
            0 => NO_LIMIT,
            limit => integer(limit),
        };
        Self {
            columns,
            conditions,
            values,
            limit,
        }
    }

    /// Visits rows, newest first, until `visit` returns false.
    fn visit<E: From<Error>>(
        mut self,
        database: &Database,
        mut visit: impl FnMut(&Row) -> Result<bool, E>,
    ) -> Result<(), E> {
        let columns = self.columns;
        let conditions = self.conditions.join(" AND ");
        let sql = format!("SELECT {columns} FROM record WHERE {conditions} {NEWEST_FIRST} LIMIT ?");
        self.values.push(Value::from(self.limit));
        let mut statement = database
            .connection
            .prepare_cached(&sql)
            .map_err(Error::from)?;
        let values = params_from_iter(self.values);
        let mut rows = statement.query(values).map_err(Error::from)?;
        while let Some(row) = rows.next().map_err(Error::from)? {
            let wants_more = visit(row)?;
            if !wants_more {
                break;
            }
        }
        Ok(())
    }
}

impl Database {
    /// Visits each record's JSON, newest first, until `visit` returns false.
    pub fn each_json<E: From<Error>>(
        &self,
        filter: &Filter,
        mut visit: impl FnMut(&str) -> Result<bool, E>,
    ) -> Result<(), E> {
        let Some(mut calls_left) = filter.most_guard_calls else {
            return Selection::of("json", filter).visit(self, |row| visit(text(row, 0)?));
        };
        let mut selection = Selection::of("json, guard_model IS NOT NULL", filter);
        selection.limit = NO_LIMIT;
        let mut visited = 0;
        selection.visit(self, |row| {
            let is_guard_call: bool = row.get(1).map_err(Error::from)?;
            if is_guard_call && calls_left == 0 {
                return Ok(true);
            }
            calls_left -= usize::from(is_guard_call);
            visited += 1;
            Ok(visit(text(row, 0)?)? && visited != filter.limit)
        })
    }

    /// Returns records, newest first.
    pub fn records(&self, filter: &Filter) -> Result<Vec<Record>> {
        let mut records = Vec::new();
        self.each_json::<Error>(filter, |json| {
            records.push(Record::from_stored(json)?);
            Ok(true)
        })?;
        Ok(records)
    }

    /// Visits the runs that were not cancelled, newest first.
    pub fn each_brief(&self, filter: &Filter, mut visit: impl FnMut(Brief)) -> Result<()> {
        let columns = "position, probe, reason, started_ms, duration_ms, first_token_ms,
                       guard_model, own_tokens, fallback_tokens";
        let mut selection = Selection::of(columns, filter);
        selection.conditions.push("NOT cancelled".to_owned());
        selection.visit(self, |row| {
            visit(brief(row)?);
            Ok(true)
        })
    }

    pub fn first_start(&self, since: Millis) -> Result<Option<Millis>> {
        let sql = "SELECT min(started_ms) FROM record WHERE started_ms >= ?";
        self.value(sql, [since])
    }

    pub fn probes(&self) -> Result<Vec<String>> {
        self.distinct("record", "probe")
    }

    /// Returns a probe's last result. One that was turned away, or is dated after `now`, counts
    /// only if there is no other.
    pub fn latest(&self, probe: &str, now: Millis) -> Result<Option<Record>> {
        let sql = format!(
            "SELECT json FROM record WHERE probe = ? AND started_ms <= ?
             AND {IS_A_VERDICT} {NEWEST_FIRST} LIMIT 1"
        );
        if let Some(judged) = self.select_records(&sql, params![probe, now])?.pop() {
            return Ok(Some(judged));
        }
        let newest = Filter {
            probe: Some(probe),
            limit: 1,
            ..Filter::default()
        };
        Ok(self.records(&newest)?.pop())
    }

    pub fn has(&self, id: &str) -> Result<bool> {
        self.value("SELECT EXISTS (SELECT 1 FROM record WHERE id = ?)", [id])
    }

    pub fn at_position(&self, position: i64) -> Result<Option<Record>> {
        let sql = "SELECT json FROM record WHERE position = ?";
        Ok(self.select_records(sql, [position])?.pop())
    }

    pub fn record(&self, id: &str) -> Result<Option<Record>> {
        Ok(self
            .select_records("SELECT json FROM record WHERE id = ?", [id])?
            .pop())
    }

    /// Returns the record with this id, or else up to two whose ids start with it.
    pub fn with_id(&self, prefix: &str) -> Result<Vec<Record>> {
        let sql = "SELECT json FROM record WHERE id >= ?1 AND id < ?1 || char(0x10ffff)
                   ORDER BY id LIMIT 2";
        let mut found = self.select_records(sql, [prefix])?;
        if found.first().is_some_and(|first| first.id == prefix) {
            found.truncate(1);
        }
        Ok(found)
    }

    /// Counts the runs that `cancel_failures` would mark.
    pub fn count_failures(&self, probe: Option<&str>, cutoff: Millis) -> Result<usize> {
        let sql = format!("SELECT count(*) FROM record WHERE {FAILED_BEFORE}");
        let count: u32 = self.value(&sql, params![cutoff, probe])?;
        Ok(count as usize)
    }

    /// Marks failed runs that started before `cutoff` as cancelled, and returns how many there were.
    pub fn cancel_failures(&self, probe: Option<&str>, cutoff: Millis) -> Result<usize> {
        let sql = format!(
            "UPDATE record
             SET cancelled = 1, json = json_set(json, '$.details.cancelled', json('true'))
             WHERE {FAILED_BEFORE}"
        );
        Ok(self.connection.execute(&sql, params![cutoff, probe])?)
    }

    pub(super) fn select_records(&self, sql: &str, values: impl Params) -> Result<Vec<Record>> {
        self.rows(sql, values, |row| Ok(Record::from_stored(text(row, 0)?)?))
    }
}

fn brief<'a>(row: &'a Row) -> Result<Brief<'a>> {
    let duration_ms: i64 = row.get(4)?;
    let first_token_ms: Option<i64> = row.get(5)?;
    Ok(Brief {
        position: row.get(0)?,
        probe: text(row, 1)?,
        reason: reason(row, 2)?,
        at: row.get(3)?,
        duration_ms: duration_ms.cast_unsigned(),
        first_token_ms: first_token_ms.map(i64::cast_unsigned),
        guard: guard_brief(row)?,
        hermes_job: job_tokens(row)?,
    })
}

fn guard_brief<'a>(row: &'a Row) -> Result<Option<GuardBrief<'a>>> {
    let Some(model) = row.get_ref(6)?.as_str_or_null()? else {
        return Ok(None);
    };
    Ok(Some(GuardBrief {
        model,
        own_tokens: row.get::<_, i64>(7)?.cast_unsigned(),
        fallback_tokens: row.get::<_, i64>(8)?.cast_unsigned(),
    }))
}

/// Besides a guard call, only a Hermes job's run has tokens of its own.
fn job_tokens(row: &Row) -> Result<Option<JobTokens>> {
    let is_guard_call = row.get_ref(6)?.as_str_or_null()?.is_some();
    let Some(own) = row.get::<_, Option<i64>>(7)?.filter(|_| !is_guard_call) else {
        return Ok(None);
    };
    Ok(Some(JobTokens {
        own: own.cast_unsigned(),
        on_fallback: row.get::<_, i64>(8)?.cast_unsigned(),
    }))
}
