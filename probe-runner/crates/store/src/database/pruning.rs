//! This module deletes what has passed its retention. The rules are in `model::policy::retention`.

use model::policy::retention::{Ageing, Expired, Positions, RetentionRequest};
use model::time::Millis;
use warden::clock;

use super::connection::Database;
use crate::error::Result;

/// This keeps a commit short after the retention was cut.
const MOST_PRUNED: usize = 5000;

/// A run gets the retention that it asks for from here. With none, as when the configuration is not
/// understood, it deletes nothing.
pub enum RetentionSource {
    Known(Option<RetentionRequest>),
    /// The run has had no need of the configuration, which is read only as often as the store ages.
    Unread(Box<dyn Fn() -> Option<RetentionRequest> + Send + Sync>),
}

impl RetentionSource {
    fn request(&self, ageing: &Ageing, now: Millis) -> Option<RetentionRequest> {
        let is_worth_reading = ageing.is_due(now) || ageing.is_behind || !ageing.has_heard_unread;
        match self {
            Self::Known(request) => *request,
            Self::Unread(read) if is_worth_reading => read(),
            Self::Unread(_) => None,
        }
    }
}

struct Table {
    name: &'static str,
    time_column: &'static str,
}

const RECORDS: Table = Table {
    name: "record",
    time_column: "started_ms",
};
const REQUESTS: Table = Table {
    name: "request",
    time_column: "ended_ms",
};
const BREAKER_EVENTS: Table = Table {
    name: "breaker_event",
    time_column: "at_ms",
};

impl Database {
    /// This must be called in a transaction.
    pub(super) fn age(&self, source: &RetentionSource) -> Result<()> {
        let stored = self.ageing()?;
        let mut ageing = stored.clone();
        let now = clock::now();
        let is_due = ageing.is_due(now);
        let request = source.request(&ageing, now);
        if let Some(request) = request {
            ageing.claim(request);
        }
        if is_due {
            ageing.advance(now, self.last_positions()?);
            ageing.has_heard_unread = false;
        }
        if matches!(source, RetentionSource::Unread(_)) {
            ageing.has_heard_unread = true;
        }
        if request.is_some() && (is_due || ageing.is_behind) {
            ageing.is_behind = match ageing.expired() {
                Some(expired) => self.delete_expired(&expired)?,
                None => false,
            };
        }
        if ageing != stored {
            self.set_ageing(&ageing)?;
        }
        Ok(())
    }

    fn last_positions(&self) -> Result<Positions> {
        Ok(Positions {
            record: self.last_position(RECORDS.name)?,
            request: self.last_position(REQUESTS.name)?,
            breaker_event: self.last_position(BREAKER_EVENTS.name)?,
        })
    }

    /// Returns whether more may be left.
    fn delete_expired(&self, Expired { through, before }: &Expired) -> Result<bool> {
        let deleted = [
            self.delete_rows(&RECORDS, through.record, *before)?,
            self.delete_rows(&REQUESTS, through.request, *before)?,
            self.delete_rows(&BREAKER_EVENTS, through.breaker_event, *before)?,
        ];
        // The last watch of a configured name stays, or one that has stopped would cease to be overdue.
        let sql = "DELETE FROM watch WHERE last_position <= ? AND last_ms < ? AND (NOT configured OR EXISTS (
                     SELECT 1 FROM watch AS later WHERE (later.config, later.probe) = (watch.config, watch.probe)
                     AND later.last_position > watch.last_position))";
        self.connection.execute(sql, [through.record, *before])?;
        Ok(deleted.contains(&MOST_PRUNED))
    }

    fn delete_rows(&self, table: &Table, through: i64, before: Millis) -> Result<usize> {
        let Table { name, time_column } = table;
        // The last row stays, or its position would be given out again.
        let through = through.min(self.last_position(name)? - 1);
        let sql = format!(
            "DELETE FROM {name} WHERE rowid IN (
               SELECT rowid FROM {name} WHERE rowid <= ? AND +{time_column} < ? LIMIT {MOST_PRUNED}
             )"
        );
        Ok(self.connection.execute(&sql, [through, before])?)
    }
}
