//! The engine says what happens as events. Whoever shows them is an [`Observer`], and can change nothing.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use model::finding::Failure;
use model::phase::Phase;
use model::record::{Attempt, Record};

/// Until a run has finished, its `run` is the record that would stand if we were killed.
#[derive(Clone, Copy)]
pub enum Event<'a> {
    Started {
        run: &'a Record,
    },
    /// The attempt is the last of the run's, and its work starts once this has been handled.
    AttemptStarting {
        run: &'a Record,
    },
    Phase {
        run: &'a Record,
        phase: &'a Phase,
    },
    AttemptEnded {
        run: &'a Record,
        attempt: &'a Attempt,
    },
    Retrying {
        run: &'a Record,
        wait: Duration,
    },
    /// A job's own process was sent this signal.
    SignalSent {
        signal: i32,
    },
    Finished {
        run: &'a Record,
    },
    Warning(&'a Warning<'a>),
}

/// Something is wrong that changes no verdict.
#[derive(Debug, thiserror::Error)]
pub enum Warning<'a> {
    #[error("{0}")]
    Store(&'a store::Warning),
    #[error("{0}")]
    Mistake(&'a str),
    #[error("`probe-runner check` lists all {count} mistakes")]
    MoreMistakes { count: usize },
    #[error("the env_file {} does not exist", .0.display())]
    MissingEnvFile(&'a Path),
    #[error("another run is still delivering alerts; this one's will be sent after the next run")]
    AlertsHeldUp,
    #[error(
        "an alert was not delivered to {channel}, and will be sent again on the next run: {why}"
    )]
    AlertNotDelivered { channel: &'a str, why: &'a str },
    #[error("alerts may not reach {channel}: {why}")]
    BrokenChannel { channel: &'a str, why: &'a str },
    #[error("there is no [[notify]] table, so no channel will be told of a job that fails")]
    NoChannel,
    #[error("the ping for {probe} failed: {why}")]
    PingFailed { probe: &'a str, why: &'a str },
    #[error(
        "{variable} is set in this shell but not in Hermes's .env, so its gateway may not have it"
    )]
    KeyOnlyInShell { variable: &'a str },
    #[error("at this rate `status` will call {probe} overdue; change its `every`")]
    WouldBeOverdue { probe: &'a str },
    #[error("{probe} cannot run yet: {failure}")]
    CannotRunYet {
        probe: &'a str,
        failure: &'a Failure,
    },
    #[error(
        "at this rate {probe} passes its provider's tokens_per_day, and some runs will be blocked"
    )]
    WouldPassCeiling { probe: &'a str },
}

/// It is called on the event loop, so it must not block. A warning may also come from the store's thread.
pub trait Observer: Send + Sync {
    fn observe(&self, event: Event);
}

#[derive(Clone, Default)]
pub struct Observers(Vec<Arc<dyn Observer>>);

impl Observers {
    /// Observers hear of each event in the order in which they were added.
    pub fn add(&mut self, observer: Arc<dyn Observer>) {
        self.0.push(observer);
    }

    pub(crate) fn tell(&self, event: Event) {
        for observer in &self.0 {
            observer.observe(event);
        }
    }

    pub(crate) fn warn(&self, warning: &Warning) {
        self.tell(Event::Warning(warning));
    }
}
