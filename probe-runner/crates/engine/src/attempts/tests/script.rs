//! A scripted executor plays each target's steps in turn, and starts no process.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::rc::Rc;
use std::time::Duration;

use model::finding::{Finding, Hint};
use model::metrics::Metric;
use model::observation::Observation;
use model::phase::Phase;
use model::reason::Reason;
use tokio::time::{Instant, sleep};

use crate::attempts::{Executor, Order, Progress};

pub const fn seconds(count: u64) -> Duration {
    Duration::from_secs(count)
}

#[derive(Clone, Copy)]
pub enum Step {
    /// It ends so after a second.
    Ends(Reason),
    /// It ends so after this many seconds.
    EndsAfter(u64, Reason),
    /// It is rate-limited after a second, and asks for a wait of this many seconds.
    AsksToWait(u64),
    /// It is refused after a second, in words that explain nothing.
    IsRefused,
    Hangs,
    /// It has output every second for this many seconds, and then passes.
    Streams(u64),
}

/// The last step repeats for ever. Clones share their place in the script.
#[derive(Clone)]
pub struct Script(Rc<RefCell<VecDeque<Step>>>);

impl Script {
    pub fn of(steps: &[Step]) -> Self {
        Self(Rc::new(RefCell::new(steps.iter().copied().collect())))
    }

    fn next(&self) -> Step {
        let mut steps = self.0.borrow_mut();
        if steps.len() > 1 {
            steps.pop_front().unwrap()
        } else {
            steps[0]
        }
    }
}

pub struct Scripted {
    began: Instant,
    /// Each attempt started this many seconds after the executor was made.
    pub starts: RefCell<Vec<u64>>,
}

impl Scripted {
    pub fn new() -> Self {
        Self {
            began: Instant::now(),
            starts: RefCell::default(),
        }
    }
}

impl Executor for Scripted {
    type Work = Script;

    async fn execute(
        &self,
        order: &Order<'_, Script>,
        cancel: impl Future<Output = ()>,
    ) -> Observation {
        self.starts
            .borrow_mut()
            .push(self.began.elapsed().as_secs());
        order.progress.note_phase(&Phase::WaitingForFirstToken);
        tokio::select! {
            biased;
            seen = play(order.work.next(), order.progress) => seen,
            () = sleep(order.timeout) => Finding::new(Reason::Deadline, "hung").into(),
            () = cancel => Finding::new(Reason::Interrupted, "cancelled").into(),
        }
    }
}

async fn play(step: Step, progress: &Progress<'_>) -> Observation {
    match step {
        Step::Ends(reason) => after(1, said(reason)).await,
        Step::EndsAfter(wait, reason) => after(wait, said(reason)).await,
        Step::AsksToWait(wait) => {
            after(
                1,
                Finding {
                    retry_after: Some(seconds(wait)),
                    ..said(Reason::RateLimit)
                },
            )
            .await
        }
        Step::IsRefused => {
            after(
                1,
                Finding {
                    hint: Some(Hint::UnexplainedRefusal),
                    ..said(Reason::Config)
                },
            )
            .await
        }
        Step::Hangs => std::future::pending().await,
        Step::Streams(length) => stream(length, progress).await,
    }
}

fn said(reason: Reason) -> Finding {
    Finding::new(reason, format!("it said {reason}"))
}

async fn after(wait: u64, finding: Finding) -> Observation {
    sleep(seconds(wait)).await;
    finding.into()
}

async fn stream(length: u64, progress: &Progress<'_>) -> Observation {
    for _ in 0..length {
        sleep(seconds(1)).await;
        progress.note_first_token();
        progress.note_output();
    }
    let mut seen = Observation::from(said(Reason::Ok));
    seen.metrics.set(Metric::FirstTokenMs, 1000);
    seen
}
