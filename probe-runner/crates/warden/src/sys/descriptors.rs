//! Descriptors are inherited, passed over sockets and locked.

use std::collections::BTreeSet;
use std::fs::{File, Metadata};
use std::io::{self, IoSlice, IoSliceMut};
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, FromRawFd, OwnedFd, RawFd};

use nix::errno::Errno;
use nix::fcntl::{FcntlArg, FdFlag, OFlag, fcntl};
use nix::sys::socket::{ControlMessage, ControlMessageOwned, MsgFlags, recvmsg, sendmsg};

use super::listing::numbered_entries;
use super::metadata::identity;
use super::platform::DESCRIPTOR_FOLDER;

/// This many can go with one message.
pub const MOST_DESCRIPTORS: usize = 16;

/// This is a descriptor that we inherited, and may write to.
pub struct InheritedWriter {
    pub number: RawFd,
    /// This is a copy of it.
    pub file: File,
    pub metadata: Metadata,
    pub is_readable: bool,
    pub appends: bool,
}

impl InheritedWriter {
    fn at(number: RawFd) -> Option<Self> {
        if !is_inherited(number) {
            return None;
        }
        // SAFETY: It is open, and only a helper ever closes one that it inherited.
        let descriptor = unsafe { BorrowedFd::borrow_raw(number) };
        let flags = fcntl(descriptor, FcntlArg::F_GETFL).ok()?;
        let access = flags & libc::O_ACCMODE;
        if access == libc::O_RDONLY {
            return None;
        }
        let file = File::from(descriptor.try_clone_to_owned().ok()?);
        let metadata = file.metadata().ok()?;
        Some(Self {
            number,
            file,
            metadata,
            is_readable: access == libc::O_RDWR,
            appends: flags & libc::O_APPEND != 0,
        })
    }

    pub fn leads_to(&self, target: &Metadata) -> bool {
        identity(&self.metadata) == identity(target)
    }
}

/// Lists them in the order of their numbers.
pub fn inherited_writers() -> Vec<InheritedWriter> {
    let mut numbers: BTreeSet<_> = numbered_entries(DESCRIPTOR_FOLDER).collect();
    // The standard streams count even where the folder is not mounted.
    numbers.extend(libc::STDIN_FILENO..=libc::STDERR_FILENO);
    numbers
        .into_iter()
        .filter_map(InheritedWriter::at)
        .collect()
}

/// All that we open ourselves is closed on exec, so an open descriptor without that flag came from our caller.
pub fn is_inherited(number: RawFd) -> bool {
    // SAFETY: It takes only numbers, and fails on one that is not open.
    let flags = unsafe { libc::fcntl(number, libc::F_GETFD) };
    flags == 0
}

pub fn set_nonblocking(descriptor: impl AsFd) -> io::Result<()> {
    fcntl(descriptor, FcntlArg::F_SETFL(OFlag::O_NONBLOCK))?;
    Ok(())
}

/// Writes once, and says how many of the bytes went. The descriptors go with the first.
pub fn send_with_descriptors(
    socket: impl AsFd,
    bytes: &[u8],
    descriptors: &[OwnedFd],
) -> io::Result<usize> {
    let numbers: Vec<_> = descriptors.iter().map(AsRawFd::as_raw_fd).collect();
    let mut controls = Vec::new();
    if !numbers.is_empty() {
        controls.push(ControlMessage::ScmRights(&numbers));
    }
    let socket = socket.as_fd().as_raw_fd();
    let sent = sendmsg::<()>(
        socket,
        &[IoSlice::new(bytes)],
        &controls,
        MsgFlags::empty(),
        None,
    )?;
    Ok(sent)
}

/// Reads once, adding any descriptors that came with the bytes to `received`.
pub fn receive_with_descriptors(
    socket: impl AsFd,
    bytes: &mut [u8],
    received: &mut Vec<OwnedFd>,
) -> io::Result<usize> {
    let socket = socket.as_fd().as_raw_fd();
    let mut buffers = [IoSliceMut::new(bytes)];
    let mut space = nix::cmsg_space!([RawFd; MOST_DESCRIPTORS]);
    let message = recvmsg::<()>(socket, &mut buffers, Some(&mut space), MsgFlags::empty())?;
    for control in message.cmsgs()? {
        let ControlMessageOwned::ScmRights(numbers) = control else {
            continue;
        };
        for number in numbers {
            // SAFETY: The kernel has just opened this descriptor for us alone.
            let descriptor = unsafe { OwnedFd::from_raw_fd(number) };
            fcntl(&descriptor, FcntlArg::F_SETFD(FdFlag::FD_CLOEXEC))?;
            received.push(descriptor);
        }
    }
    Ok(message.bytes)
}

/// Takes this process's lock on one byte of a file, without waiting. It gives false if another process has it.
pub fn try_lock_byte(file: impl AsFd, offset: i64) -> io::Result<bool> {
    let lock = libc::flock {
        l_type: libc::F_WRLCK as _,
        ..unlocked_byte(offset)
    };
    match fcntl(file, FcntlArg::F_SETLK(&lock)) {
        Ok(_) => Ok(true),
        Err(Errno::EAGAIN | Errno::EACCES) => Ok(false),
        Err(error) => Err(error.into()),
    }
}

pub fn unlock_byte(file: impl AsFd, offset: i64) -> io::Result<()> {
    fcntl(file, FcntlArg::F_SETLK(&unlocked_byte(offset)))?;
    Ok(())
}

fn unlocked_byte(offset: i64) -> libc::flock {
    libc::flock {
        l_type: libc::F_UNLCK as _,
        l_whence: libc::SEEK_SET as _,
        l_start: offset,
        l_len: 1,
        l_pid: 0,
    }
}
