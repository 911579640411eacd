//! Every read has a limit on its size, and one from a pipe has a limit on its time too.

use std::fs::File;
use std::io::{self, ErrorKind, Read};
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;
use std::time::Duration;

use super::timed::{LONGEST_WAIT, TimedFile, WITHOUT_WAITING};
use crate::sys::{Identity, identity};

const KIB: u64 = 1 << 10;
pub const MIB: u64 = 1 << 20;

pub fn read_bytes(path: &Path, limit: u64) -> io::Result<Vec<u8>> {
    read_bytes_within(path, limit, LONGEST_WAIT)
}

/// Reads UTF-8, or whatever a byte-order mark announces.
pub fn read_text(path: &Path, limit: u64) -> io::Result<String> {
    read_text_within(path, limit, LONGEST_WAIT)
}

/// `wait` is how long the file may take, if it is a pipe.
pub fn read_text_within(path: &Path, limit: u64, wait: Duration) -> io::Result<String> {
    let bytes = read_bytes_within(path, limit, wait)?;
    io::read_to_string(decoding(bytes.as_slice())).map_err(|_| not_utf8())
}

/// Reads a file that another program keeps, and that is never a pipe.
pub fn read_regular_text(path: &Path, limit: u64) -> io::Result<String> {
    require_regular(path)?;
    read_text(path, limit)
}

pub fn require_regular(path: &Path) -> io::Result<()> {
    if !path.metadata()?.is_file() {
        return Err(io::Error::other("it is not a regular file"));
    }
    Ok(())
}

pub fn identity_at(path: &Path) -> Option<Identity> {
    let metadata = path.metadata().ok()?;
    Some(identity(&metadata))
}

/// Gives a stream as UTF-8, from whatever a byte-order mark announces.
pub fn decoding(source: impl Read) -> impl Read {
    encoding_rs_io::DecodeReaderBytesBuilder::new()
        .utf8_passthru(true)
        .strip_bom(true)
        .build(source)
}

fn read_bytes_within(path: &Path, limit: u64, wait: Duration) -> io::Result<Vec<u8>> {
    let file = File::options()
        .read(true)
        .custom_flags(WITHOUT_WAITING)
        .open(path)?;
    // One byte more shows that the file is over the limit.
    let most = limit + 1;
    let mut bytes = Vec::new();
    if file.metadata()?.is_file() {
        file.take(most).read_to_end(&mut bytes)?;
    } else {
        TimedFile::new(file, wait)
            .take(most)
            .read_to_end(&mut bytes)?;
    }
    if bytes.len() as u64 > limit {
        return Err(too_large(limit));
    }
    Ok(bytes)
}

fn not_utf8() -> io::Error {
    io::Error::new(
        ErrorKind::InvalidData,
        "it is not UTF-8 text; save it as UTF-8",
    )
}

fn too_large(limit: u64) -> io::Error {
    let limit = if limit < MIB {
        format!("{} KiB", limit / KIB)
    } else {
        format!("{} MiB", limit / MIB)
    };
    let message = format!("it is larger than the limit of {limit}");
    io::Error::new(ErrorKind::FileTooLarge, message)
}
