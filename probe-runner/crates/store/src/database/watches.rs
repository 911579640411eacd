//! These queries keep the list of watches, and read each one's results.

use std::collections::BTreeMap;

use model::policy::guard::GuardCall;
use model::policy::roster::Entry;
use model::reason::{Reason, Status};
use model::record::Record;
use model::time::Millis;
use model::watch::{Source, Watch};
use rusqlite::{Row, params};

use super::connection::{Database, integer, reason, text};
use super::records::{IS_A_VERDICT, NEWEST_FIRST};
use crate::error::Result;

const NOTE_WATCH: &str = "INSERT INTO watch VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)
    ON CONFLICT DO UPDATE SET definition = excluded.definition, source = excluded.source,
    configured = excluded.configured, last_ms = excluded.last_ms, last_position = excluded.last_position
    RETURNING first_ms";
const WATCH_COLUMNS: &str =
    "probe, nullif(aim, ''), definition, source, configured, first_ms, last_ms, last_position";
/// A name whose address changes with each run keeps only this many of its watches.
const MOST_WATCHES_OF_NAME: i64 = 200;
pub(super) const IS_IN_SCOPE: &str =
    "probe = ?1 AND (config IS NULL OR config = ?2) AND (aim IS NULL OR aim = ?3)";

/// This chooses the records of one watch, with those under its name that belong to none.
#[derive(Clone, Copy)]
pub struct Scope<'a> {
    pub config: Option<&'a str>,
    pub name: &'a str,
    pub aim: Option<&'a str>,
}

impl<'a> Scope<'a> {
    pub fn of(name: &'a str, watch: &'a Watch) -> Self {
        Self {
            config: watch.config.as_deref(),
            name,
            aim: watch.aim_id(),
        }
    }
}

impl Database {
    /// This must be called in a transaction, for a record that has just been added.
    pub(super) fn note_watch(&self, record: &Record, position: i64) -> Result<()> {
        let Some(watch) = &record.watch else {
            return Ok(());
        };
        let says_nothing =
            GuardCall::of(record).is_some_and(|call| call.provider_reason().is_none());
        if says_nothing || record.reason == Reason::Overlap {
            return Ok(());
        }
        let config = watch.config.as_deref().unwrap_or_default();
        let first_run: Millis = self.value(
            NOTE_WATCH,
            params![
                config,
                record.probe,
                watch.aim_id().unwrap_or_default(),
                watch.aim.as_ref().map(|aim| &aim.definition),
                serde_json::to_string(&watch.source())?,
                watch.configured,
                record.started_at.0,
                record.ended_at(),
                position,
            ],
        )?;
        if first_run == record.started_at.0 {
            let sql = "DELETE FROM watch WHERE config = ?1 AND probe = ?2 AND last_position <= (
                 SELECT last_position FROM watch WHERE config = ?1 AND probe = ?2
                 ORDER BY last_position DESC LIMIT 1 OFFSET ?3)";
            self.connection.prepare_cached(sql)?.execute(params![
                config,
                record.probe,
                MOST_WATCHES_OF_NAME
            ])?;
        }
        Ok(())
    }

    /// Lists the configurations that have any watch. Runs with no file are not among them.
    pub fn configurations(&self) -> Result<Vec<String>> {
        self.distinct("watch", "config")
    }

    /// Returns one configuration's watches, by name.
    pub fn watches(&self, config: Option<&str>) -> Result<BTreeMap<String, Vec<Entry>>> {
        let sql = format!("SELECT {WATCH_COLUMNS} FROM watch WHERE config = ?");
        let mut by_name: BTreeMap<String, Vec<Entry>> = BTreeMap::new();
        for (name, entry) in self.rows(&sql, [config.unwrap_or_default()], named_entry)? {
            by_name.entry(name).or_default().push(entry);
        }
        Ok(by_name)
    }

    /// Returns one name's watches, with the last to run first.
    pub fn watches_of(&self, config: Option<&str>, name: &str) -> Result<Vec<Entry>> {
        let sql = format!(
            "SELECT {WATCH_COLUMNS} FROM watch WHERE config = ? AND probe = ? ORDER BY last_position DESC"
        );
        self.rows(&sql, [config.unwrap_or_default(), name], |row| {
            Ok(named_entry(row)?.1)
        })
    }

    /// Returns a watch's last result. One that was turned away, or is dated after `now`, counts
    /// only if there is no other.
    pub fn latest_in(&self, scope: Scope, now: Millis) -> Result<Option<Record>> {
        let Scope { config, name, aim } = scope;
        let sql = format!(
            "SELECT json FROM record WHERE {IS_IN_SCOPE} AND started_ms <= ?4 AND {IS_A_VERDICT}
             {NEWEST_FIRST} LIMIT 1"
        );
        if let Some(judged) = self
            .select_records(&sql, params![name, config, aim, now])?
            .pop()
        {
            return Ok(Some(judged));
        }
        let sql = format!("SELECT json FROM record WHERE {IS_IN_SCOPE} {NEWEST_FIRST} LIMIT 1");
        Ok(self.select_records(&sql, params![name, config, aim])?.pop())
    }

    /// Returns how a watch's last runs ended, newest first.
    pub fn recent_statuses(&self, scope: Scope, count: usize) -> Result<Vec<Status>> {
        let sql = format!(
            "SELECT reason FROM record WHERE {IS_IN_SCOPE} AND NOT cancelled {NEWEST_FIRST} LIMIT ?4"
        );
        let values = params![scope.name, scope.config, scope.aim, integer(count)];
        self.rows(&sql, values, |row| Ok(reason(row, 0)?.status()))
    }
}

fn named_entry(row: &Row) -> Result<(String, Entry)> {
    let entry = Entry {
        aim: row.get(1)?,
        definition: row.get(2)?,
        source: serde_json::from_str(text(row, 3)?).unwrap_or(Source::Caller),
        was_configured: row.get(4)?,
        first_run: row.get(5)?,
        last_run: row.get(6)?,
        position: row.get(7)?,
    };
    Ok((row.get(0)?, entry))
}
