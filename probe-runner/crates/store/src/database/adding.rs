//! This module adds records to the database.

use model::metrics::Metric;
use model::policy::guard::GuardCall;
use model::policy::summary::JobTokens;
use model::reason::Reason;
use model::record::{Attempt, Record};
use model::watch::Watch;
use rusqlite::params;
use warden::clock;

use super::connection::{Database, integer};
use super::pruning::RetentionSource;
use crate::error::{Error, Result};
use crate::requests;

const INSERT_RECORD: &str =
    "INSERT OR IGNORE INTO record VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)";
const INSERT_REQUEST: &str = "INSERT INTO request VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)";
const IMPORT_BATCH: usize = 2000;

#[derive(Clone, Copy, PartialEq)]
enum Origin {
    RanHere,
    Imported,
}

impl Database {
    /// Compiles the statements and reads the pages that `add` will need.
    pub(crate) fn prepare_to_add(&self) -> Result<()> {
        self.connection.prepare_cached(INSERT_RECORD)?;
        self.sleep_log()?;
        Ok(())
    }

    /// Adds runs that happened here, and drops those that have passed the retention.
    pub(crate) fn add<'a>(
        &self,
        records: impl Iterator<Item = &'a Record>,
        retention: &RetentionSource,
    ) -> Result<()> {
        let transaction = self.begin_writing()?;
        for record in records {
            let is_new = self.insert_record(record, Origin::RanHere)?;
            if is_new {
                self.note_watch(record, self.connection.last_insert_rowid())?;
                for attempt in &record.attempts {
                    self.insert_request(record, attempt)?;
                }
            }
        }
        self.age(retention)?;
        let mut sleep_log = self.sleep_log()?;
        let is_worth_storing = clock::update_sleep_log(&mut sleep_log);
        if is_worth_storing {
            self.set_sleep_log(&sleep_log)?;
        }
        Ok(transaction.commit()?)
    }

    /// Restores records, and returns how many were new. They move no breaker and send no alert.
    pub(crate) fn import<E: From<Error>>(
        &self,
        records: impl Iterator<Item = Result<Record, E>>,
        retention: &RetentionSource,
    ) -> Result<usize, E> {
        let mut records = records.peekable();
        let mut added = 0;
        while records.peek().is_some() {
            // A batch is read outside the transaction, which leaves other writers their turn.
            let batch = records.by_ref().take(IMPORT_BATCH);
            let batch = batch.collect::<Result<Vec<_>, E>>()?;
            added += self.import_batch(&batch, retention)?;
        }
        Ok(added)
    }

    fn import_batch(&self, batch: &[Record], retention: &RetentionSource) -> Result<usize> {
        self.wait_budget.refill();
        let transaction = self.begin_writing()?;
        let mut added = 0;
        for record in batch {
            let is_new = self.insert_record(record, Origin::Imported)?;
            added += usize::from(is_new);
        }
        self.age(retention)?;
        transaction.commit()?;
        self.checkpoint();
        Ok(added)
    }

    /// Returns false if a record with this id is already there.
    fn insert_record(&self, record: &Record, origin: Origin) -> Result<bool> {
        let process = record.process.as_ref();
        let call = GuardCall::of(record);
        let job = JobTokens::of(record);
        // An import may come from another machine, where the same things have other paths.
        let watch = record.watch.as_ref().filter(|_| origin == Origin::RanHere);
        let mut insert = self.connection.prepare_cached(INSERT_RECORD)?;
        let added = insert.execute(params![
            record.id,
            record.probe,
            record.reason.name(),
            record.status.name(),
            record.started_at.0,
            integer(record.duration_ms),
            record.metrics.count(Metric::FirstTokenMs).map(integer),
            process.and_then(|process| process.exit_code),
            origin == Origin::Imported,
            record.details.cancelled,
            record.to_json(),
            call.map(GuardCall::model),
            call.and_then(GuardCall::provider_reason).map(Reason::name),
            call.map(GuardCall::own_tokens)
                .or(job.map(|job| job.own))
                .map(integer),
            call.map(GuardCall::fallback_tokens)
                .or(job.map(|job| job.on_fallback))
                .map(integer),
            watch.and_then(|watch| watch.config.as_ref()),
            watch.and_then(Watch::aim_id),
        ])?;
        Ok(added == 1)
    }

    fn insert_request(&self, record: &Record, attempt: &Attempt) -> Result<()> {
        if attempt.provider.is_none() || attempt.model.is_none() {
            return Ok(());
        }
        let tokens = requests::probe_tokens(record, attempt);
        let mut insert = self.connection.prepare_cached(INSERT_REQUEST)?;
        insert.execute(params![
            record.id,
            attempt.provider,
            requests::breaker_of(attempt).map(|key| key.to_stored()),
            attempt.reason.name(),
            attempt.started_at.0,
            attempt.ended_at(),
            u32::try_from(tokens).unwrap_or(u32::MAX),
            attempt.retry_after_ms.map(u64::cast_signed),
            attempt.prompt_chars.map(integer),
            requests::fallback_tokens(record, attempt).map(integer),
        ])?;
        Ok(())
    }
}
