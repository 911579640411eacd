//! Deleting what has passed its retention. The rules are in `policy::retention`.

use anyhow::Result;
use model::policy::retention::{Ageing, Expired, Positions, RetentionRequest};
use warden::clock;

use crate::Database;

/// This keeps a commit short after the retention was cut.
const MOST_PRUNED: usize = 5000;

/// Where a run gets the retention that it asks for. With none, as when the file is not understood, it deletes nothing.
pub enum RetentionSource {
    Known(Option<RetentionRequest>),
    /// The run has had no need of the configuration, which is read only as often as the store ages.
    Unread(Box<dyn Fn() -> Option<RetentionRequest>>),
}

impl Database {
    /// It must be called in a transaction.
    pub(super) fn age(&self, source: &RetentionSource) -> Result<()> {
        let stored: Ageing = self.state("setting", "ageing")?.unwrap_or_default();
        let mut ageing = stored.clone();
        let now = clock::now();
        let is_due = ageing.is_due(now);
        let wish = match source {
            RetentionSource::Known(wish) => *wish,
            RetentionSource::Unread(read)
                if is_due || ageing.is_behind || !ageing.has_heard_unread =>
            {
                read()
            }
            RetentionSource::Unread(_) => None,
        };
        if let Some(wish) = wish {
            ageing.claim(wish);
        }
        if is_due {
            ageing.advance(now, self.last_positions()?);
        }
        ageing.has_heard_unread =
            matches!(source, RetentionSource::Unread(_)) || (ageing.has_heard_unread && !is_due);
        if wish.is_some() && (is_due || ageing.is_behind) {
            ageing.is_behind = ageing
                .expired()
                .map_or(Ok(false), |expired| self.delete(&expired))?;
        }
        if ageing != stored {
            self.set_state("setting", "ageing", Some(&ageing))?;
        }
        Ok(())
    }

    fn last_positions(&self) -> Result<Positions> {
        let last = |table: &str| {
            self.connection.query_row(
                &format!("SELECT coalesce(max(rowid), 0) FROM {table}"),
                [],
                |row| row.get(0),
            )
        };
        Ok(Positions {
            record: last("record")?,
            request: last("request")?,
            breaker_event: last("breaker_event")?,
        })
    }

    /// Whether more may be left.
    fn delete(&self, Expired { through, before }: &Expired) -> Result<bool> {
        let last = self.last_positions()?;
        let mut is_behind = false;
        for (table, time, through, last) in [
            ("record", "started_ms", through.record, last.record),
            ("request", "ended_ms", through.request, last.request),
            (
                "breaker_event",
                "at_ms",
                through.breaker_event,
                last.breaker_event,
            ),
        ] {
            // The last row stays, or its position would be given out again.
            let old = format!(
                "SELECT rowid FROM {table} WHERE rowid <= ? AND +{time} < ? LIMIT {MOST_PRUNED}"
            );
            let sql = format!("DELETE FROM {table} WHERE rowid IN ({old})");
            is_behind |= self
                .connection
                .execute(&sql, [through.min(last - 1), *before])?
                == MOST_PRUNED;
        }
        Ok(is_behind)
    }
}
