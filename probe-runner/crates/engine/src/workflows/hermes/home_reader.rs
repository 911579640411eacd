//! The home is read again and again during a re-run, always back to the same time.

use std::time::Duration;

use hermes::{Home, Snapshot};
use model::sleep_log::SleepLog;
use model::time::Millis;
use warden::clock;

use crate::config::{Config, job_rules};
use crate::context::Context;

pub struct HomeReader<'a> {
    pub home: &'a Home,
    config: &'a Config,
    period: Duration,
    sleep_log: SleepLog,
    /// The period counts from the first reading, so that no failure ages out while we wait.
    since: Option<Millis>,
}

impl<'a> HomeReader<'a> {
    pub fn new(context: &'a Context, config: &'a Config, period: Duration) -> Self {
        // The store is closed again at once, since no database may be open when the wardens are forked.
        let sleep_log = context.store(config).without_recording().sleep_log();
        Self {
            home: &context.hermes,
            config,
            period,
            sleep_log,
            since: None,
        }
    }

    pub fn read(&mut self) -> Result<Snapshot, hermes::Error> {
        clock::update_sleep_log(&mut self.sleep_log);
        let rules = job_rules(self.config);
        let snapshot = Snapshot::take(self.home, self.period, rules, self.sleep_log.clone())?;
        let since = *self.since.get_or_insert(snapshot.since);
        Ok(snapshot.reaching_back_to(since))
    }
}
