//! A file is replaced whole, and a stream is added to.

use std::fs::{File, Metadata, Permissions};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::{FileTypeExt, MetadataExt, OpenOptionsExt, PermissionsExt, fchown};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use tempfile::NamedTempFile;

use super::read::require_regular;
use super::timed::{LONGEST_WAIT, TimedFile, WITHOUT_WAITING, stalled};
use crate::sys;

const USUAL_MODE: u32 = 0o666;
const PRIVATE_MODE: u32 = 0o600;
const BETWEEN_OPENINGS: Duration = Duration::from_millis(10);

/// Writes a result where the user asked for it. A file is replaced, and anything that is a stream is added to.
pub fn write_output(path: &Path, content: &[u8]) -> io::Result<()> {
    let Ok(target) = path.metadata() else {
        return write_atomically(path, content, USUAL_MODE);
    };
    // `/dev/stdout` may lead to a log that the shell opened for us, which must be neither replaced nor emptied.
    for mut inherited in sys::inherited_writers() {
        if inherited.leads_to(&target) {
            return inherited.file.write_all(content);
        }
    }
    if target.is_file() && !path.canonicalize()?.starts_with("/dev/fd") {
        return write_atomically(path, content, USUAL_MODE);
    }
    let stream = open_stream(path, &target)?;
    TimedFile::new(stream, LONGEST_WAIT).write_all(content)
}

/// Readers see the old content or the new, never a part. A file that is replaced keeps its mode and owner, and a new
/// one gets `mode`, narrowed by the umask.
pub fn write_atomically(path: &Path, content: &[u8], mode: u32) -> io::Result<()> {
    let path = behind_links(path)?;
    let folder = path.parent().ok_or(ErrorKind::IsADirectory)?;
    let mut file = match path.metadata() {
        Ok(replaced) => {
            require_regular(&path)?;
            temporary_file_like(&replaced, folder)?
        }
        Err(_) => temporary_file(folder, mode)?,
    };
    file.write_all(content)?;
    file.as_file().sync_data()?;
    file.persist(&path)?;
    Ok(())
}

fn open_stream(path: &Path, target: &Metadata) -> io::Result<File> {
    let deadline = Instant::now() + LONGEST_WAIT;
    loop {
        let opened = File::options()
            .append(true)
            .custom_flags(WITHOUT_WAITING)
            .open(path);
        let errno = opened.as_ref().err().and_then(io::Error::raw_os_error);
        let has_no_reader_yet = errno == Some(libc::ENXIO) && target.file_type().is_fifo();
        if !has_no_reader_yet {
            return opened;
        }
        if Instant::now() >= deadline {
            return Err(stalled(LONGEST_WAIT));
        }
        std::thread::sleep(BETWEEN_OPENINGS);
    }
}

fn temporary_file(folder: &Path, mode: u32) -> io::Result<NamedTempFile> {
    tempfile::Builder::new()
        .permissions(Permissions::from_mode(mode))
        .tempfile_in(folder)
}

fn temporary_file_like(replaced: &Metadata, folder: &Path) -> io::Result<NamedTempFile> {
    let file = temporary_file(folder, PRIVATE_MODE)?;
    // Only root may give a file away, and others may still keep its group.
    if fchown(&file, Some(replaced.uid()), Some(replaced.gid())).is_err() {
        let _ = fchown(&file, None, Some(replaced.gid()));
    }
    file.as_file().set_permissions(replaced.permissions())?;
    Ok(file)
}

/// A rename would replace a link instead of what it leads to, which need not exist yet.
fn behind_links(path: &Path) -> io::Result<PathBuf> {
    match path.canonicalize() {
        Err(error) if error.kind() == ErrorKind::NotFound => match path.read_link() {
            Ok(target) => behind_links(&path.with_file_name("").join(target)),
            Err(_) => std::path::absolute(path),
        },
        resolved => resolved,
    }
}
