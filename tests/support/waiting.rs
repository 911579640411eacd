//! Tests wait on conditions, and never for a fixed time.

use std::thread;
use std::time::{Duration, Instant};

/// With this limit, a hang in the product fails a test instead of hanging it.
pub(super) const OUTER_LIMIT: Duration = Duration::from_secs(40);
const POLL_INTERVAL: Duration = Duration::from_millis(10);

#[track_caller]
pub fn wait_until(what: &str, condition: impl FnMut() -> bool) {
    wait_for(OUTER_LIMIT, what, condition);
}

#[track_caller]
pub fn wait_for(limit: Duration, what: &str, mut condition: impl FnMut() -> bool) {
    let give_up = Instant::now() + limit;
    while !condition() {
        assert!(Instant::now() < give_up, "gave up waiting for {what}");
        thread::sleep(POLL_INTERVAL);
    }
}
