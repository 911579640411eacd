//! A tap sees a job's output, to check it and to keep its end. Each relay feeds it from a thread of its own.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use model::expect::{Checker, Stream};
use model::tail::Tails;

use super::log_file::LogFile;
use crate::sys::InheritedWriter;

/// This is what has been made of a job's output.
#[derive(Default)]
pub struct Tapped {
    /// There is one if the job's `expect` reads any output.
    pub checker: Option<Checker>,
    pub tails: Tails,
    logs: Vec<LogFile>,
}

#[derive(Clone)]
pub struct Tap {
    tapped: Arc<Mutex<Tapped>>,
    pub(super) checks: bool,
    pub(super) keeps_tails: bool,
}

/// This is one relay's way into the tap.
pub struct StreamTap {
    pub tap: Tap,
    /// It is checked as this stream.
    pub stream: Stream,
    /// Its end is kept as this one, if it is kept.
    pub tail: Option<Stream>,
}

impl Tap {
    pub fn new(checker: Option<Checker>, keeps_tails: bool) -> Self {
        Self {
            checks: checker.is_some(),
            tapped: Arc::new(Mutex::new(Tapped {
                checker,
                ..Tapped::default()
            })),
            keeps_tails,
        }
    }

    /// Notes where the job's output will begin in the files that it is handed as they are.
    pub(super) fn follow_logs(&self, writers: &[InheritedWriter]) {
        if self.keeps_tails {
            self.tapped().logs = LogFile::among(writers);
        }
    }

    /// Takes it all back, even from a relay that is still stuck on a slow reader.
    pub fn take(self) -> Tapped {
        let mut tapped = std::mem::take(&mut *self.tapped());
        for log in &tapped.logs {
            // A log that we may not read leaves the record with no output.
            tapped
                .tails
                .push(log.stream, &log.read_end().unwrap_or_default());
        }
        tapped
    }

    fn tapped(&self) -> MutexGuard<'_, Tapped> {
        self.tapped.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl StreamTap {
    pub fn feed(&self, bytes: &[u8]) {
        let mut tapped = self.tap.tapped();
        if let Some(checker) = &mut tapped.checker {
            checker.feed(self.stream, bytes);
        }
        if let Some(tail) = self.tail {
            tapped.tails.push(tail, bytes);
        }
    }
}
