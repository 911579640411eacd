//! A pipe or device may never finish, so it gets one deadline for all that is read or written.

use std::fs::File;
use std::io::{self, ErrorKind, Read, Write};
use std::os::fd::AsFd;
use std::time::{Duration, Instant};

use model::text::human;
use nix::poll::{PollFd, PollFlags, poll};

/// A pipe may take this long to give what it has, as one from a password manager does.
pub const LONGEST_WAIT: Duration = Duration::from_secs(5);
/// Without these flags, opening a pipe would block until somebody opens its other end.
pub const WITHOUT_WAITING: i32 = libc::O_NONBLOCK | libc::O_NOCTTY;
/// macOS never reports that a named pipe's writer has closed it, so a read is tried this often anyway.
const TICK_MILLIS: u8 = 20;

/// This is a pipe or device that was opened `WITHOUT_WAITING`.
pub struct TimedFile {
    file: File,
    wait: Duration,
    deadline: Instant,
    has_had_writer: bool,
}

#[derive(PartialEq)]
enum Polled {
    Ready,
    TickPassed,
}

impl TimedFile {
    pub fn new(file: File, wait: Duration) -> Self {
        Self {
            file,
            wait,
            deadline: Instant::now() + wait,
            has_had_writer: false,
        }
    }

    fn await_ready(&self, readiness: PollFlags) -> io::Result<Polled> {
        if Instant::now() >= self.deadline {
            return Err(stalled(self.wait));
        }
        let mut watched = [PollFd::new(self.file.as_fd(), readiness)];
        match poll(&mut watched, TICK_MILLIS) {
            Ok(1..) => Ok(Polled::Ready),
            _ => Ok(Polled::TickPassed),
        }
    }
}

impl Read for TimedFile {
    fn read(&mut self, bytes: &mut [u8]) -> io::Result<usize> {
        loop {
            let polled = self.await_ready(PollFlags::POLLIN)?;
            let result = self.file.read(bytes);
            // A pipe that nobody has opened yet reads as ended.
            if matches!(result, Ok(0)) && polled == Polled::TickPassed && !self.has_had_writer {
                continue;
            }
            self.has_had_writer = true;
            if !would_block(&result) {
                return result;
            }
        }
    }
}

impl Write for TimedFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        loop {
            self.await_ready(PollFlags::POLLOUT)?;
            let result = self.file.write(bytes);
            if !would_block(&result) {
                return result;
            }
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

pub fn stalled(wait: Duration) -> io::Error {
    let wait = human::duration(wait);
    let message = format!("it is a pipe or device whose other end did not finish in {wait}");
    io::Error::new(ErrorKind::TimedOut, message)
}

fn would_block(result: &io::Result<usize>) -> bool {
    matches!(result, Err(error) if error.kind() == ErrorKind::WouldBlock)
}
