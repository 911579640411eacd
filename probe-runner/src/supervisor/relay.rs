//! Passes a job's output on to a caller's pipe, so that no survivor can keep that pipe open.

use std::fs::File;
use std::io::{self, ErrorKind, PipeReader, PipeWriter, Read, Write};
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::fs::{FileTypeExt, MetadataExt};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use probes::expect::Checker;
use probes::sys;
use tokio::sync::oneshot;

use super::capture::LONGEST_DRAIN;

const CHUNK: usize = 128 << 10;
/// Larger pipes are faster, but each user has only so many, so they are kept for jobs that write this much.
const GROW_AFTER: usize = 2 << 20;
/// In grown pipes, a small move is followed by a pause in which more gathers. Waking for every write of the job's
/// takes a core from the job or its reader.
const SMALL_MOVE: usize = 512 << 10;
const GATHER: Duration = Duration::from_micros(100);

pub type SharedChecker = Arc<Mutex<Option<Checker>>>;

#[derive(Default)]
pub struct Relays {
    /// Closing these tells each copy that the job is over.
    job_alive: Vec<PipeWriter>,
    done: Vec<oneshot::Receiver<io::Result<()>>>,
}

impl Relays {
    /// Starts a relay for stdout and stderr where each needs one, and returns the ends for the job. One pipe serves
    /// both when they lead to the same place, which keeps their order.
    pub fn start(contain_pipes: bool, checker: Option<&SharedChecker>) -> io::Result<(Self, [Option<OwnedFd>; 2])> {
        let (mut relays, mut ends, mut stdout_identity) = (Self::default(), [None, None], None);
        for (stream, descriptor) in [io::stdout().as_fd(), io::stderr().as_fd()].into_iter().enumerate() {
            let destination = File::from(descriptor.try_clone_to_owned()?);
            let metadata = destination.metadata()?;
            let is_pipe = metadata.file_type().is_fifo() || metadata.file_type().is_socket();
            if !(checker.is_some() || is_pipe && contain_pipes) {
                continue;
            }
            let identity = Some((metadata.dev(), metadata.ino()));
            ends[stream] = match std::mem::replace(&mut stdout_identity, identity) == identity {
                true => ends[0].as_ref().map(OwnedFd::try_clone).transpose()?,
                false => Some(relays.add(stream, destination, checker.cloned())?.into()),
            };
        }
        Ok((relays, ends))
    }

    fn add(&mut self, stream: usize, destination: File, checker: Option<SharedChecker>) -> io::Result<PipeWriter> {
        let ((source, job_end), (job_over, job_alive)) = (io::pipe()?, io::pipe()?);
        let (finished, done) = oneshot::channel();
        sys::set_nonblocking(&source)?;
        let may_move = checker.is_none() && destination.metadata()?.file_type().is_fifo();
        let relay = Relay { source, destination, job_over, stream, checker, may_move, buffer: vec![0; CHUNK] };
        std::thread::Builder::new().spawn(move || {
            // If the reader has gone, dropping the source gives the job its SIGPIPE.
            let _ = finished.send(relay.run());
        })?;
        self.job_alive.push(job_alive);
        self.done.push(done);
        Ok(job_end)
    }

    /// Resolves when the caller has taken all that the job wrote, with the error if some of it was lost.
    pub async fn finish(self) -> Option<io::Error> {
        drop(self.job_alive);
        let results = futures_util::future::join_all(self.done).await.into_iter().flatten();
        results
            .filter_map(Result::err)
            .find(|error| !matches!(error.kind(), ErrorKind::BrokenPipe | ErrorKind::ConnectionReset))
    }
}

struct Relay {
    source: PipeReader,
    destination: File,
    job_over: PipeReader,
    stream: usize,
    checker: Option<SharedChecker>,
    /// Nobody needs to see the bytes, and they go to a pipe.
    may_move: bool,
    buffer: Vec<u8>,
}

impl Relay {
    fn run(mut self) -> io::Result<()> {
        let (mut passed, mut stop_at, mut is_roomy) = (0, usize::MAX, false);
        while passed < stop_at {
            let [has_input, is_over] = await_ready([self.source.as_fd(), self.job_over.as_fd()], PollFlags::POLLIN);
            if is_over {
                stop_at = stop_at.min(passed + LONGEST_DRAIN);
            }
            let count = match has_input.then(|| self.pass_on()) {
                Some(Ok(count @ 1..)) => count,
                Some(Err(error)) if error.kind() == ErrorKind::WouldBlock => 0,
                Some(Err(error)) => return Err(error),
                None if !is_over => 0,
                None | Some(Ok(0)) => break,
            };
            if passed < GROW_AFTER && passed + count >= GROW_AFTER {
                is_roomy = sys::grow_pipe(&self.source) && sys::grow_pipe(&self.destination);
            }
            passed += count;
            if self.may_move && is_roomy && count < SMALL_MOVE && !is_over {
                std::thread::sleep(GATHER);
            }
        }
        Ok(())
    }

    fn pass_on(&mut self) -> io::Result<usize> {
        if let Some(moved) =
            self.may_move.then(|| sys::move_between_pipes(&self.source, &self.destination, LONGEST_DRAIN)).flatten()
        {
            return moved.inspect_err(|_| _ = await_ready([self.destination.as_fd()], PollFlags::POLLOUT));
        }
        let count = self.source.read(&mut self.buffer)?;
        if let Some(checker) =
            self.checker.as_ref().and_then(|shared| shared.lock().ok()).as_mut().and_then(|guard| guard.as_mut())
        {
            checker.feed(self.stream, &self.buffer[..count]);
        }
        write_all(&mut self.destination, &self.buffer[..count]).map(|()| count)
    }
}

/// The caller may have made its pipe non-blocking.
fn write_all(destination: &mut File, mut bytes: &[u8]) -> io::Result<()> {
    while !bytes.is_empty() {
        match destination.write(bytes) {
            Ok(count) => bytes = &bytes[count..],
            Err(error) if error.kind() == ErrorKind::WouldBlock => {
                _ = await_ready([destination.as_fd()], PollFlags::POLLOUT)
            }
            Err(error) => return Err(error),
        }
    }
    Ok(())
}

fn await_ready<const N: usize>(descriptors: [BorrowedFd; N], readiness: PollFlags) -> [bool; N] {
    let mut watched = descriptors.map(|descriptor| PollFd::new(descriptor, readiness));
    let _ = poll(&mut watched, PollTimeout::NONE);
    watched.map(|descriptor| descriptor.any().unwrap_or(true))
}
