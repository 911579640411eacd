//! A child that has ended is collected here, since nix's `waitpid` cannot report a real-time signal.

use nix::unistd::Pid;
use serde::{Deserialize, Serialize};

/// This is how a process ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Exit {
    Exited(i32),
    Signalled(i32),
}

#[derive(Debug, PartialEq)]
pub enum Reaped {
    Child(Pid, Exit),
    NoneEnded,
    NoChildren,
}

/// Collects this child if it has ended, without waiting.
pub fn reap(child: Pid) -> Reaped {
    let mut status = 0;
    // SAFETY: It writes only to `status`.
    let reaped = unsafe { libc::waitpid(child.as_raw(), &raw mut status, libc::WNOHANG) };
    match reaped {
        0 => Reaped::NoneEnded,
        -1 => Reaped::NoChildren,
        pid => Reaped::Child(Pid::from_raw(pid), exit_of(status)),
    }
}

/// Collects one child that has ended, without waiting.
pub fn reap_any() -> Reaped {
    reap(Pid::from_raw(-1))
}

fn exit_of(status: libc::c_int) -> Exit {
    if libc::WIFSIGNALED(status) {
        Exit::Signalled(libc::WTERMSIG(status))
    } else {
        Exit::Exited(libc::WEXITSTATUS(status))
    }
}
