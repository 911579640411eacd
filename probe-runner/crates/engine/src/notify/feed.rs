//! The feed gives a ledger the results that it has not seen.

use model::policy::incidents::{Ledger, Rules, Sighting};
use model::reason::Reason;
use model::record::Record;
use model::sleep_log::SleepLog;
use store::{Database, Store};

use super::news::find_record;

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
