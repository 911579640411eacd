//! These queries give what alerts keep between processes, and the results that they decide on.
//! Each channel has a topic of its own.

use std::collections::BTreeMap;

use model::policy::alerts::Outage;
use model::reason::Reason;
use model::time::Millis;
use rusqlite::params;

use super::connection::{Database, integer, reason};
use super::records::{NEWEST_FIRST, NOT_A_CALL_WITHOUT_VERDICT, NOT_AN_EXPIRED_WAIT};
use crate::error::Result;

impl Database {
    /// Returns the outages that a channel knows of, by probe.
    pub fn outages(&self, topic: &str) -> Result<BTreeMap<String, Outage>> {
        Ok(self.states(topic)?.into_iter().collect())
    }

    /// Saves what a channel knows of a probe's outage. `None` means that it is over.
    pub fn set_outage(&self, topic: &str, probe: &str, outage: Option<&Outage>) -> Result<()> {
        match outage {
            Some(outage) => self.set_state(topic, probe, outage),
            None => self.remove_state(topic, probe),
        }
    }

    /// Returns a probe's own results up to `until`, newest first, without overlaps and without the
    /// record `except`. A guard call gives how its provider did, and only those for `guard_model` count.
    pub fn results_for_alerts(
        &self,
        probe: &str,
        guard_model: Option<&str>,
        until: Millis,
        except: &str,
        count: usize,
    ) -> Result<Vec<(Reason, Millis)>> {
        let sql = format!(
            "SELECT coalesce(provider_reason, reason), started_ms FROM record
             WHERE probe = ? AND guard_model IS ? AND started_ms <= ? AND id != ?
             AND {NOT_A_CALL_WITHOUT_VERDICT}
             AND NOT imported AND reason != 'overlap' AND {NOT_AN_EXPIRED_WAIT}
             {NEWEST_FIRST} LIMIT ?"
        );
        let values = params![probe, guard_model, until, except, integer(count)];
        self.rows(&sql, values, |row| Ok((reason(row, 0)?, row.get(1)?)))
    }

    /// Says how a guarded provider last did for each model but one, among the calls since a time.
    pub fn reasons_of_other_models(
        &self,
        probe: &str,
        model: &str,
        since: Millis,
    ) -> Result<Vec<Reason>> {
        // SQLite takes the bare column from the row that has the maximum.
        let sql = "SELECT provider_reason, max(started_ms) FROM record
                   WHERE probe = ? AND guard_model != ? AND started_ms >= ?
                   AND provider_reason IS NOT NULL AND NOT imported GROUP BY guard_model";
        self.rows(sql, params![probe, model, since], |row| reason(row, 0))
    }
}
