//! A warden has no runtime, so it learns of a child's end through a pipe that it can poll beside its socket.

use std::io::{self, PipeReader, Read};
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, IntoRawFd, RawFd};
use std::sync::atomic::{AtomicI32, Ordering};

use nix::errno::Errno;
use nix::sys::signal::{SaFlags, SigAction, SigHandler, SigSet, Signal, sigaction};

use super::descriptors::set_nonblocking;

/// The signal handler writes to this descriptor.
static WRITER: AtomicI32 = AtomicI32::new(-1);

/// This descriptor becomes readable when a child ends. A process opens only one.
pub struct ChildEvents(PipeReader);

impl ChildEvents {
    pub fn open() -> io::Result<Self> {
        let (reader, writer) = io::pipe()?;
        set_nonblocking(&reader)?;
        set_nonblocking(&writer)?;
        WRITER.store(writer.into_raw_fd(), Ordering::Relaxed);
        let flags = SaFlags::SA_RESTART | SaFlags::SA_NOCLDSTOP;
        let action = SigAction::new(SigHandler::Handler(wake), flags, SigSet::empty());
        // SAFETY: The handler is async-signal-safe.
        unsafe { sigaction(Signal::SIGCHLD, &action) }?;
        Ok(Self(reader))
    }

    pub fn clear(&mut self) {
        let _ = self.0.read(&mut [0; 512]);
    }

    /// Gives the pipe's two ends, which must stay open.
    pub fn descriptors(&self) -> Vec<RawFd> {
        vec![self.0.as_raw_fd(), WRITER.load(Ordering::Relaxed)]
    }
}

impl AsFd for ChildEvents {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.as_fd()
    }
}

extern "C" fn wake(_signal: libc::c_int) {
    let errno = Errno::last_raw();
    // SAFETY: `write` is async-signal-safe, and the pipe is never closed.
    unsafe { libc::write(WRITER.load(Ordering::Relaxed), c"".as_ptr().cast(), 1) };
    Errno::set_raw(errno);
}
