//! Passes a job's output on to a caller's pipe, so that no survivor can keep that pipe open.

use std::fs::File;
use std::io::{self, ErrorKind, PipeReader, PipeWriter, Read, Write};
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::fs::{FileTypeExt, MetadataExt};
use std::sync::{Arc, Mutex};

use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use probes::expect::Checker;
use probes::sys;
use tokio::sync::oneshot;

const CHUNK: usize = 128 << 10;
/// More than the job's pipe can hold, so only a survivor that keeps writing is cut off.
const LONGEST_DRAIN: usize = 2 << 20;

pub type SharedChecker = Arc<Mutex<Option<Checker>>>;

#[derive(Default)]
pub struct Relays {
    /// Closing these tells each copy that the job is over.
    job_alive: Vec<PipeWriter>,
    done: Vec<oneshot::Receiver<()>>,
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
        std::thread::Builder::new().spawn(move || {
            // If the reader has gone, dropping the source gives the job its SIGPIPE.
            let _ = copy(source, &job_over, destination, |bytes| {
                let mut checker = checker.as_ref().and_then(|checker| checker.lock().ok());
                checker.iter_mut().flat_map(|checker| checker.as_mut()).for_each(|checker| checker.feed(stream, bytes));
            });
            let _ = finished.send(());
        })?;
        self.job_alive.push(job_alive);
        self.done.push(done);
        Ok(job_end)
    }

    /// Resolves when the caller has taken all that the job wrote.
    pub async fn finish(self) {
        drop(self.job_alive);
        futures_util::future::join_all(self.done).await;
    }
}

fn copy(
    mut source: PipeReader,
    job_over: &PipeReader,
    mut destination: File,
    observe: impl Fn(&[u8]),
) -> io::Result<()> {
    let (mut bytes, mut copied, mut stop_at) = (vec![0; CHUNK], 0, usize::MAX);
    while copied < stop_at {
        let count = match source.read(&mut bytes) {
            Ok(0) => break,
            Ok(count) => count,
            Err(error) if error.kind() != ErrorKind::WouldBlock => return Err(error),
            Err(_) if stop_at != usize::MAX => break,
            Err(_) => {
                if await_ready([source.as_fd(), job_over.as_fd()], PollFlags::POLLIN)[1] {
                    stop_at = copied + LONGEST_DRAIN;
                }
                continue;
            }
        };
        observe(&bytes[..count]);
        write_all(&mut destination, &bytes[..count])?;
        if copied < LONGEST_DRAIN && copied + count >= LONGEST_DRAIN {
            sys::grow_pipe(&source);
            sys::grow_pipe(&destination);
        }
        copied += count;
    }
    Ok(())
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
