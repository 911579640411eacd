//! An executor runs one attempt. It knows nothing of the attempts before and after.

use std::cell::Cell;
use std::time::Duration;

use model::finding::Failure;
use model::observation::Observation;
use model::phase::Phase;
use tokio::time::Instant;

pub trait Executor {
    type Work;

    /// Says why the work may not be attempted now, if the executor knows a reason of its own.
    fn admit(&self, _work: &Self::Work) -> Result<(), Failure> {
        Ok(())
    }

    /// Runs the work to its end, or ends it at its timeout. Once `cancel` resolves, it ends it at once as
    /// `interrupted`. The finding's text is not yet redacted.
    fn execute(
        &self,
        order: &Order<Self::Work>,
        cancel: impl Future<Output = ()>,
    ) -> impl Future<Output = Observation>;

    /// It is told the run's verdict before that is recorded, which may have to wait for the store.
    fn conclude(&self, _verdict: &Observation) {}
}

pub struct Order<'a, Work> {
    pub work: &'a Work,
    pub timeout: Duration,
    pub kill_after: Duration,
    pub progress: &'a Progress<'a>,
}

/// An executor says here how far its attempt has got, while it runs.
#[derive(Default)]
pub struct Progress<'a> {
    on_phase: Option<&'a dyn Fn(&Phase)>,
    has_first_token: Cell<bool>,
    last_output: Cell<Option<Instant>>,
}

impl<'a> Progress<'a> {
    pub(super) fn telling(on_phase: &'a dyn Fn(&Phase)) -> Self {
        Self {
            on_phase: Some(on_phase),
            ..Self::default()
        }
    }

    pub fn note_phase(&self, phase: &Phase) {
        if let Some(on_phase) = self.on_phase {
            on_phase(phase);
        }
    }

    pub fn note_first_token(&self) {
        self.has_first_token.set(true);
    }

    pub fn note_output(&self) {
        self.last_output.set(Some(Instant::now()));
    }

    pub(super) fn has_first_token(&self) -> bool {
        self.has_first_token.get()
    }

    pub(super) fn last_output(&self) -> Option<Instant> {
        self.last_output.get()
    }
}
