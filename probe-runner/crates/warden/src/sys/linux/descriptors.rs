//! Linux can close many descriptors at once, resize a pipe, and move a pipe's pages to another.

use std::fs::File;
use std::io;
use std::ops::RangeInclusive;
use std::os::fd::{AsFd, AsRawFd, RawFd};
use std::path::PathBuf;

use nix::fcntl::{FcntlArg, SpliceFFlags, fcntl, splice};

pub const DESCRIPTOR_FOLDER: &str = "/proc/self/fd";

/// Closes a range of descriptors in one call, and gives false if the kernel cannot.
///
/// # Safety
///
/// Nothing may use them again.
pub unsafe fn try_close_range(range: &RangeInclusive<RawFd>) -> bool {
    // SAFETY: It takes only numbers, and the caller vouches for those.
    unsafe { libc::syscall(libc::SYS_close_range, *range.start(), *range.end(), 0) == 0 }
}

/// Makes a pipe hold at least `bytes`, and gives false if the kernel does not allow that.
pub fn grow_pipe(pipe: impl AsFd, bytes: usize) -> bool {
    let Ok(wanted) = libc::c_int::try_from(bytes) else {
        return false;
    };
    let is_large_enough = fcntl(&pipe, FcntlArg::F_GETPIPE_SZ).is_ok_and(|size| size >= wanted);
    is_large_enough || fcntl(&pipe, FcntlArg::F_SETPIPE_SZ(wanted)).is_ok()
}

/// Moves what one pipe holds to another without copying or waiting, unless that is fewer than `least` bytes. Each move
/// takes whole pages of the second pipe, so small ones would fill it with a few bytes.
pub fn move_bulk(from: impl AsFd, to: impl AsFd, least: usize) -> Option<io::Result<usize>> {
    let mut waiting: libc::c_int = 0;
    // SAFETY: The kernel writes one int.
    unsafe { libc::ioctl(from.as_fd().as_raw_fd(), libc::FIONREAD, &raw mut waiting) };
    let waiting = usize::try_from(waiting).ok()?;
    if waiting < least {
        return None;
    }
    let moved = splice(
        from,
        None,
        to,
        None,
        waiting,
        SpliceFFlags::SPLICE_F_NONBLOCK,
    );
    Some(moved.map_err(Into::into))
}

/// Gives a path by which an open file can be opened again, with other access.
#[expect(clippy::unnecessary_wraps, reason = "it can fail on macOS")]
pub fn path_of(file: &File) -> io::Result<PathBuf> {
    Ok(format!("{DESCRIPTOR_FOLDER}/{}", file.as_raw_fd()).into())
}
