//! Requests take turns at a spending ceiling, so that each counts all that were let through before.

use std::sync::Arc;
use std::time::{Duration, Instant};

use tokio::sync::{Mutex, OwnedMutexGuard};

use crate::locks::{Claim, LockName, RETRY_PAUSE};
use crate::store::Store;

/// Hold this until the request is in the journal, where the next turn will count it.
pub struct SpendingTurn {
    /// Probes have spent this much on the provider in the last 24 hours.
    pub tokens_spent: u64,
    _claim: Option<Claim>,
    /// This is dropped after the claim, so the next of our requests finds the lock free.
    _place: FirstInQueue,
}

/// Our own requests wait here without limit, since none of them can be stopped or stuck alone.
#[derive(Default)]
pub struct SpendingQueue {
    /// This is when one of them last gave up on another process.
    gave_up_at: Arc<Mutex<Option<Instant>>>,
}

pub struct FirstInQueue {
    gave_up_at: OwnedMutexGuard<Option<Instant>>,
    joined_at: Instant,
}

impl SpendingQueue {
    pub async fn join(&self) -> FirstInQueue {
        let joined_at = Instant::now();
        let gave_up_at = Arc::clone(&self.gave_up_at).lock_owned().await;
        FirstInQueue {
            gave_up_at,
            joined_at,
        }
    }
}

impl FirstInQueue {
    /// This runs on the store's thread, so the lock is never held while other jobs are waited for.
    pub fn take_turn(mut self, store: &Store, provider: &str, limit: Duration) -> SpendingTurn {
        // This may wait for a locked database, which must not be done while others wait their turn.
        store.open();
        let claim = self.claim_within(store, limit);
        SpendingTurn {
            tokens_spent: store.tokens_spent(provider),
            _claim: claim,
            _place: self,
        }
    }

    fn claim_within(&mut self, store: &Store, limit: Duration) -> Option<Claim> {
        // The limits of requests that wait together must not add up.
        let has_waited = self.gave_up_at.is_some_and(|at| at >= self.joined_at);
        let give_up = Instant::now() + limit;
        loop {
            let claim = store.shared().claim(LockName::Spending);
            if claim.is_some() || has_waited {
                return claim;
            }
            if Instant::now() >= give_up {
                *self.gave_up_at = Some(Instant::now());
                return None;
            }
            std::thread::sleep(RETRY_PAUSE);
        }
    }
}
