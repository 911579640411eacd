//! The supervisor starts a task and may order signals for it. The warden's last message about it says how it ended.

use std::time::Duration;

use model::record::Cleanup;
use serde::{Deserialize, Serialize};

use super::task::Task;
use crate::containment::outcome::Leftovers;
use crate::sys::Exit;

#[derive(Debug, Serialize, Deserialize)]
pub enum ToWarden {
    Start(Box<Task>),
    Signal(SignalOrder),
}

/// This is an order to signal a task.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct SignalOrder {
    pub signal: i32,
    /// KILL follows this much later, unless it is due sooner anyway.
    pub kill_after: Option<Duration>,
    pub intent: Intent,
}

/// This is what a signal is sent for.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Intent {
    /// We end the task, as its deadline would.
    End,
    /// The caller asks the job to stop. Only the job's process group hears of it.
    AskToStop,
    /// The caller tells the job something, such as to reload. That stops it only if it dies of it.
    Inform,
}

#[derive(Debug, Serialize, Deserialize)]
pub enum FromWarden {
    /// It is sent only where orphans cannot be adopted, so that the supervisor could still find the task.
    Started {
        leader: i32,
        group: i32,
    },
    NotStarted {
        errno: i32,
    },
    Signalled(i32),
    Ended(TaskFacts),
}

/// This is what a warden saw of a task that started. The supervisor makes the outcome from it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct TaskFacts {
    pub exit: Option<Exit>,
    /// The deadline passed while the leader was running.
    pub timed_out: bool,
    /// The supervisor asked for an early end while the leader was running. The deadline may have passed as well.
    pub was_stopped: bool,
    /// This is the last signal that the leader got from us.
    pub last_signal: Option<i32>,
    pub leftovers: Leftovers,
    pub cleanup: Cleanup,
}

impl Default for TaskFacts {
    fn default() -> Self {
        Self {
            exit: None,
            timed_out: false,
            was_stopped: false,
            last_signal: None,
            leftovers: Leftovers::default(),
            cleanup: Cleanup::Unconfirmed,
        }
    }
}

impl TaskFacts {
    pub fn was_cut_short(&self) -> bool {
        self.timed_out || self.was_stopped
    }
}
