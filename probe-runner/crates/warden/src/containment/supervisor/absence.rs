//! A probe may meet its deadline only because the supervisor was stopped, as by Ctrl-Z, and read none of its output.

use std::cell::Cell;
use std::convert::Infallible;
use std::task::Poll;
use std::time::{Duration, Instant};

/// The supervisor wakes this long before the deadline, so missing the deadline means that it could not run.
const LEAD: Duration = Duration::from_millis(100);
/// A busy machine does not keep a process waiting for this long.
const SHORTEST_ABSENCE: Duration = Duration::from_millis(500);
/// This is what a pipe on macOS starts with.
const SMALLEST_PIPE: usize = 16 << 10;

/// It notices that the supervisor had no turn for a long time before a deadline, nor until after it.
pub struct Absence {
    deadline: Instant,
    last_turn: Cell<Instant>,
    has_missed_deadline: Cell<bool>,
    /// This many bytes were read after the missed deadline.
    backlog: Cell<usize>,
}

impl Absence {
    pub fn until(deadline: Instant) -> Self {
        Self {
            deadline,
            last_turn: Cell::new(Instant::now()),
            has_missed_deadline: Cell::new(false),
            backlog: Cell::new(0),
        }
    }

    /// Notes each turn that the supervisor gets, for as long as it is polled.
    pub async fn watch(&self) -> Infallible {
        let wake_at = self.deadline.checked_sub(LEAD).unwrap_or(self.deadline);
        let mut alarm = std::pin::pin!(tokio::time::sleep_until(wake_at.into()));
        std::future::poll_fn(|context| {
            self.note_turn();
            // The alarm only serves to give us a turn.
            let _ = alarm.as_mut().poll(context);
            Poll::Pending
        })
        .await
    }

    pub fn note_output(&self, bytes: usize) {
        self.note_turn();
        if self.has_missed_deadline.get() {
            self.backlog.update(|backlog| backlog + bytes);
        }
    }

    /// Says whether enough output was waiting on our return to have filled a pipe.
    pub fn may_have_blocked_the_probe(&self) -> bool {
        self.backlog.get() >= SMALLEST_PIPE
    }

    fn note_turn(&self) {
        let now = Instant::now();
        let previous_turn = self.last_turn.replace(now);
        if previous_turn + SHORTEST_ABSENCE < self.deadline && now >= self.deadline {
            self.has_missed_deadline.set(true);
        }
    }
}
