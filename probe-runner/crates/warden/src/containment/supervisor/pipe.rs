//! A probe's streams are read without ever waiting on them.

use std::convert::Infallible;
use std::io;
use std::os::fd::OwnedFd;

use tokio::net::unix::pipe::Receiver;

use crate::sys;

const CHUNK: usize = 64 << 10;
/// This is more than a pipe can hold, so only a survivor that keeps writing is cut off.
const LONGEST_DRAIN: usize = 2 << 20;

/// This is the reading end of a pipe or socket.
pub struct ReadEnd(Receiver);

/// It says whether anybody can still write to a pipe.
#[derive(Clone, Copy, PartialEq)]
pub enum WriteEnd {
    Closed,
    Open,
}

impl ReadEnd {
    pub fn new(descriptor: impl Into<OwnedFd>) -> io::Result<Self> {
        let descriptor = descriptor.into();
        sys::set_nonblocking(&descriptor)?;
        Receiver::from_owned_fd_unchecked(descriptor).map(Self)
    }

    /// Passes on bytes as they come, until the future is dropped.
    pub async fn pump(&self, sink: impl Fn(&[u8])) -> Infallible {
        while self.0.readable().await.is_ok() {
            match self.0.try_io(|| self.read_once(&sink)) {
                // A flood must not starve the other probes.
                Ok(1..) => tokio::task::yield_now().await,
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => {}
                Ok(0) | Err(_) => break,
            }
        }
        std::future::pending().await
    }

    /// Passes on what is already there.
    pub fn drain(&self, sink: impl Fn(&[u8])) -> WriteEnd {
        let mut drained = 0;
        while drained < LONGEST_DRAIN {
            match self.read_once(&sink) {
                Ok(0) => return WriteEnd::Closed,
                Ok(count) => drained += count,
                Err(_) => break,
            }
        }
        WriteEnd::Open
    }

    #[expect(
        clippy::large_stack_arrays,
        reason = "the probes share one thread, and so one buffer, with no allocation"
    )]
    fn read_once(&self, sink: &impl Fn(&[u8])) -> io::Result<usize> {
        let mut bytes = [0; CHUNK];
        let count = nix::unistd::read(&self.0, &mut bytes)?;
        sink(&bytes[..count]);
        Ok(count)
    }
}
