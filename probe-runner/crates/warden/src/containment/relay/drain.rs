//! A helper reads a daemon's output after we have gone, so that the daemon does not die of writing it.

use std::fs::File;
use std::io::{self, PipeReader, Read, Write};
use std::os::fd::{AsFd, AsRawFd};
use std::sync::Arc;

use nix::fcntl::{FcntlArg, OFlag, fcntl};
use nix::libc::{STDIN_FILENO, STDOUT_FILENO};

use crate::sys::{HelperProcess, Launch, Pid, Redirection};

pub const ROLE: &str = "__drain";

/// This is a pipe that the job had, and that a survivor may still write to.
pub struct JobPipe {
    pub pipe: PipeReader,
    /// The caller's file goes on getting the output. A pipe or a terminal must not be held, and gets no more.
    pub file: Option<Arc<File>>,
}

impl JobPipe {
    /// Says whether anybody can still write to the pipe, and does not wait. Finding out takes a byte, which is passed on.
    pub fn test_for_writer(&self) -> bool {
        let mut byte = [0];
        let Ok(count) = (&self.pipe).read(&mut byte) else {
            return true;
        };
        if let Some(mut file) = self.file.as_deref() {
            let _ = file.write_all(&byte[..count]);
        }
        count > 0
    }

    /// Starts the helper, which ends when the last writer of the pipe does.
    pub fn start_drain(&self) -> io::Result<Pid> {
        // The helper's reads must block.
        fcntl(&self.pipe, FcntlArg::F_SETFL(OFlag::empty()))?;
        let destination = match &self.file {
            Some(file) => Arc::clone(file),
            None => Arc::new(File::options().write(true).open("/dev/null")?),
        };
        let stdin = Redirection {
            number: STDIN_FILENO,
            descriptor: self.pipe.as_fd(),
        };
        let stdout = Redirection {
            number: STDOUT_FILENO,
            descriptor: destination.as_fd(),
        };
        Ok(Launch::of_helper(ROLE)?.spawn_here(&[stdin, stdout], None)?)
    }
}

pub fn main(helper: &HelperProcess) -> io::Result<()> {
    let mut pipe = PipeReader::from(io::stdin().as_fd().try_clone_to_owned()?);
    let mut destination = File::from(io::stdout().as_fd().try_clone_to_owned()?);
    // It must keep neither the caller's pipes open nor a disk mounted.
    helper.close_all_except(vec![pipe.as_raw_fd(), destination.as_raw_fd()])?;
    std::env::set_current_dir("/")?;
    let mut buffer = vec![0; 64 << 10];
    loop {
        let count = pipe.read(&mut buffer)?;
        if count == 0 {
            return Ok(());
        }
        // A full disk must not become a broken pipe for the daemon.
        let _ = destination.write_all(&buffer[..count]);
    }
}
