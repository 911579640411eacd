//! A helper may do things to its own process that would break the supervisor.

use std::fs::File;
use std::io;
use std::ops::RangeInclusive;
use std::os::fd::{FromRawFd, OwnedFd, RawFd};

use nix::errno::Errno;
use nix::fcntl::{FcntlArg, FdFlag, fcntl};

use super::descriptors::is_inherited;
use super::listing::numbered_entries;
use super::platform::{DESCRIPTOR_FOLDER, try_close_range};

const FIRST_EXTRA_DESCRIPTOR: RawFd = 3;

/// It proves that this process was made to play one role and then exit. No code but that role's runs in it, so nothing
/// else relies on its descriptors or its working directory.
pub struct HelperProcess(());

impl HelperProcess {
    /// Gives the proof if the program was started with `role` as its first argument.
    pub fn started_as(role: &str) -> Option<Self> {
        let first_argument = std::env::args_os().nth(1)?;
        (first_argument == role).then_some(Self(()))
    }

    /// # Safety
    ///
    /// The process must be the child of a fork, and must never return to the code that forked.
    pub(super) unsafe fn after_fork() -> Self {
        Self(())
    }
}

#[expect(clippy::unused_self, reason = "`self` is the proof that these need")]
impl HelperProcess {
    /// Points the standard streams at `/dev/null`, and closes all else but `keep`.
    pub fn close_all_except(&self, mut keep: Vec<RawFd>) -> io::Result<()> {
        keep.sort_unstable();
        let mut first = FIRST_EXTRA_DESCRIPTOR;
        for kept in keep {
            if kept > first {
                self.close_range(first..=kept - 1);
            }
            first = kept + 1;
        }
        self.close_range(first..=RawFd::MAX);
        let null = File::options().read(true).write(true).open("/dev/null")?;
        nix::unistd::dup2_stdin(&null)?;
        nix::unistd::dup2_stdout(&null)?;
        nix::unistd::dup2_stderr(&null)?;
        Ok(())
    }

    /// Takes over a descriptor that the process was started with, so that no program that it starts inherits it.
    pub fn take_inherited(&self, number: RawFd) -> io::Result<OwnedFd> {
        if number < FIRST_EXTRA_DESCRIPTOR || !is_inherited(number) {
            return Err(Errno::EBADF.into());
        }
        // SAFETY: It is open and has no owner. With the flag below, it cannot be taken a second time.
        let descriptor = unsafe { OwnedFd::from_raw_fd(number) };
        fcntl(&descriptor, FcntlArg::F_SETFD(FdFlag::FD_CLOEXEC))?;
        Ok(descriptor)
    }

    fn close_range(&self, range: RangeInclusive<RawFd>) {
        // SAFETY: A helper never again touches a descriptor that it did not keep.
        if unsafe { try_close_range(&range) } {
            return;
        }
        // The listing has a descriptor of its own, and so must be finished first.
        let open: Vec<_> = numbered_entries(DESCRIPTOR_FOLDER).collect();
        for number in open {
            if range.contains(&number) {
                // SAFETY: A helper never again touches a descriptor that it did not keep.
                unsafe { libc::close(number) };
            }
        }
    }
}
