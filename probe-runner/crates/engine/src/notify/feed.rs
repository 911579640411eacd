//! The feed gives a ledger the results that it has not seen.

use std::time::Duration;

use model::kind::Kind;
use model::policy::incidents::{Ledger, Rules, Sighting};
use model::reason::Reason;
use model::record::Record;
use model::sleep_log::SleepLog;
use model::time;
use model::watch::Watch;
use store::{Database, Store};

use super::news::find_record;

const HEAL_IS_ACTIVE: Duration = Duration::from_mins(30);

pub struct Feed<'a> {
    pub database: &'a Database,
    pub config: Option<&'a str>,
    pub rules: &'a Rules,
    pub sleep_log: &'a SleepLog,
    /// A locked database has kept these in their journals.
    pub unstored: &'a [Record],
}

impl Feed<'_> {
    /// Folds in the records after one position and through another, and then the unstored. Says whether any run among
    /// them was killed.
    pub fn fold_into(
        &self,
        ledger: &mut Ledger,
        after: i64,
        through: i64,
    ) -> Result<bool, store::Error> {
        let mut has_kill = false;
        self.database
            .each_between(self.config, after, through, |is_ok, json| {
                if !is_ok || !ledger.is_calm() {
                    has_kill |= self.fold_one(ledger, &Record::from_stored(json)?)?;
                }
                Ok(())
            })?;
        for record in self.unstored {
            has_kill |= self.fold_one(ledger, record)?;
        }
        Ok(has_kill)
    }

    fn fold_one(&self, ledger: &mut Ledger, record: &Record) -> Result<bool, store::Error> {
        if self.is_told_by_heal(record)? {
            return Ok(false);
        }
        let root = match &record.details.caused_by {
            Some(id) => find_record(id, self.unstored, Some(self.database))?,
            None => None,
        };
        let Some(sighting) = Sighting::of(record, root.as_ref()) else {
            return Ok(false);
        };
        ledger.fold(self.rules, &sighting, self.sleep_log);
        Ok(matches!(record.reason, Reason::Lost | Reason::Interrupted))
    }

    /// While `hermes heal` runs, each job's failure has its own incident, and `hermes-cron` would only repeat them.
    fn is_told_by_heal(&self, record: &Record) -> Result<bool, store::Error> {
        let aim = record.watch.as_ref().and_then(Watch::aim_id);
        if record.kind != Kind::HERMES_CRON || !record.reason.failed() || aim.is_none() {
            return Ok(false);
        }
        let steps = self
            .database
            .watches_of(self.config, Kind::HERMES_HEAL.name())?;
        Ok(steps.iter().any(|step| {
            step.aim.as_deref() == aim
                && time::between(step.last_run, record.ended_at()) < HEAL_IS_ACTIVE
        }))
    }
}

/// If a command's own `results` have not reached the database, this gives all of its configuration's that have not, in
/// the order in which they ended.
pub fn unstored(
    store: &Store,
    database: &Database,
    config: Option<&str>,
    results: &[Record],
) -> Result<Vec<Record>, store::Error> {
    let Some(last) = results.iter().max_by_key(|record| record.ended_at()) else {
        return Ok(Vec::new());
    };
    if database.has(&last.id)? {
        return Ok(Vec::new());
    }
    let mut unstored = store.waiting(database);
    unstored.retain(|record| {
        record
            .watch
            .as_ref()
            .is_some_and(|watch| watch.config.as_deref() == config)
    });
    for record in results {
        if !database.has(&record.id)? {
            unstored.push(record.clone());
        }
    }
    unstored.sort_by_key(Record::ended_at);
    Ok(unstored)
}
