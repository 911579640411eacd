//! The kernel's list of processes is read through an interface, so that the logic for macOS can be tested anywhere.

use nix::unistd::Pid;

/// This is what one look at a process showed.
#[derive(Clone, Debug)]
pub struct ProcessEntry {
    pub pid: Pid,
    pub parent: Pid,
    pub group: Pid,
    pub session: Pid,
    /// This is its program's name, cut to some 15 bytes.
    pub name: String,
    /// It counts hundredths of a second since boot (Linux) or the epoch (macOS). With the pid, it identifies a process.
    /// macOS withholds it for another user's.
    pub started: Option<u64>,
    pub zombie: bool,
}

/// The process is there, and we may not read this.
#[derive(Debug, PartialEq)]
pub struct Withheld;

pub trait ProcessTable {
    /// Gives `None` if the process has gone or is hidden. On macOS a zombie has gone.
    fn process(&self, pid: Pid) -> Option<ProcessEntry>;
    fn pids(&self) -> Vec<Pid>;
    fn children(&self, parent: Pid) -> Vec<Pid>;
    fn in_group(&self, group: Pid) -> Vec<Pid>;
    /// This is far cheaper than `process`.
    fn session_of(&self, pid: Pid) -> Option<Pid>;
    /// Gives no words if the process has gone, or is part of the kernel.
    fn command_line(&self, pid: Pid) -> Result<Vec<String>, Withheld>;
}

/// This is the real table.
pub struct Kernel;
