//! A task's streams are read without ever waiting on them.

use std::io;
use std::os::fd::OwnedFd;

use tokio::net::unix::pipe::Receiver;

const CHUNK: usize = 64 << 10;

/// More than a pipe can hold, so only a survivor that keeps writing is cut off.
const LONGEST_DRAIN: usize = 2 << 20;

/// The reading end of a pipe or socket.
pub struct Source(Receiver);

impl Source {
    pub fn new(descriptor: impl Into<OwnedFd>) -> io::Result<Self> {
        let descriptor = descriptor.into();
        crate::sys::set_nonblocking(&descriptor)?;
        Receiver::from_owned_fd_unchecked(descriptor).map(Self)
    }

    /// Passes on bytes as they come, until the future is dropped.
    pub async fn pump(&self, mut sink: impl FnMut(&[u8])) -> std::convert::Infallible {
        while self.0.readable().await.is_ok() {
            match self.0.try_io(|| self.read_once(&mut sink)) {
                // A flood must not starve the other probes.
                Ok(1..) => tokio::task::yield_now().await,
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => {}
                _ => break,
            }
        }
        std::future::pending().await
    }

    /// Passes on what is already there. False if somebody can still write more.
    pub fn drain(&self, mut sink: impl FnMut(&[u8])) -> bool {
        let mut drained = 0;
        while drained < LONGEST_DRAIN {
            match self.read_once(&mut sink) {
                Ok(0) => return true,
                Ok(count) => drained += count,
                Err(_) => break,
            }
        }
        false
    }

    fn read_once(&self, sink: &mut impl FnMut(&[u8])) -> io::Result<usize> {
        let mut bytes = [0; CHUNK];
        let count = nix::unistd::read(&self.0, &mut bytes)?;
        sink(&bytes[..count]);
        Ok(count)
    }
}
