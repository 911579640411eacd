//! Signals are sent by number, since nix has no name for a real-time one.

use nix::errno::Errno;
use nix::sys::resource::{Resource, setrlimit};
use nix::unistd::Pid;

use super::dispositions::restore_default;

/// This is who gets a signal.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SignalTarget {
    Process(Pid),
    Group(Pid),
}

impl SignalTarget {
    /// Sends the signal. A target that has just gone is not an error.
    pub fn send(self, signal: i32) {
        send_signal(self.as_raw(), signal);
    }

    /// Gives the number that `kill` takes.
    pub fn as_raw(self) -> i32 {
        match self {
            Self::Process(pid) => pid.as_raw(),
            Self::Group(group) => -group.as_raw(),
        }
    }
}

/// A negative `target` is a process group. One that has just gone is not an error.
pub fn send_signal(target: i32, signal: i32) {
    // 0 and -1 would mean our own group and everybody.
    if target.abs() > 1 {
        // SAFETY: It takes only numbers.
        unsafe { libc::kill(target, signal) };
    }
}

/// Says whether there is such a process, even one that is hidden from us.
pub fn is_alive(pid: Pid) -> bool {
    pid.as_raw() > 0 && nix::sys::signal::kill(pid, None) != Err(Errno::ESRCH)
}

/// Ends this process the way its command ended, so that a calling shell sees the same thing.
pub fn die_by(signal: i32) {
    let _ = setrlimit(Resource::RLIMIT_CORE, 0, 0);
    restore_default(signal);
    SignalTarget::Process(Pid::this()).send(signal);
}
