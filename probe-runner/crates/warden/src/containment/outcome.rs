//! An outcome says what became of a task. It holds facts, and leaves their judgement to the caller.

use std::io;

use model::record::Cleanup;
use nix::errno::Errno;
use serde::{Deserialize, Serialize};

use crate::sys::Exit;

/// This is what became of a task and of all that it started.
#[derive(Debug)]
pub struct Outcome {
    pub ending: Ending,
    /// This is how the leader, the task's own process, exited. It is `None` if nobody saw that.
    pub exit: Option<Exit>,
    /// This is the last signal that the leader got from us.
    pub last_signal: Option<i32>,
    pub leftovers: Leftovers,
    /// It is confirmed if a last look found nothing, apart from what was left running on purpose.
    pub cleanup: Cleanup,
}

impl Outcome {
    /// Gives the outcome of a task that never had a process.
    pub fn without_process(ending: Ending) -> Self {
        Self {
            ending,
            exit: None,
            last_signal: None,
            leftovers: Leftovers::default(),
            cleanup: Cleanup::Confirmed,
        }
    }

    /// Takes a further reason for the end, unless the one that it has explains more.
    pub(crate) fn add_ending(&mut self, ending: Ending) {
        if ending.weight() > self.ending.weight() {
            self.ending = ending;
        }
    }
}

/// This is why a task ended. Where several reasons hold, it is the one that is listed first.
#[derive(Debug)]
pub enum Ending {
    /// The program could not be started.
    NotStarted(Errno),
    /// Our own machinery failed, which says nothing about the task.
    Fault(Fault),
    /// A probe reached its deadline while the supervisor was stopped, as by Ctrl-Z, with enough output unread to have
    /// blocked it. A job never ends this way.
    DeadlineWhileUnread,
    /// The task, or the reader of a job's output, ran out of time.
    Deadline,
    /// We stopped the task before its deadline, or passed on a signal that did.
    Stopped,
    /// The leader ended without our doing.
    ByItself,
}

impl Ending {
    fn weight(&self) -> u8 {
        match self {
            Self::NotStarted(_) => 5,
            Self::Fault(_) => 4,
            Self::DeadlineWhileUnread => 3,
            Self::Deadline => 2,
            Self::Stopped => 1,
            Self::ByItself => 0,
        }
    }
}

/// Something went wrong on our side.
#[derive(Debug, thiserror::Error)]
pub enum Fault {
    #[error("cannot set up the probe: {0}")]
    ProbeNotSetUp(io::Error),
    #[error("cannot set up the job: {0}")]
    JobNotSetUp(io::Error),
    #[error("cannot start a warden: {0}")]
    WardenNotStarted(io::Error),
    #[error("the warden that watched it was lost: {0}")]
    WardenLost(io::Error),
    #[error("cannot write the job's output: {0}")]
    OutputNotWritten(io::Error),
}

/// This is what became of a task's processes other than its leader.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Leftovers {
    /// This many outlived the leader and were killed. Those that a signal ended along with the leader do not count.
    pub killed: u32,
    /// These are all the programs that we signalled to end them, whether or not they outlived the leader.
    pub killed_names: ProgramNames,
    /// These are the ones among them that were in a session of their own.
    pub killed_daemon_names: ProgramNames,
    /// This many were left running on purpose.
    pub left_running: u32,
    pub left_running_names: ProgramNames,
}

/// It keeps the first few names, each once, so that a report stays short.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ProgramNames(Vec<String>);

impl ProgramNames {
    const MOST: usize = 10;

    pub fn add(&mut self, name: &str) {
        let is_known = self.0.iter().any(|known| known == name);
        if !is_known && self.0.len() < Self::MOST {
            self.0.push(name.to_owned());
        }
    }

    /// Joins the names with commas, if there are any.
    pub fn list(&self) -> Option<String> {
        if self.0.is_empty() {
            return None;
        }
        Some(self.0.join(", "))
    }
}
