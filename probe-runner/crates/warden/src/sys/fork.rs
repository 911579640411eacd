//! A fork saves starting the program again, but copies only the thread that calls it.

use std::io::{self, PipeWriter, Read};
use std::os::unix::net::UnixStream;
use std::panic::{AssertUnwindSafe, catch_unwind};

use nix::errno::Errno;
use nix::unistd::{ForkResult, Pid};

use super::helper_process::HelperProcess;
use super::platform::has_one_thread;
use super::signals::SignalTarget;

/// It proves that the process has one thread, so that no lock can be held across a fork. It is meant to be used at
/// once, not kept.
pub struct SingleThread(());

impl SingleThread {
    /// Gives the proof if no other thread was started. The C library knows that, so it takes no system call.
    pub fn check() -> Option<Self> {
        has_one_thread().then_some(Self(()))
    }

    /// Plays `role` in a copy of this process, and gives its pid and our end of a socket to it.
    #[expect(clippy::unused_self, reason = "`self` is the proof that this needs")]
    pub fn fork_helper(
        &self,
        role: impl FnOnce(HelperProcess, UnixStream),
    ) -> io::Result<(Pid, UnixStream)> {
        let (ours, theirs) = UnixStream::pair()?;
        // SAFETY: The process has one thread, and the copy exits when the role is over.
        let forked = unsafe { fork_into(ours, || role(HelperProcess::after_fork(), theirs)) };
        Ok(forked?)
    }
}

/// Runs `child` in a copy of this process, which first drops its own copy of `parents_end`.
///
/// # Safety
///
/// If the process has several threads, `child` and that drop must be async-signal-safe.
unsafe fn fork_into<T>(parents_end: T, child: impl FnOnce()) -> Result<(Pid, T), Errno> {
    // SAFETY: The caller vouches for what the copy does.
    match unsafe { nix::unistd::fork() }? {
        ForkResult::Parent { child } => Ok((child, parents_end)),
        ForkResult::Child => {
            drop(parents_end);
            let has_panicked = catch_unwind(AssertUnwindSafe(child)).is_err();
            // SAFETY: This ends the copy without running the parent's destructors or flushing its buffers.
            unsafe { libc::_exit(has_panicked.into()) }
        }
    }
}

/// This is a new process group, which a child of ours holds open until this is dropped. A program that joins it does
/// not lead it, and so may start a session, as it may under GNU `timeout`.
pub struct EmptyGroup {
    pub id: Pid,
    /// The holder ends when this closes, even if we are killed.
    lifeline: Option<PipeWriter>,
}

impl EmptyGroup {
    pub fn create() -> Result<Self, Errno> {
        let (mut holders_end, lifeline) = io::pipe().map_err(|_| Errno::last())?;
        let hold = || {
            let _ = holders_end.read(&mut [0]);
        };
        // SAFETY: The holder calls only `close` and `read`, which are async-signal-safe.
        let (id, lifeline) = unsafe { fork_into(lifeline, hold) }?;
        let group = Self {
            id,
            lifeline: Some(lifeline),
        };
        nix::unistd::setpgid(id, id)?;
        Ok(group)
    }
}

impl Drop for EmptyGroup {
    fn drop(&mut self) {
        self.lifeline = None;
        // The program may have stopped its whole group already.
        SignalTarget::Process(self.id).send(libc::SIGKILL);
        let _ = nix::sys::wait::waitpid(self.id, None);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_process_with_a_second_thread_may_not_fork() {
        let in_second_thread = std::thread::spawn(SingleThread::check).join().unwrap();
        assert!(in_second_thread.is_none());
    }
}
