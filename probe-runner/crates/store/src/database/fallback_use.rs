//! These queries say what the guard has spent on fallbacks.

use model::time::Millis;
use rusqlite::params;

use super::connection::Database;
use crate::error::Result;

impl Database {
    /// Counts what has been spent on this provider as a fallback, by requests that ended since a time.
    pub(crate) fn tokens_as_fallback(&self, provider: &str, since: Millis) -> Result<u64> {
        let sql = "SELECT total(fallback_tokens) FROM request
                   WHERE provider = ? AND ended_ms >= ? AND fallback_tokens IS NOT NULL";
        self.total(sql, params![provider, since])
    }

    /// Counts the tokens of the answers that fallbacks gave to the calls under this name since a time.
    pub fn fallback_tokens_of(&self, probe: &str, since: Millis) -> Result<u64> {
        let sql = "SELECT total(fallback_tokens) FROM record WHERE probe = ? AND started_ms >= ?";
        self.total(sql, params![probe, since])
    }

    /// SQLite's `total` is a float, which cannot overflow.
    #[expect(clippy::cast_sign_loss, reason = "no count is negative")]
    fn total(&self, sql: &str, values: impl rusqlite::Params) -> Result<u64> {
        Ok(self.value::<f64>(sql, values)? as u64)
    }
}
