//! A file's metadata says what kind of file it is, and which one.

use std::fs::Metadata;
use std::io;
use std::os::fd::AsFd;
use std::os::unix::fs::{FileTypeExt, MetadataExt};

/// It is the same by whatever name or descriptor a file is reached.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Identity {
    device: u64,
    inode: u64,
}

pub fn identity(metadata: &Metadata) -> Identity {
    Identity {
        device: metadata.dev(),
        inode: metadata.ino(),
    }
}

pub fn is_pipe_or_socket(metadata: &Metadata) -> bool {
    metadata.file_type().is_fifo() || metadata.file_type().is_socket()
}

pub fn are_on_one_device(metadata: &Metadata, other: impl AsFd) -> io::Result<bool> {
    let others_device = nix::sys::stat::fstat(other)?.st_dev;
    Ok(metadata.dev() as libc::dev_t == others_device)
}
