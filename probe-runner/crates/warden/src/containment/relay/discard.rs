//! A helper reads a daemon's output after we have gone, so that the daemon does not die of writing it.

use std::io::{self, PipeReader, Read};
use std::os::fd::{AsFd, AsRawFd};

use nix::fcntl::{FcntlArg, OFlag, fcntl};
use nix::libc::STDIN_FILENO;

use crate::sys::{HelperProcess, Launch, Pid, Redirection};

pub const ROLE: &str = "__discard";

/// Says whether anybody can still write to `pipe`. It does not wait, and may drop what the pipe holds.
pub fn is_needed(mut pipe: &PipeReader) -> bool {
    !matches!(pipe.read(&mut [0]), Ok(0))
}

/// Starts the helper, which ends when the last writer of `pipe` does.
pub fn start(pipe: &PipeReader) -> io::Result<Pid> {
    // The helper's reads must block.
    fcntl(pipe, FcntlArg::F_SETFL(OFlag::empty()))?;
    let stdin = Redirection {
        number: STDIN_FILENO,
        descriptor: pipe.as_fd(),
    };
    Ok(Launch::of_helper(ROLE)?.spawn_here(&[stdin], None)?)
}

pub fn main(helper: &HelperProcess) -> io::Result<()> {
    let mut pipe = PipeReader::from(io::stdin().as_fd().try_clone_to_owned()?);
    // It must keep neither the caller's pipes open nor a disk mounted.
    helper.close_all_except(vec![pipe.as_raw_fd()])?;
    std::env::set_current_dir("/")?;
    io::copy(&mut pipe, &mut io::sink())?;
    Ok(())
}
