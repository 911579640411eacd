//! These queries keep what `hermes heal` knows between its steps.

use model::policy::healing::Memory;
use model::time::Millis;
use model::watch::WatchKey;
use rusqlite::params;

use super::connection::Database;
use crate::error::Result;

const TOPIC: &str = "healing";

/// These are the jobs that one Hermes home has on its schedule.
pub struct ActiveJobs {
    pub config: Option<String>,
    /// The aims of all of the home's jobs have this definition.
    pub definition: String,
    pub watches: Vec<WatchKey>,
    pub at: Millis,
}

impl Database {
    pub fn healing(&self, home: &str) -> Result<Memory> {
        Ok(self.state(TOPIC, home)?.unwrap_or_default())
    }

    pub fn set_healing(&self, home: &str, memory: &Memory) -> Result<()> {
        self.set_state(TOPIC, home, memory)
    }

    /// A job counts for as long as Hermes has it, however rarely it runs. One that is paused, renamed or deleted does not.
    pub fn note_active_jobs(&self, active: &ActiveJobs) -> Result<()> {
        let config = active.config.as_deref().unwrap_or_default();
        let transaction = self.begin_writing()?;
        transaction.execute(
            "UPDATE watch SET configured = 0 WHERE config = ? AND definition = ?",
            [config, &active.definition],
        )?;
        let sql = "UPDATE watch SET configured = 1, last_ms = ? WHERE config = ? AND probe = ? AND aim = ?";
        for WatchKey { name, aim } in &active.watches {
            self.connection
                .prepare_cached(sql)?
                .execute(params![active.at, config, name, aim])?;
        }
        Ok(transaction.commit()?)
    }
}
