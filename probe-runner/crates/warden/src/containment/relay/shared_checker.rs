//! The relays of stdout and stderr feed one checker, each from a thread of its own.

use std::sync::{Arc, Mutex};

use model::expect::{Checker, Stream};

#[derive(Clone)]
pub struct SharedChecker(Arc<Mutex<Option<Checker>>>);

impl SharedChecker {
    pub fn new(checker: Checker) -> Self {
        Self(Arc::new(Mutex::new(Some(checker))))
    }

    pub fn feed(&self, stream: Stream, bytes: &[u8]) {
        if let Ok(mut shared) = self.0.lock()
            && let Some(checker) = shared.as_mut()
        {
            checker.feed(stream, bytes);
        }
    }

    /// Takes the checker back, even from a relay that is still stuck on a slow reader.
    pub fn take(self) -> Option<Checker> {
        self.0.lock().ok()?.take()
    }
}
