//! Reading files within a limit, and replacing them atomically.

use std::fs::{File, Permissions};
use std::io::{self, ErrorKind, Read, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

pub const MIB: u64 = 1 << 20;

pub fn read_bytes(path: &Path, limit: u64) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    File::open(path)?.take(limit + 1).read_to_end(&mut bytes)?;
    if bytes.len() as u64 > limit {
        let limit = if limit < MIB { format!("{} KiB", limit >> 10) } else { format!("{} MiB", limit / MIB) };
        return Err(io::Error::new(ErrorKind::FileTooLarge, format!("it is larger than the limit of {limit}")));
    }
    Ok(bytes)
}

/// Reads UTF-8, or whatever a byte-order mark announces.
pub fn read_text(path: &Path, limit: u64) -> io::Result<String> {
    let text = io::read_to_string(decoding(&read_bytes(path, limit)?[..]));
    text.map_err(|_| io::Error::new(ErrorKind::InvalidData, "it is not UTF-8 text; save it as UTF-8"))
}

/// Readers see the old content or the new, never a part. `mode` is narrowed by the umask.
pub fn write_atomically(path: &Path, content: &[u8], mode: u32) -> io::Result<()> {
    // A rename would replace a link, or a device such as /dev/stdout, instead of writing to it.
    if path.metadata().is_ok_and(|metadata| !metadata.is_file()) {
        return std::fs::write(path, content);
    }
    let path = path.canonicalize().or_else(|_| std::path::absolute(path))?;
    let folder = path.parent().ok_or(ErrorKind::IsADirectory)?;
    let mut file = tempfile::Builder::new().permissions(Permissions::from_mode(mode)).tempfile_in(folder)?;
    file.write_all(content)?;
    file.as_file().sync_data()?;
    file.persist(&path)?;
    Ok(())
}

/// A stream as UTF-8, from whatever a byte-order mark announces.
pub fn decoding(source: impl Read) -> impl Read {
    encoding_rs_io::DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(source)
}

/// For a file that is read outside any deadline, where a FIFO would block for ever.
pub fn read_regular_text(path: &Path, limit: u64) -> io::Result<String> {
    require_regular(path).and_then(|()| read_text(path, limit))
}

pub fn require_regular(path: &Path) -> io::Result<()> {
    path.metadata()?.is_file().then_some(()).ok_or_else(|| io::Error::other("it is not a regular file"))
}
