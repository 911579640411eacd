//! This is the event loop's side of the store. A loop that slept in SQLite would leave probes'
//! pipes unread, so all work on the database is sent to a thread.

mod spending_turn;
mod worker;

use std::cell::Cell;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use model::record::Record;
use model::sleep_log::SleepLog;
use tokio::sync::oneshot;
use warden::clock;

use self::spending_turn::SpendingQueue;
use self::worker::Worker;
use crate::locks::{Claim, LockName, RETRY_PAUSE};
use crate::shared::Shared;
use crate::store::Store;

pub use self::spending_turn::SpendingTurn;

/// The methods that are not `async` wait neither for SQLite nor for another process.
pub struct Recorder {
    shared: Shared,
    worker: Worker,
    spending_queue: SpendingQueue,
    is_warm: Cell<bool>,
    is_commit_queued: Arc<AtomicBool>,
}

impl Recorder {
    /// Starts no thread and touches nothing. If the store has opened its database, it is closed.
    pub fn new(store: Store) -> Self {
        let shared = store.shared().clone();
        drop(store);
        Self {
            worker: Worker::new(shared.clone()),
            shared,
            spending_queue: SpendingQueue::default(),
            is_warm: Cell::new(false),
            is_commit_queued: Arc::default(),
        }
    }

    pub fn is_recording(&self) -> bool {
        self.shared.is_recording
    }

    /// Takes a lock until the claim is dropped, or returns `None` if it is taken. With no way to
    /// lock, the claim is granted.
    pub fn claim(&self, name: LockName) -> Option<Claim> {
        self.shared.claim(name)
    }

    /// Works like `claim`, but waits a while for a lock that is taken.
    pub async fn claim_within(&self, name: LockName<'_>, limit: Duration) -> Option<Claim> {
        let give_up = Instant::now() + limit;
        loop {
            let claim = self.claim(name);
            if claim.is_some() || Instant::now() >= give_up {
                return claim;
            }
            tokio::time::sleep(RETRY_PAUSE).await;
        }
    }

    /// Journals the record that stands if we are killed before the run finishes.
    pub fn note(&self, record: &Record) {
        self.shared.note(record);
    }

    /// Journals a run's result, which the next commit or question adds to the database.
    pub fn finish(&self, record: &Record) {
        self.shared.finish(record);
    }

    /// Has the database opened while a task runs, so that committing is quick.
    pub fn warm_up(&self) {
        if self.is_recording() && !self.is_warm.get() {
            self.is_warm.set(true);
            self.worker.send(Store::warm_up);
        }
    }

    /// Asks for a commit that waits for no other writer and says nothing: a later `commit` will.
    pub fn commit_soon(&self) {
        if !self.is_recording() {
            return;
        }
        let was_queued = self.is_commit_queued.swap(true, Ordering::SeqCst);
        if was_queued {
            return;
        }
        let is_queued = Arc::clone(&self.is_commit_queued);
        self.worker.send(move |store| {
            is_queued.store(false, Ordering::SeqCst);
            store.commit_if_free();
        });
    }

    /// Moves finished and abandoned records to the database.
    pub async fn commit(&self) {
        if self.shared.journal.has_results() {
            self.ask(Store::commit).await;
        }
    }

    /// Runs `question` on the store's thread, after all that was asked before it.
    pub async fn ask<T: Send + 'static>(
        &self,
        question: impl FnOnce(&Store) -> T + Send + 'static,
    ) -> T {
        let (reply, answer) = oneshot::channel();
        self.worker.send(move |store| {
            // The asker may have been cancelled.
            let _ = reply.send(question(store));
        });
        answer.await.expect("the store's thread answers every job")
    }

    pub async fn sleep_log(&self) -> SleepLog {
        if clock::has_slept_since_boot() {
            return self.ask(Store::sleep_log).await;
        }
        let mut sleep_log = SleepLog::default();
        clock::update_sleep_log(&mut sleep_log);
        sleep_log
    }

    /// Counts what probes have spent on a provider, and keeps all other requests from counting
    /// until the turn is dropped. It waits at most `limit` for another process's turn.
    pub async fn spending_turn(&self, provider: &str, limit: Duration) -> SpendingTurn {
        let first = self.spending_queue.join().await;
        let provider = provider.to_owned();
        self.ask(move |store| first.take_turn(store, &provider, limit))
            .await
    }

    /// Commits, and leaves nothing in the database's log alone. The process should exit next.
    pub async fn close(self) {
        if self.is_recording() && !self.is_settled() {
            // Nothing is left on the loop for a new thread to protect.
            self.worker.start_no_thread();
            self.ask(commit_and_settle).await;
        }
        // Exiting closes the files, sooner than SQLite would.
        std::mem::forget(self);
    }

    fn is_settled(&self) -> bool {
        !self.shared.journal.has_results() && self.shared.folder.is_log_empty()
    }
}

fn commit_and_settle(store: &Store) {
    store.commit();
    store.settle();
}
