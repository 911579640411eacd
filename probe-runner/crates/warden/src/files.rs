//! Reading files within a limit, and replacing them atomically.

use std::fs::{File, Metadata, Permissions};
use std::io::{self, ErrorKind, Read, Write};
use std::os::fd::AsFd;
use std::os::unix::fs::{FileTypeExt, MetadataExt, OpenOptionsExt, PermissionsExt, fchown};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use model::text::human;
use nix::poll::{PollFd, PollFlags, poll};

use crate::sys;

pub const MIB: u64 = 1 << 20;
/// How long a pipe may take to give what it has, as one from a password manager does.
pub const LONGEST_WAIT: Duration = Duration::from_secs(5);

/// The device and inode, which are the same by whatever name or descriptor a file is reached.
pub type Identity = (u64, u64);

pub fn identity(metadata: &Metadata) -> Identity {
    (metadata.dev(), metadata.ino())
}

pub fn identity_at(path: &Path) -> Option<Identity> {
    path.metadata().ok().as_ref().map(identity)
}

pub fn is_pipe_or_socket(metadata: &Metadata) -> bool {
    metadata.file_type().is_fifo() || metadata.file_type().is_socket()
}

pub fn read_bytes(path: &Path, limit: u64) -> io::Result<Vec<u8>> {
    read_bytes_within(path, limit, LONGEST_WAIT)
}

/// Reads UTF-8, or whatever a byte-order mark announces.
pub fn read_text(path: &Path, limit: u64) -> io::Result<String> {
    read_text_within(path, limit, LONGEST_WAIT)
}

pub fn read_text_within(path: &Path, limit: u64, wait: Duration) -> io::Result<String> {
    let text = io::read_to_string(decoding(&read_bytes_within(path, limit, wait)?[..]));
    text.map_err(|_| {
        io::Error::new(
            ErrorKind::InvalidData,
            "it is not UTF-8 text; save it as UTF-8",
        )
    })
}

fn read_bytes_within(path: &Path, limit: u64, wait: Duration) -> io::Result<Vec<u8>> {
    // Opening a pipe would otherwise block until somebody writes to it.
    let file = File::options()
        .read(true)
        .custom_flags(libc::O_NONBLOCK | libc::O_NOCTTY)
        .open(path)?;
    let mut bytes = Vec::new();
    if file.metadata()?.is_file() {
        file.take(limit + 1).read_to_end(&mut bytes)?;
    } else {
        Timed::new(file, wait)
            .take(limit + 1)
            .read_to_end(&mut bytes)?;
    }
    if bytes.len() as u64 > limit {
        let limit = if limit < MIB {
            format!("{} KiB", limit >> 10)
        } else {
            format!("{} MiB", limit / MIB)
        };
        return Err(io::Error::new(
            ErrorKind::FileTooLarge,
            format!("it is larger than the limit of {limit}"),
        ));
    }
    Ok(bytes)
}

/// A pipe or device that does not block, with one deadline for all that is read or written.
struct Timed {
    file: File,
    wait: Duration,
    deadline: Instant,
    has_had_writer: bool,
}

impl Timed {
    /// macOS never reports that a named pipe's writer has closed it, so a read is tried this often anyway.
    const TICK_MS: u8 = 20;

    fn new(file: File, wait: Duration) -> Self {
        Self {
            file,
            wait,
            deadline: Instant::now() + wait,
            has_had_writer: false,
        }
    }

    /// False if only a tick has passed.
    fn await_ready(&self, readiness: PollFlags) -> io::Result<bool> {
        if Instant::now() >= self.deadline {
            return Err(stalled(self.wait));
        }
        Ok(poll(
            &mut [PollFd::new(self.file.as_fd(), readiness)],
            Self::TICK_MS,
        )
        .is_ok_and(|ready| ready > 0))
    }
}

impl Read for Timed {
    fn read(&mut self, bytes: &mut [u8]) -> io::Result<usize> {
        loop {
            let is_ready = self.await_ready(PollFlags::POLLIN)?;
            match self.file.read(bytes) {
                // A pipe that nobody has opened yet reads as ended.
                Ok(0) if !is_ready && !self.has_had_writer => {}
                Err(error) if error.kind() == ErrorKind::WouldBlock => self.has_had_writer = true,
                result => {
                    self.has_had_writer = true;
                    return result;
                }
            }
        }
    }
}

impl Write for Timed {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        loop {
            self.await_ready(PollFlags::POLLOUT)?;
            match self.file.write(bytes) {
                Err(error) if error.kind() == ErrorKind::WouldBlock => {}
                result => return result,
            }
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

fn stalled(wait: Duration) -> io::Error {
    let message = format!(
        "it is a pipe or device whose other end did not finish in {}",
        human::duration(wait)
    );
    io::Error::new(ErrorKind::TimedOut, message)
}

/// Writes a result where the user asked for it. A file is replaced, and anything that is a stream is added to.
pub fn write_output(path: &Path, content: &[u8]) -> io::Result<()> {
    let Ok(target) = path.metadata() else {
        return write_atomically(path, content, 0o666);
    };
    // `/dev/stdout` may lead to a log that the shell opened for us, which must be neither replaced nor emptied.
    if let Some(mut inherited) = sys::inherited_writers()
        .into_iter()
        .find(|writer| writer.leads_to(&target))
    {
        return inherited.file.write_all(content);
    }
    if target.is_file() && !path.canonicalize()?.starts_with("/dev/fd") {
        return write_atomically(path, content, 0o666);
    }
    let deadline = Instant::now() + LONGEST_WAIT;
    loop {
        match File::options()
            .append(true)
            .custom_flags(libc::O_NONBLOCK | libc::O_NOCTTY)
            .open(path)
        {
            // The pipe has no reader yet.
            Err(error)
                if error.raw_os_error() == Some(libc::ENXIO) && target.file_type().is_fifo() =>
            {
                if Instant::now() >= deadline {
                    return Err(stalled(LONGEST_WAIT));
                }
                std::thread::sleep(Duration::from_millis(10));
            }
            file => return Timed::new(file?, LONGEST_WAIT).write_all(content),
        }
    }
}

/// Readers see the old content or the new, never a part. A file that is replaced keeps its mode and owner, and a new
/// one gets `mode`, narrowed by the umask.
pub fn write_atomically(path: &Path, content: &[u8], mode: u32) -> io::Result<()> {
    let path = behind_links(path)?;
    let folder = path.parent().ok_or(ErrorKind::IsADirectory)?;
    let replaced = path.metadata().ok();
    if replaced.is_some() {
        require_regular(&path)?;
    }
    let mode = if replaced.is_some() { 0o600 } else { mode };
    let mut file = tempfile::Builder::new()
        .permissions(Permissions::from_mode(mode))
        .tempfile_in(folder)?;
    if let Some(replaced) = replaced {
        // Only root may give a file away, and others may still keep its group.
        let _ = fchown(&file, Some(replaced.uid()), Some(replaced.gid()))
            .or_else(|_| fchown(&file, None, Some(replaced.gid())));
        file.as_file().set_permissions(replaced.permissions())?;
    }
    file.write_all(content)?;
    file.as_file().sync_data()?;
    file.persist(&path)?;
    Ok(())
}

/// A rename would replace a link instead of what it leads to, which need not exist yet.
fn behind_links(path: &Path) -> io::Result<PathBuf> {
    match (path.canonicalize(), path.read_link()) {
        (Err(error), Ok(target)) if error.kind() == ErrorKind::NotFound => {
            behind_links(&path.with_file_name("").join(target))
        }
        (Err(error), _) if error.kind() == ErrorKind::NotFound => std::path::absolute(path),
        (resolved, _) => resolved,
    }
}

/// A stream as UTF-8, from whatever a byte-order mark announces.
pub fn decoding(source: impl Read) -> impl Read {
    encoding_rs_io::DecodeReaderBytesBuilder::new()
        .utf8_passthru(true)
        .strip_bom(true)
        .build(source)
}

/// For a file that another program keeps, and that is never a pipe.
pub fn read_regular_text(path: &Path, limit: u64) -> io::Result<String> {
    require_regular(path).and_then(|()| read_text(path, limit))
}

pub fn require_regular(path: &Path) -> io::Result<()> {
    path.metadata()?
        .is_file()
        .then_some(())
        .ok_or_else(|| io::Error::other("it is not a regular file"))
}
