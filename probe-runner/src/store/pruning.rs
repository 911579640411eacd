//! Deleting what has passed its retention. The rules are in `policy::retention`.

use anyhow::Result;

use super::Database;
use crate::clock;
use crate::policy::retention::{Ageing, Expired, Positions, Wish};

/// This keeps a commit short after the retention was cut.
const MOST_PRUNED: usize = 5000;

impl Database {
    /// It must be called in a transaction. A run that read no configuration has no `wish`.
    pub(super) fn age(&self, wish: Option<Wish>) -> Result<()> {
        let stored: Ageing = self.state("setting", "ageing")?.unwrap_or_default();
        let mut ageing = stored.clone();
        if let Some(wish) = wish {
            ageing.claim(wish);
        }
        let now = clock::now();
        let is_due = ageing.is_due(now);
        if is_due {
            ageing.advance(now, self.last_positions()?);
        }
        if is_due || ageing.is_behind {
            ageing.is_behind = ageing.expired().map_or(Ok(false), |expired| self.delete(&expired))?;
        }
        if ageing != stored {
            self.set_state("setting", "ageing", Some(&ageing))?;
        }
        Ok(())
    }

    fn last_positions(&self) -> Result<Positions> {
        let last = |table: &str| {
            self.connection.query_row(&format!("SELECT coalesce(max(rowid), 0) FROM {table}"), [], |row| row.get(0))
        };
        Ok(Positions { record: last("record")?, request: last("request")?, breaker_event: last("breaker_event")? })
    }

    /// Whether more may be left.
    fn delete(&self, Expired { through, before }: &Expired) -> Result<bool> {
        let last = self.last_positions()?;
        let mut is_behind = false;
        for (table, time, through, last) in [
            ("record", "started_ms", through.record, last.record),
            ("request", "ended_ms", through.request, last.request),
            ("breaker_event", "at_ms", through.breaker_event, last.breaker_event),
        ] {
            // The last row stays, or its position would be given out again.
            let old = format!("SELECT rowid FROM {table} WHERE rowid <= ? AND +{time} < ? LIMIT {MOST_PRUNED}");
            let sql = format!("DELETE FROM {table} WHERE rowid IN ({old})");
            is_behind |= self.connection.execute(&sql, [through.min(last - 1), *before])? == MOST_PRUNED;
        }
        Ok(is_behind)
    }
}
