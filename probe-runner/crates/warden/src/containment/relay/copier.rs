//! A relay's thread copies from the job's pipe to the caller's, until the job is over or the reader has gone.

use std::fs::File;
use std::io::{self, ErrorKind, PipeReader, Read, Write};
use std::os::fd::AsFd;
use std::sync::Arc;
use std::time::Duration;

use nix::poll::{PollFd, PollFlags, PollTimeout, poll};

use super::drain::JobPipe;
use super::tap::StreamTap;
use crate::sys;

const CHUNK: usize = 128 << 10;
/// Larger pipes are faster, but each user has only so many, so they are kept for jobs that write this much.
const GROW_AFTER: usize = 2 << 20;
const GROWN_JOB_PIPE: usize = 256 << 10;
const GROWN_DESTINATION: usize = 512 << 10;
/// Less than this is copied, which packs it. Moves of this size leave a grown destination holding more than a usual
/// pipe would.
const SMALLEST_MOVE: usize = GROWN_JOB_PIPE / 4;
/// Waking for every write of a fast job takes a core from it or its reader, so its output gets this long to gather.
const GATHER: Duration = Duration::from_micros(50);
/// This is the most that Linux allows a pipe. It has room for a full destination, a full pipe from the job and a chunk,
/// so a finished job's output can be left there for a reader that comes late.
pub const LARGEST_PIPE: usize = 1 << 20;

/// This is the caller's pipe, socket or file.
pub struct Destination {
    pub file: Arc<File>,
    /// If its reader leaves, that is for good.
    pub can_lose_its_reader: bool,
    pub is_regular_file: bool,
}

pub struct Copier {
    from_job: PipeReader,
    destination: Destination,
    /// This reads as ended once the job is over.
    job_over: PipeReader,
    tap: Option<StreamTap>,
    buffer: Vec<u8>,
    /// A job that wrote to a full disk itself would go on, so ours does, and this is reported at its end.
    file_error: Option<io::Error>,
    method: Method,
}

/// This is how output gets from one pipe to the other.
#[derive(PartialEq)]
enum Method {
    Copy,
    /// The kernel moves large amounts, without our seeing them.
    MoveBulk,
}

enum Wake {
    Output,
    JobOver,
    ReaderGone,
}

/// This is what one attempt took from the job's pipe.
enum Taken {
    /// It may be none at all.
    Bytes(usize),
    /// Every writer has closed the pipe.
    End,
}

impl Copier {
    pub fn new(
        from_job: PipeReader,
        destination: Destination,
        job_over: PipeReader,
        tap: Option<StreamTap>,
    ) -> Self {
        Self {
            from_job,
            destination,
            job_over,
            tap,
            file_error: None,
            buffer: vec![0; LARGEST_PIPE],
            method: Method::Copy,
        }
    }

    /// Gives the job's pipe back, since a survivor may hold its other end. If the reader has gone, dropping the pipe
    /// tells the job so, as the caller's own would have.
    pub fn run(mut self) -> io::Result<Option<JobPipe>> {
        let Err(error) = self.pass_on_all() else {
            return self.into_job_pipe().map(Some);
        };
        let has_reader_gone = matches!(
            error.kind(),
            ErrorKind::BrokenPipe | ErrorKind::ConnectionReset
        );
        if !has_reader_gone {
            return Err(error);
        }
        // What the job has already written still counts for its expectations.
        self.read(LARGEST_PIPE)?;
        Ok(None)
    }

    fn into_job_pipe(self) -> io::Result<JobPipe> {
        if let Some(error) = self.file_error {
            return Err(error);
        }
        let destination = self.destination;
        Ok(JobPipe {
            pipe: self.from_job,
            file: destination.is_regular_file.then_some(destination.file),
        })
    }

    fn pass_on_all(&mut self) -> io::Result<()> {
        let mut passed = 0;
        loop {
            let taken = match self.await_event() {
                Wake::Output => self.pass_on_some()?,
                Wake::JobOver => {
                    // One read takes all that is there, so a daemon that keeps writing cannot hold us.
                    self.copy(LARGEST_PIPE)?;
                    return Ok(());
                }
                Wake::ReaderGone => return Err(ErrorKind::BrokenPipe.into()),
            };
            let Taken::Bytes(count) = taken else {
                return Ok(());
            };
            if passed < GROW_AFTER && passed + count >= GROW_AFTER {
                self.grow_pipes();
            }
            passed += count;
        }
    }

    fn pass_on_some(&mut self) -> io::Result<Taken> {
        if self.method == Method::MoveBulk
            && let Some(moved) = self.move_bulk()
        {
            return moved.map(Taken::Bytes);
        }
        self.copy(CHUNK)
    }

    fn grow_pipes(&mut self) {
        let have_grown = sys::grow_pipe(&self.destination.file, GROWN_DESTINATION)
            && sys::grow_pipe(&self.from_job, GROWN_JOB_PIPE);
        if have_grown && self.tap.is_none() {
            self.method = Method::MoveBulk;
        }
    }

    fn copy(&mut self, most: usize) -> io::Result<Taken> {
        let taken = self.read(most)?;
        if let Taken::Bytes(count) = taken
            && let Err(error) = self.destination.write_all(&self.buffer[..count])
        {
            if !self.destination.is_regular_file {
                return Err(error);
            }
            self.file_error.get_or_insert(error);
        }
        Ok(taken)
    }

    /// Gives `None` if too little is waiting.
    fn move_bulk(&self) -> Option<io::Result<usize>> {
        let attempt = || sys::move_bulk(&self.from_job, &self.destination.file, SMALLEST_MOVE);
        let mut moved = attempt();
        if moved.is_none() {
            std::thread::sleep(GATHER);
            moved = attempt();
        }
        match moved? {
            Err(error) if error.kind() == ErrorKind::WouldBlock => {
                self.destination.await_room();
                Some(Ok(0))
            }
            result => Some(result),
        }
    }

    fn read(&mut self, most: usize) -> io::Result<Taken> {
        let count = match self.from_job.read(&mut self.buffer[..most]) {
            Ok(0) => return Ok(Taken::End),
            Ok(count) => count,
            Err(error) if error.kind() == ErrorKind::WouldBlock => 0,
            Err(error) => return Err(error),
        };
        if let Some(tap) = &self.tap {
            tap.feed(&self.buffer[..count]);
        }
        Ok(Taken::Bytes(count))
    }

    fn await_event(&self) -> Wake {
        let mut watched = [
            PollFd::new(self.from_job.as_fd(), PollFlags::POLLIN),
            PollFd::new(self.job_over.as_fd(), PollFlags::POLLIN),
            // This never comes, but macOS reports a hang-up only on a descriptor of which something is asked.
            PollFd::new(self.destination.file.as_fd(), PollFlags::POLLRDBAND),
        ];
        let count = if self.destination.can_lose_its_reader {
            3
        } else {
            2
        };
        let _ = poll(&mut watched[..count], PollTimeout::NONE);
        let [_, job_over, destination] =
            watched.map(|watched| watched.revents().unwrap_or(PollFlags::empty()));
        if destination.intersects(PollFlags::POLLERR | PollFlags::POLLHUP) {
            Wake::ReaderGone
        } else if job_over.is_empty() {
            Wake::Output
        } else {
            Wake::JobOver
        }
    }
}

impl Destination {
    /// The caller may have made its pipe non-blocking.
    fn write_all(&self, mut bytes: &[u8]) -> io::Result<()> {
        while !bytes.is_empty() {
            match self.file.as_ref().write(bytes) {
                Ok(count) => bytes = &bytes[count..],
                Err(error) if error.kind() == ErrorKind::WouldBlock => self.await_room(),
                Err(error) if error.kind() == ErrorKind::Interrupted => {}
                Err(error) => return Err(error),
            }
        }
        Ok(())
    }

    fn await_room(&self) {
        let mut watched = [PollFd::new(self.file.as_fd(), PollFlags::POLLOUT)];
        let _ = poll(&mut watched, PollTimeout::NONE);
    }
}
