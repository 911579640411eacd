use std::collections::BTreeSet;
use std::fs::{File, Metadata};
use std::io::{self, IoSlice, IoSliceMut};
use std::ops::RangeInclusive;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, FromRawFd, OwnedFd, RawFd};

use nix::fcntl::{FcntlArg, FdFlag, OFlag, fcntl};
use nix::sys::socket::{ControlMessage, ControlMessageOwned, MsgFlags, recvmsg, sendmsg};

use crate::files;

/// How many can go with one message.
pub const MOST_DESCRIPTORS: usize = 16;

/// Points the standard streams at `/dev/null` and closes everything else.
/// Only for a helper process, which never again touches a descriptor that it inherited.
pub fn close_all_except(keep: &[RawFd]) -> io::Result<()> {
    let mut keep = keep.to_vec();
    keep.sort_unstable();
    let mut first = 3;
    for kept in keep {
        if kept > first {
            super::platform::close_range(first, kept - 1);
        }
        first = kept + 1;
    }
    super::platform::close_range(first, RawFd::MAX);
    let null = File::options().read(true).write(true).open("/dev/null")?;
    nix::unistd::dup2_stdin(&null)?;
    nix::unistd::dup2_stdout(&null)?;
    Ok(nix::unistd::dup2_stderr(&null)?)
}

pub(super) fn close_listed(range: RangeInclusive<RawFd>) {
    for descriptor in numbered_entries(super::platform::DESCRIPTOR_FOLDER)
        .filter(|descriptor| range.contains(descriptor))
        .collect::<Vec<_>>()
    {
        // SAFETY: see `close_all_except`.
        unsafe { libc::close(descriptor) };
    }
}

pub(super) fn numbered_entries(folder: &str) -> impl Iterator<Item = i32> + use<> {
    std::fs::read_dir(folder)
        .into_iter()
        .flatten()
        .filter_map(|entry| entry.ok()?.file_name().to_str()?.parse().ok())
}

/// A descriptor that we inherited, and may write to.
pub struct Inherited {
    pub number: RawFd,
    /// This is a copy of it.
    pub file: File,
    pub metadata: Metadata,
    pub is_readable: bool,
}

impl Inherited {
    pub fn leads_to(&self, target: &Metadata) -> bool {
        files::identity(&self.metadata) == files::identity(target)
    }
}

/// In the order of their numbers.
pub fn inherited_writers() -> Vec<Inherited> {
    let mut writers = Vec::new();
    // The standard streams count even where the folder is not mounted.
    let numbers: BTreeSet<_> = numbered_entries(super::platform::DESCRIPTOR_FOLDER)
        .chain(0..=2)
        .collect();
    for number in numbers {
        // SAFETY: these calls take only numbers, and fail on one that is no longer open.
        let (flags, status) = unsafe {
            (
                libc::fcntl(number, libc::F_GETFD),
                libc::fcntl(number, libc::F_GETFL),
            )
        };
        // All that we open ourselves is closed on exec.
        if flags != 0 || status & libc::O_ACCMODE == libc::O_RDONLY {
            continue;
        }
        // SAFETY: it is open, and we never close one that we inherited.
        let Ok(file) = unsafe { BorrowedFd::borrow_raw(number) }
            .try_clone_to_owned()
            .map(File::from)
        else {
            continue;
        };
        let Ok(metadata) = file.metadata() else {
            continue;
        };
        writers.push(Inherited {
            number,
            file,
            metadata,
            is_readable: status & libc::O_ACCMODE == libc::O_RDWR,
        });
    }
    writers
}

pub fn set_nonblocking(descriptor: impl AsFd) -> io::Result<()> {
    fcntl(descriptor, FcntlArg::F_SETFL(OFlag::O_NONBLOCK))?;
    Ok(())
}

pub fn send_with_descriptors(
    socket: impl AsFd,
    bytes: &[u8],
    descriptors: &[RawFd],
) -> io::Result<usize> {
    let rights = [ControlMessage::ScmRights(descriptors)];
    let control = if descriptors.is_empty() {
        &[][..]
    } else {
        &rights
    };
    Ok(sendmsg::<()>(
        socket.as_fd().as_raw_fd(),
        &[IoSlice::new(bytes)],
        control,
        MsgFlags::empty(),
        None,
    )?)
}

/// Reads once, adding any descriptors that came with the bytes to `received`.
pub fn receive_with_descriptors(
    socket: impl AsFd,
    bytes: &mut [u8],
    received: &mut Vec<OwnedFd>,
) -> io::Result<usize> {
    let (mut buffers, mut space) = (
        [IoSliceMut::new(bytes)],
        nix::cmsg_space!([RawFd; MOST_DESCRIPTORS]),
    );
    let message = recvmsg::<()>(
        socket.as_fd().as_raw_fd(),
        &mut buffers,
        Some(&mut space),
        MsgFlags::empty(),
    )?;
    for control in message.cmsgs()? {
        let ControlMessageOwned::ScmRights(descriptors) = control else {
            continue;
        };
        for descriptor in descriptors {
            // SAFETY: the kernel has just opened this descriptor for us alone.
            let descriptor = unsafe { OwnedFd::from_raw_fd(descriptor) };
            fcntl(&descriptor, FcntlArg::F_SETFD(FdFlag::FD_CLOEXEC))?;
            received.push(descriptor);
        }
    }
    Ok(message.bytes)
}

/// Takes or drops this process's lock on one byte of a file, without waiting. False if another process has it.
pub fn set_byte_lock(file: impl AsFd, offset: i64, locked: bool) -> io::Result<bool> {
    let kind = if locked { libc::F_WRLCK } else { libc::F_UNLCK };
    let lock = libc::flock {
        l_type: kind as _,
        l_whence: libc::SEEK_SET as _,
        l_start: offset,
        l_len: 1,
        l_pid: 0,
    };
    match fcntl(file, FcntlArg::F_SETLK(&lock)) {
        Ok(_) => Ok(true),
        Err(nix::Error::EAGAIN | nix::Error::EACCES) => Ok(false),
        Err(error) => Err(error.into()),
    }
}
