//! The relays of stdout and stderr feed one tap, each from a thread of its own.

use std::sync::{Arc, Mutex};

use model::expect::{Checker, Stream};
use model::tail::Tails;

/// This is what has been made of a job's output.
#[derive(Default)]
pub struct Tapped {
    /// There is one if the job's `expect` reads any output.
    pub checker: Option<Checker>,
    pub tails: Tails,
}

#[derive(Clone)]
pub struct Tap {
    tapped: Arc<Mutex<Tapped>>,
    pub(super) checks: bool,
    pub(super) keeps_tails: bool,
}

impl Tap {
    pub fn new(checker: Option<Checker>, keeps_tails: bool) -> Self {
        let checks = checker.is_some();
        let tails = Tails::default();
        Self {
            tapped: Arc::new(Mutex::new(Tapped { checker, tails })),
            checks,
            keeps_tails,
        }
    }

    pub(super) fn feed(&self, stream: Stream, bytes: &[u8]) {
        let Ok(mut tapped) = self.tapped.lock() else {
            return;
        };
        if let Some(checker) = &mut tapped.checker {
            checker.feed(stream, bytes);
        }
        if self.keeps_tails {
            tapped.tails.push(stream, bytes);
        }
    }

    /// Takes it all back, even from a relay that is still stuck on a slow reader.
    pub fn take(self) -> Tapped {
        match self.tapped.lock() {
            Ok(mut tapped) => std::mem::take(&mut tapped),
            Err(_) => Tapped::default(),
        }
    }
}
