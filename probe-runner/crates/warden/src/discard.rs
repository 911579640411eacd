//! The process that reads a daemon's output after we have gone, so that the daemon does not die of writing it.

use std::io::{self, PipeReader, Read};
use std::os::fd::{AsFd, AsRawFd};

use nix::fcntl::{FcntlArg, OFlag, fcntl};

use crate::sys::{self, Launch, Pid};

pub const DISCARD_ARGUMENT: &str = "__discard";

/// Whether anybody can still write to `source`. It is not waited for, and what it holds may be dropped.
pub fn is_needed(mut source: &PipeReader) -> bool {
    !matches!(source.read(&mut [0]), Ok(0))
}

/// It ends when the last writer of `source` does.
pub fn start(source: &PipeReader) -> io::Result<Pid> {
    fcntl(source, FcntlArg::F_SETFL(OFlag::empty()))?;
    let launch = Launch::of_helper(DISCARD_ARGUMENT)?;
    Ok(launch.spawn(&[(0, source.as_fd())], nix::libc::SIGTERM)?)
}

pub fn main() -> io::Result<()> {
    let mut source = PipeReader::from(io::stdin().as_fd().try_clone_to_owned()?);
    // It must keep neither the caller's pipes open nor a disk mounted.
    sys::close_all_except(&[source.as_raw_fd()])?;
    std::env::set_current_dir("/")?;
    io::copy(&mut source, &mut io::sink()).map(drop)
}
