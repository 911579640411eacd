//! Probes and jobs share one primitive: run a task under a warden, and come back with an outcome whatever happens.

use std::cell::RefCell;
use std::io;
use std::time::Instant;

use futures_util::Stream;
use model::record::Cleanup;
use nix::libc::SIGKILL;

use super::conversation::{Conversation, LastWord, WardenFailure};
use super::listener::Listener;
use super::wardens::Wardens;
use crate::containment::outcome::{Ending, Fault, Outcome};
use crate::containment::protocol::{SignalOrder, Task, TaskFacts, TaskStreams};

pub struct Supervised {
    pub outcome: Outcome,
    /// An order of ours stopped the task. The outcome does not show that if the deadline passed as well.
    pub was_stopped: bool,
}

impl Wardens {
    /// Runs `task` with `streams` in place, and passes on each of `orders` as it comes.
    pub(super) async fn supervise(
        &self,
        mut task: Task,
        streams: TaskStreams,
        orders: impl Stream<Item = SignalOrder>,
        listener: &RefCell<&mut impl Listener>,
    ) -> Supervised {
        let warden = match self.take(task.launch.placement) {
            Ok(warden) => warden,
            Err(error) => {
                return Outcome::without_process(Ending::Fault(Fault::WardenNotStarted(error)))
                    .into();
            }
        };
        task.stream_numbers = streams.numbers;
        let deadline = task.timeout.map(|timeout| Instant::now() + timeout);
        let mut conversation = Conversation::new(warden, &task);
        let supervised: Supervised = match conversation
            .run(task, streams.descriptors, orders, listener)
            .await
        {
            Ok(LastWord::Ended(facts)) => facts.into(),
            Ok(LastWord::NotStarted(errno)) => {
                Outcome::without_process(Ending::NotStarted(errno)).into()
            }
            Err(failure) => {
                return self
                    .recover(&conversation, ending_after(failure, deadline))
                    .into();
            }
        };
        let outcome = &supervised.outcome;
        if outcome.cleanup == Cleanup::Confirmed && outcome.leftovers.left_running == 0 {
            self.put_back(conversation.warden);
        } else {
            self.retire(conversation.warden);
        }
        supervised
    }

    /// Ends a task whose warden has failed.
    fn recover(&self, conversation: &Conversation, ending: Ending) -> Outcome {
        Outcome {
            last_signal: Some(SIGKILL),
            cleanup: self.take_over(conversation.warden.pid, conversation.root),
            ..Outcome::without_process(ending)
        }
    }
}

/// A task that kept its warden from answering until after its deadline has timed out all the same.
fn ending_after(failure: WardenFailure, deadline: Option<Instant>) -> Ending {
    let has_deadline_passed = deadline.is_some_and(|deadline| Instant::now() >= deadline);
    if matches!(failure, WardenFailure::Overdue) && has_deadline_passed {
        return Ending::Deadline;
    }
    Ending::Fault(Fault::WardenLost(io::Error::other(failure)))
}

impl From<TaskFacts> for Supervised {
    fn from(facts: TaskFacts) -> Self {
        let ending = if facts.timed_out {
            Ending::Deadline
        } else if facts.was_stopped {
            Ending::Stopped
        } else {
            Ending::ByItself
        };
        let outcome = Outcome {
            ending,
            exit: facts.exit,
            last_signal: facts.last_signal,
            leftovers: facts.leftovers,
            cleanup: facts.cleanup,
        };
        Self {
            outcome,
            was_stopped: facts.was_stopped,
        }
    }
}

impl From<Outcome> for Supervised {
    fn from(outcome: Outcome) -> Self {
        Self {
            outcome,
            was_stopped: false,
        }
    }
}
