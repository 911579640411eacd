//! Reading records back.

use anyhow::Result;
use model::policy::summary::Brief;
use model::reason::{Reason, Status};
use model::record::Record;
use model::time::Millis;
use rusqlite::types::Value;
use rusqlite::{OptionalExtension, Row, params, params_from_iter};

use crate::Database;

#[derive(Clone, Default)]
pub struct Filter<'a> {
    pub probe: Option<&'a str>,
    pub since: Option<Millis>,
    pub statuses: &'a [Status],
    /// Zero for all.
    pub limit: usize,
}

impl Database {
    /// Each record's JSON, newest first. `visit` returns false to stop.
    pub fn each_json(
        &self,
        filter: &Filter,
        mut visit: impl FnMut(&str) -> Result<bool>,
    ) -> Result<()> {
        self.select("json", filter, "", |row| visit(row.get_ref(0)?.as_str()?))
    }

    pub fn records(&self, filter: &Filter) -> Result<Vec<Record>> {
        let mut records = Vec::new();
        self.each_json(filter, |json| {
            records.push(Record::from_stored(json)?);
            Ok(true)
        })?;
        Ok(records)
    }

    /// Newest first, without cancelled runs.
    pub fn each_brief(&self, filter: &Filter, mut visit: impl FnMut(Brief)) -> Result<()> {
        self.select(
            "position, probe, reason, started_ms, duration_ms, first_token_ms",
            filter,
            "AND NOT cancelled",
            |row| {
                let (duration, first_token): (i64, Option<i64>) = (row.get(4)?, row.get(5)?);
                visit(Brief {
                    position: row.get(0)?,
                    probe: row.get_ref(1)?.as_str()?,
                    reason: reason(row, 2)?,
                    at: row.get(3)?,
                    duration_ms: duration as u64,
                    first_token_ms: first_token.map(|wait| wait as u64),
                });
                Ok(true)
            },
        )
    }

    fn select(
        &self,
        columns: &str,
        filter: &Filter,
        condition: &str,
        mut visit: impl FnMut(&Row) -> Result<bool>,
    ) -> Result<()> {
        let mut sql = format!("SELECT {columns} FROM record WHERE started_ms >= ? {condition}");
        let mut values = vec![Value::from(filter.since.unwrap_or(Millis::MIN))];
        if let Some(probe) = filter.probe {
            sql += " AND probe = ?";
            values.push(probe.to_owned().into());
        }
        if !filter.statuses.is_empty() {
            let names: Vec<_> = filter
                .statuses
                .iter()
                .map(|status| format!("'{status}'"))
                .collect();
            sql += &format!(" AND status IN ({})", names.join(", "));
        }
        values.push(
            if filter.limit == 0 {
                -1
            } else {
                filter.limit.min(i64::MAX as usize) as i64
            }
            .into(),
        );
        let mut statement = self
            .connection
            .prepare_cached(&(sql + " ORDER BY started_ms DESC, position DESC LIMIT ?"))?;
        let mut rows = statement.query(params_from_iter(values))?;
        while let Some(row) = rows.next()? {
            if !visit(row)? {
                break;
            }
        }
        Ok(())
    }

    pub fn first_start(&self, since: Millis) -> Result<Option<Millis>> {
        Ok(self.connection.query_row(
            "SELECT min(started_ms) FROM record WHERE started_ms >= ?",
            [since],
            |row| row.get(0),
        )?)
    }

    pub fn probes(&self) -> Result<Vec<String>> {
        self.distinct("record", "probe")
    }

    /// Hops along an index from one value to the next, instead of reading every row.
    pub(super) fn distinct(&self, table: &str, column: &str) -> Result<Vec<String>> {
        let mut next = self.connection.prepare(&format!(
            "SELECT min({column}) FROM {table} WHERE {column} > ?"
        ))?;
        let mut names = Vec::<String>::new();
        while let Some(name) =
            next.query_row([names.last().map_or("", String::as_str)], |row| row.get(0))?
        {
            names.push(name);
        }
        Ok(names)
    }

    /// A probe's last result. One that was turned away, or is dated after `now`, counts only if there is no other.
    pub fn latest(&self, probe: &str, now: Millis) -> Result<Option<Record>> {
        let sql = "SELECT json FROM record WHERE probe = ? AND started_ms <= ? AND reason NOT IN ('overlap', 'blocked')
                   AND (reason != 'interrupted' OR json_extract(json, '$.details.wait_expired') IS NULL)
                   ORDER BY started_ms DESC, position DESC LIMIT 1";
        match self.one_record(sql, params![probe, now])? {
            None => Ok(self
                .records(&Filter {
                    probe: Some(probe),
                    limit: 1,
                    ..Filter::default()
                })?
                .pop()),
            judged => Ok(judged),
        }
    }

    pub(super) fn has(&self, id: &str) -> Result<bool> {
        Ok(self
            .connection
            .prepare_cached("SELECT 1 FROM record WHERE id = ?")?
            .exists([id])?)
    }

    pub fn at_position(&self, position: i64) -> Result<Option<Record>> {
        self.one_record("SELECT json FROM record WHERE position = ?", [position])
    }

    /// The record with this id, else up to two whose ids start with it.
    pub fn with_id(&self, prefix: &str) -> Result<Vec<Record>> {
        let mut statement = self
            .connection
            .prepare("SELECT json FROM record WHERE id >= ?1 AND id < ?1 || char(0x10ffff) ORDER BY id LIMIT 2")?;
        let found = statement
            .query_map([prefix], |row| row.get::<_, String>(0))?
            .map(|json| Ok(Record::from_stored(&json?)?));
        let mut found: Vec<Record> = found.collect::<Result<_>>()?;
        found.truncate(if found.first().is_some_and(|first| first.id == prefix) {
            1
        } else {
            2
        });
        Ok(found)
    }

    /// Marks failed runs that started before `cutoff`, and returns how many there are.
    pub fn cancel_failures(
        &self,
        probe: Option<&str>,
        cutoff: Millis,
        dry_run: bool,
    ) -> Result<usize> {
        let which = "WHERE started_ms < ?1 AND status = 'failing' AND NOT cancelled AND probe = coalesce(?2, probe)";
        if dry_run {
            return Ok(self.connection.query_row(
                &format!("SELECT count(*) FROM record {which}"),
                params![cutoff, probe],
                |row| row.get::<_, u32>(0),
            )? as usize);
        }
        let mark = "UPDATE record SET cancelled = 1, json = json_set(json, '$.details.cancelled', json('true'))";
        Ok(self
            .connection
            .execute(&format!("{mark} {which}"), params![cutoff, probe])?)
    }

    fn one_record(&self, sql: &str, values: impl rusqlite::Params) -> Result<Option<Record>> {
        let json: Option<String> = self
            .connection
            .prepare_cached(sql)?
            .query_row(values, |row| row.get(0))
            .optional()?;
        Ok(json.as_deref().map(Record::from_stored).transpose()?)
    }
}

pub(super) fn reason(row: &Row, column: usize) -> Result<Reason> {
    Ok(Reason::from_stored(row.get_ref(column)?.as_str()?))
}
