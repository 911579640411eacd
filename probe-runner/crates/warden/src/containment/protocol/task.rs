//! A task is a program with its limits. Probes and jobs differ only in the values that they give here.

use std::os::fd::{OwnedFd, RawFd};
use std::time::Duration;

use nix::libc::SIGTERM;
use serde::{Deserialize, Serialize};

use crate::containment::container::marking::mark_command;
use crate::containment::container::sweep::new_mark;
use crate::sys::{Launch, Placement};

/// A job gets this from its signal to KILL. With `-k 0` it still bounds what outlives the job's own process.
pub const DEFAULT_KILL_AFTER: Duration = Duration::from_secs(10);
/// A warden keeps reaping for this long after KILL, before it reports that something survived.
pub const REAP_LIMIT: Duration = Duration::from_millis(150);
/// The command that cleans up in a container may take this long.
pub const SWEEP_LIMIT: Duration = Duration::from_secs(3);

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Task {
    pub launch: Launch,
    /// For each descriptor that comes with the order, it lists the numbers that the task gets it under. For any other
    /// number the task gets the warden's own.
    pub stream_numbers: Vec<Vec<RawFd>>,
    pub timeout: Option<Duration>,
    /// This is sent when the time is up.
    pub signal: i32,
    /// This is the time from that signal to KILL. `None` means never.
    pub kill_after: Option<Duration>,
    pub reach: Reach,
    pub leftovers: LeftoverPolicy,
    pub sweep: Option<Sweep>,
}

/// This is who gets a signal that is meant for the task.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Reach {
    Leader,
    Group,
    Everyone,
}

/// It says what becomes of processes that outlive the task's own.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum LeftoverPolicy {
    Kill,
    /// If the task ended by itself, those in a session of their own are left.
    KeepDaemons,
    /// Whatever GNU `timeout` would leave is left.
    Keep,
}

/// This runs afterwards, to end what the task started in a container.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Sweep {
    pub launch: Launch,
    pub mark: String,
}

/// These descriptors go to the warden beside a task.
#[derive(Default)]
pub struct TaskStreams {
    /// This becomes the task's `stream_numbers`.
    pub numbers: Vec<Vec<RawFd>>,
    pub descriptors: Vec<OwnedFd>,
}

impl TaskStreams {
    /// The task gets `descriptor` under each of `numbers`.
    pub fn add(&mut self, numbers: Vec<RawFd>, descriptor: impl Into<OwnedFd>) {
        self.numbers.push(numbers);
        self.descriptors.push(descriptor.into());
    }
}

impl Task {
    /// Describes a task that leaves nothing running.
    pub fn new(launch: Launch, timeout: Duration, kill_after: Duration) -> Self {
        Self {
            launch,
            stream_numbers: Vec::new(),
            timeout: Some(timeout),
            signal: SIGTERM,
            kill_after: Some(kill_after),
            reach: Reach::Everyone,
            leftovers: LeftoverPolicy::Kill,
            sweep: None,
        }
    }

    /// If the task is `docker exec …`, arranges to end what it starts in the container as well.
    pub fn reach_into_container(&mut self) {
        let mark = new_mark();
        let Some(command) = mark_command(&mut self.launch.arguments, &mark) else {
            return;
        };
        let launch = Launch {
            env: self.launch.env.clone(),
            cwd: self.launch.cwd.clone(),
            ..Launch::new(command, Placement::Session)
        };
        self.sweep = Some(Sweep { launch, mark });
    }

    /// Gives the time from the start to KILL, if both the deadline and its grace are bounded.
    pub fn time_to_kill(&self) -> Option<Duration> {
        Some(self.timeout? + self.kill_after?)
    }
}
