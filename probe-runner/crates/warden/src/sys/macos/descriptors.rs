//! macOS has none of Linux's short cuts for descriptors and pipes, so callers take the long way.

use std::fs::File;
use std::io;
use std::ops::RangeInclusive;
use std::os::fd::{AsFd, RawFd};
use std::path::PathBuf;

use nix::fcntl::{FcntlArg, fcntl};

pub const DESCRIPTOR_FOLDER: &str = "/dev/fd";

/// macOS cannot close a range of descriptors in one call.
///
/// # Safety
///
/// Nothing may use them again.
pub unsafe fn try_close_range(_range: &RangeInclusive<RawFd>) -> bool {
    false
}

/// macOS sizes pipes by itself.
pub fn grow_pipe(_pipe: impl AsFd, _bytes: usize) -> bool {
    false
}

/// macOS has no `splice`.
pub fn move_bulk(_from: impl AsFd, _to: impl AsFd, _least: usize) -> Option<io::Result<usize>> {
    None
}

/// Gives a path by which an open file can be opened again, with other access.
pub fn path_of(file: &File) -> io::Result<PathBuf> {
    let mut path = PathBuf::new();
    fcntl(file, FcntlArg::F_GETPATH(&mut path))?;
    Ok(path)
}
