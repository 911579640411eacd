//! What a supervisor and its warden say to each other, as lines of JSON on a socket.

use std::os::fd::RawFd;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::containment::outcome::ProgramNames;
use crate::sys::{Exit, Launch, Placement};

/// For a job. With `-k 0` it still bounds what outlives the job's own process.
pub const DEFAULT_KILL_AFTER: Duration = Duration::from_secs(10);
/// How long after KILL a warden keeps reaping before it reports that something survived.
pub const REAP_LIMIT: Duration = Duration::from_millis(150);
/// How long the command that cleans up in a container may take.
pub const SWEEP_LIMIT: Duration = Duration::from_secs(3);

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Task {
    pub launch: Launch,
    /// For each descriptor that comes with the order, the numbers that the task gets it under. For any other number
    /// it gets the warden's own.
    pub streams: Vec<Vec<RawFd>>,
    pub timeout: Option<Duration>,
    /// Sent when the time is up.
    pub signal: i32,
    /// From that signal to KILL.
    pub kill_after: Option<Duration>,
    pub reach: Reach,
    pub leftovers: LeftoverPolicy,
    pub sweep: Option<Sweep>,
}

/// What becomes of processes that outlive the task's own.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum LeftoverPolicy {
    Kill,
    /// If the task ended by itself, those in a session of their own are left.
    KeepDaemons,
    Keep,
}

/// Run afterwards, to end what the task started in a container.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Sweep {
    pub launch: Launch,
    pub mark: String,
}

/// Who gets a signal that is meant for the task.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Reach {
    Leader,
    Group,
    Everyone,
}

impl Task {
    pub fn new(launch: Launch, timeout: Duration, kill_after: Duration) -> Self {
        Self {
            launch,
            streams: Vec::new(),
            timeout: Some(timeout),
            signal: nix::libc::SIGTERM,
            kill_after: Some(kill_after),
            reach: Reach::Everyone,
            leftovers: LeftoverPolicy::Kill,
            sweep: None,
        }
    }

    /// If the task is `docker exec …`, arranges to end what it starts in the container as well.
    pub fn reaching_into_docker(mut self) -> Self {
        let mark = crate::container::sweep::new_mark();
        let Some(arguments) =
            crate::container::client_command::mark(&mut self.launch.arguments, &mark)
        else {
            return self;
        };
        let Launch { env, cwd, .. } = self.launch.clone();
        let launch = Launch {
            env,
            cwd,
            ..Launch::new(arguments, Placement::Session)
        };
        self.sweep = Some(Sweep { launch, mark });
        self
    }
}

#[derive(Debug, Serialize, Deserialize)]
pub enum Order {
    Start(Box<Task>),
    Stop(Stop),
}

/// An order to signal a task before its deadline.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Stop {
    pub signal: i32,
    pub kill_after: Option<Duration>,
    pub intent: Intent,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Intent {
    /// We end the task, as its deadline would.
    End,
    /// The caller asks the job to stop. Only the job's process group hears of it.
    Request,
    /// The caller tells the job something, such as to reload. That stops it only if it dies of it.
    Notice,
}

#[derive(Debug, Serialize, Deserialize)]
pub enum Report {
    /// Sent only where orphans cannot be adopted, so that the supervisor could still find the task.
    Started {
        leader: i32,
        group: i32,
    },
    Signalled(i32),
    Ended(Outcome),
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Outcome {
    /// The errno, if the program could not start.
    pub not_started: Option<i32>,
    pub end: Option<Exit>,
    pub timed_out: bool,
    /// The supervisor asked for an early end while the leader was running.
    pub stopped: bool,
    /// The last signal that the leader got from us.
    pub sent: Option<i32>,
    /// How many processes outlived the leader and were killed.
    pub leaked: u32,
    /// The programs that we signalled to end them, apart from the leader.
    pub killed: ProgramNames,
    /// Those of them that were in a session of their own.
    pub killed_daemons: ProgramNames,
    /// How many were left running on purpose, and their programs.
    pub kept: u32,
    pub kept_names: ProgramNames,
    /// A last look found nothing, apart from what was kept.
    pub clean: bool,
}

impl Outcome {
    pub fn was_cut_short(&self) -> bool {
        self.timed_out || self.stopped
    }
}

pub fn encode(message: &impl Serialize) -> Vec<u8> {
    let mut line = serde_json::to_vec(message).expect("messages are plain data");
    line.push(b'\n');
    line
}

/// Gathers bytes and gives back each whole line as a message.
#[derive(Default)]
pub struct JsonLines {
    bytes: Vec<u8>,
    searched: usize,
}

impl JsonLines {
    pub fn push(&mut self, bytes: &[u8]) {
        self.bytes.extend_from_slice(bytes);
    }

    pub fn pop<T: serde::de::DeserializeOwned>(&mut self) -> Option<T> {
        loop {
            let Some(offset) = self.bytes[self.searched..]
                .iter()
                .position(|byte| *byte == b'\n')
            else {
                self.searched = self.bytes.len();
                return None;
            };
            let end = std::mem::take(&mut self.searched) + offset;
            let message = serde_json::from_slice(&self.bytes[..end]);
            self.bytes.drain(..=end);
            if let Ok(message) = message {
                return Some(message);
            }
        }
    }
}
