//! Passes a job's output on to a caller's pipe, so that no survivor can keep that pipe open.

use std::fs::File;
use std::io::{self, ErrorKind, PipeReader, PipeWriter, Read, Write};
use std::os::fd::{AsFd, RawFd};
use std::os::unix::fs::{FileTypeExt, MetadataExt};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use model::expect::{Checker, Stream};
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use nix::sys::socket::{setsockopt, sockopt};
use tokio::sync::oneshot;

use crate::files::is_pipe_or_socket;
use crate::sys::{self, Inherited};

const CHUNK: usize = 128 << 10;
/// Larger pipes are faster, but each user has only so many, so they are kept for jobs that write this much.
const GROW_AFTER: usize = 2 << 20;
const GROWN_SOURCE: usize = 256 << 10;
const GROWN_DESTINATION: usize = 512 << 10;
/// Less than this is copied, which packs it. Moves of this size leave a grown destination holding more than a usual
/// pipe would.
const SMALLEST_MOVE: usize = GROWN_SOURCE / 4;
/// Waking for every write of a fast job takes a core from it or its reader, so its output gets this long to gather.
const GATHER: Duration = Duration::from_micros(50);
/// This is the most that Linux allows a pipe. It has room for a full destination, a full source and a chunk, so a
/// finished job's output can be left there for a reader that comes late.
const LARGEST_PIPE: usize = 1 << 20;
/// A reader that keeps up has taken the last output by then.
const PROMPT_READER: Duration = Duration::from_millis(5);

pub type SharedChecker = Arc<Mutex<Option<Checker>>>;

#[derive(Default)]
pub struct Relays {
    /// Closing these tells each relay that the job is over.
    job_alive: Vec<PipeWriter>,
    done: Vec<oneshot::Receiver<io::Result<Option<PipeReader>>>>,
    destinations: Vec<Arc<File>>,
}

/// What the job gets in place of the caller's descriptors that have these numbers.
pub struct JobEnd {
    pub numbers: Vec<RawFd>,
    pub pipe: PipeWriter,
}

impl Relays {
    /// Starts a relay for each of the caller's pipes, and for stdout and stderr wherever they lead if they are to be
    /// checked. One relay serves all descriptors that lead to the same place, which keeps their order.
    pub fn start(
        contain_pipes: bool,
        checker: Option<&SharedChecker>,
    ) -> io::Result<(Self, Vec<JobEnd>)> {
        let mut relays = Self::default();
        let mut ends = Vec::new();
        let mut relayed = sys::inherited_writers();
        relayed.retain(|writer| match writer.number {
            0 => false,
            1 | 2 => checker.is_some() || (contain_pipes && is_pipe_or_socket(&writer.metadata)),
            // The job may mean to read from this too, and a pipe of ours could not stand in for that.
            _ if writer.is_readable => false,
            _ => contain_pipes && is_pipe_or_socket(&writer.metadata),
        });
        while !relayed.is_empty() && ends.len() < sys::MOST_DESCRIPTORS {
            let first = relayed.remove(0);
            let others = relayed.extract_if(.., |other| other.leads_to(&first.metadata));
            let numbers = [first.number]
                .into_iter()
                .chain(others.map(|other| other.number))
                .collect();
            let checker = checker.filter(|_| first.number <= 2).cloned();
            ends.push(JobEnd {
                numbers,
                pipe: relays.add(first, checker)?,
            });
        }
        Ok((relays, ends))
    }

    fn add(
        &mut self,
        callers: Inherited,
        checker: Option<SharedChecker>,
    ) -> io::Result<PipeWriter> {
        let (source, job_end) = io::pipe()?;
        let (job_over, job_alive) = io::pipe()?;
        let (finished, done) = oneshot::channel();
        sys::set_nonblocking(&source)?;
        // A pipe with a name is on a disk, and may get another reader.
        let is_unnamed = callers.metadata.dev() == nix::sys::stat::fstat(&source)?.st_dev as u64;
        let can_lose_its_reader = is_unnamed || callers.metadata.file_type().is_socket();
        let destination = Arc::new(callers.file);
        self.destinations.push(destination.clone());
        let stream = if callers.number == 1 {
            Stream::Stdout
        } else {
            Stream::Stderr
        };
        let buffer = vec![0; LARGEST_PIPE];
        let relay = Relay {
            source,
            destination,
            can_lose_its_reader,
            job_over,
            stream,
            checker,
            buffer,
        };
        std::thread::Builder::new().spawn(move || _ = finished.send(relay.run()))?;
        self.job_alive.push(job_alive);
        self.done.push(done);
        Ok(job_end)
    }

    /// Resolves when all that the job wrote is the caller's. It gives the pipes that survivors may still write to.
    pub async fn finish(self) -> io::Result<Vec<PipeReader>> {
        drop(self.job_alive);
        let mut done = std::pin::pin!(futures_util::future::join_all(self.done));
        let results = match tokio::time::timeout(PROMPT_READER, &mut done).await {
            Ok(results) => results,
            Err(_) => {
                for destination in &self.destinations {
                    sys::grow_pipe(destination, LARGEST_PIPE);
                    let _ = setsockopt(destination, sockopt::SndBuf, &LARGEST_PIPE);
                }
                done.await
            }
        };
        results
            .into_iter()
            .flatten()
            .filter_map(Result::transpose)
            .collect()
    }
}

struct Relay {
    source: PipeReader,
    destination: Arc<File>,
    /// If its reader leaves, that is for good.
    can_lose_its_reader: bool,
    job_over: PipeReader,
    stream: Stream,
    checker: Option<SharedChecker>,
    buffer: Vec<u8>,
}

enum Wake {
    Output,
    JobOver,
    ReaderGone,
}

impl Relay {
    /// Gives the source back, since a survivor may hold its other end. If the reader has gone, dropping the source tells
    /// the job so, as the caller's own pipe would have.
    fn run(mut self) -> io::Result<Option<PipeReader>> {
        match self.pass_on_all() {
            Err(error)
                if matches!(
                    error.kind(),
                    ErrorKind::BrokenPipe | ErrorKind::ConnectionReset
                ) =>
            {
                // What the job has already written still counts for its expectations.
                self.read(LARGEST_PIPE).map(|_| None)
            }
            result => result.map(|()| Some(self.source)),
        }
    }

    fn pass_on_all(&mut self) -> io::Result<()> {
        let mut passed = 0;
        let mut may_move = false;
        loop {
            let count = match self.await_event() {
                Wake::Output if may_move && let Some(moved) = self.move_bulk() => Some(moved?),
                Wake::Output => self.copy(CHUNK)?,
                // One read takes all that is there, so a daemon that keeps writing cannot hold us.
                Wake::JobOver => return self.copy(LARGEST_PIPE).map(drop),
                Wake::ReaderGone => return Err(ErrorKind::BrokenPipe.into()),
            };
            let Some(count) = count else { return Ok(()) };
            if passed < GROW_AFTER && passed + count >= GROW_AFTER {
                let is_roomy = sys::grow_pipe(&self.destination, GROWN_DESTINATION)
                    && sys::grow_pipe(&self.source, GROWN_SOURCE);
                may_move = is_roomy && self.checker.is_none();
            }
            passed += count;
        }
    }

    fn copy(&mut self, most: usize) -> io::Result<Option<usize>> {
        let Some(count) = self.read(most)? else {
            return Ok(None);
        };
        write_all(&self.destination, &self.buffer[..count])?;
        Ok(Some(count))
    }

    /// `None` if too little is waiting.
    fn move_bulk(&self) -> Option<io::Result<usize>> {
        let attempt = || sys::move_bulk(&self.source, &self.destination, SMALLEST_MOVE);
        let moved = attempt().or_else(|| {
            std::thread::sleep(GATHER);
            attempt()
        });
        match moved? {
            Err(error) if error.kind() == ErrorKind::WouldBlock => {
                await_room(&self.destination);
                Some(Ok(0))
            }
            result => Some(result),
        }
    }

    /// How much there was, or `None` once every writer has closed.
    fn read(&mut self, most: usize) -> io::Result<Option<usize>> {
        let count = match self.source.read(&mut self.buffer[..most]) {
            Ok(0) => return Ok(None),
            Err(error) if error.kind() == ErrorKind::WouldBlock => 0,
            result => result?,
        };
        if let Some(Ok(mut checker)) = self.checker.as_ref().map(|shared| shared.lock())
            && let Some(checker) = checker.as_mut()
        {
            checker.feed(self.stream, &self.buffer[..count]);
        }
        Ok(Some(count))
    }

    fn await_event(&self) -> Wake {
        let mut watched = [
            PollFd::new(self.source.as_fd(), PollFlags::POLLIN),
            PollFd::new(self.job_over.as_fd(), PollFlags::POLLIN),
            // This never comes, but macOS reports a hang-up only on a descriptor of which something is asked.
            PollFd::new(self.destination.as_fd(), PollFlags::POLLRDBAND),
        ];
        let _ = poll(
            &mut watched[..if self.can_lose_its_reader { 3 } else { 2 }],
            PollTimeout::NONE,
        );
        let [_, job_over, destination] =
            watched.map(|descriptor| descriptor.revents().unwrap_or(PollFlags::empty()));
        if destination.intersects(PollFlags::POLLERR | PollFlags::POLLHUP) {
            Wake::ReaderGone
        } else if job_over.is_empty() {
            Wake::Output
        } else {
            Wake::JobOver
        }
    }
}

/// The caller may have made its pipe non-blocking.
fn write_all(mut destination: &File, mut bytes: &[u8]) -> io::Result<()> {
    while !bytes.is_empty() {
        match destination.write(bytes) {
            Ok(count) => bytes = &bytes[count..],
            Err(error) if error.kind() == ErrorKind::WouldBlock => await_room(destination),
            Err(error) if error.kind() == ErrorKind::Interrupted => {}
            Err(error) => return Err(error),
        }
    }
    Ok(())
}

fn await_room(destination: &File) {
    let _ = poll(
        &mut [PollFd::new(destination.as_fd(), PollFlags::POLLOUT)],
        PollTimeout::NONE,
    );
}
