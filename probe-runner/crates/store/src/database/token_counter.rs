//! This module sums the tokens of stored requests. After the first sum, it reads only the requests
//! that have entered or left the period.

use std::collections::HashMap;
use std::rc::{Rc, Weak};

use model::policy::retention::Ageing;
use model::time::Millis;
use rusqlite::params;

use super::connection::Database;
use crate::error::Result;

const SUM: &str = "SELECT coalesce(sum(probe_tokens), 0) FROM request";

#[derive(Default)]
pub struct TokenCounter {
    by_provider: HashMap<String, Count>,
}

struct Count {
    tokens: i64,
    scope: Scope,
}

/// This says which requests a count covers.
struct Scope {
    database: Weak<Database>,
    since: Millis,
    last_position: i64,
    /// Requests are deleted only when this changes, or while it is behind.
    ageing: Option<Ageing>,
}

impl Scope {
    /// Says whether nothing but new requests and the passing of time separate the two.
    fn follows(&self, earlier: &Self) -> bool {
        let is_pruned = self.ageing.as_ref().is_some_and(|ageing| !ageing.is_behind);
        self.database.ptr_eq(&earlier.database)
            && self.since >= earlier.since
            && self.ageing == earlier.ageing
            && is_pruned
    }
}

impl TokenCounter {
    /// Sums what probes spent in requests that ended since a time. This must be called in a
    /// transaction.
    pub fn count(&mut self, database: &Rc<Database>, provider: &str, since: Millis) -> Result<u64> {
        let scope = Scope {
            database: Rc::downgrade(database),
            since,
            last_position: database.last_position("request")?,
            ageing: database.ageing().ok(),
        };
        let tokens = match self.by_provider.get(provider) {
            Some(earlier) if scope.follows(&earlier.scope) => {
                earlier.tokens + change_since(&earlier.scope, database, provider, since)?
            }
            _ => {
                let sql = format!("{SUM} WHERE provider = ? AND ended_ms >= ?");
                database.value(&sql, params![provider, since])?
            }
        };
        self.by_provider
            .insert(provider.to_owned(), Count { tokens, scope });
        Ok(tokens.cast_unsigned())
    }
}

fn change_since(
    earlier: &Scope,
    database: &Database,
    provider: &str,
    since: Millis,
) -> Result<i64> {
    let sql = format!("{SUM} NOT INDEXED WHERE provider = ? AND position > ? AND ended_ms >= ?");
    let entered: i64 = database.value(&sql, params![provider, earlier.last_position, since])?;
    let sql = format!(
        "{SUM} INDEXED BY request_by_time
         WHERE provider = ? AND position <= ? AND ended_ms >= ? AND ended_ms < ?"
    );
    let values = params![provider, earlier.last_position, earlier.since, since];
    let left: i64 = database.value(&sql, values)?;
    Ok(entered - left)
}
