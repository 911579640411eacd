//! A job writes to its log file itself, as it would without us. What it added is read back afterwards.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};

use model::expect::Stream;
use model::tail::HELD;
use nix::libc::{STDERR_FILENO, STDOUT_FILENO};

use crate::sys::{self, InheritedWriter};

pub struct LogFile {
    pub stream: Stream,
    file: File,
    length_before: u64,
}

impl LogFile {
    /// A file that is opened afresh for stdout alone is the job's product, and no log.
    pub fn among(writers: &[InheritedWriter]) -> Vec<Self> {
        let file_at = |number| {
            writers
                .iter()
                .find(|writer| writer.number == number && writer.metadata.is_file())
        };
        let stderr = file_at(STDERR_FILENO);
        let is_own_log = |stdout: &&InheritedWriter| {
            stdout.appends && !stderr.is_some_and(|stderr| stderr.leads_to(&stdout.metadata))
        };
        let stdout = file_at(STDOUT_FILENO).filter(is_own_log);
        let logs = [
            Self::of(stdout, Stream::Stdout),
            Self::of(stderr, Stream::Stderr),
        ];
        logs.into_iter().flatten().collect()
    }

    fn of(writer: Option<&InheritedWriter>, stream: Stream) -> Option<Self> {
        let writer = writer?;
        Some(Self {
            stream,
            file: writer.file.try_clone().ok()?,
            length_before: writer.metadata.len(),
        })
    }

    pub fn read_end(&self) -> io::Result<Vec<u8>> {
        let mut file = File::open(sys::path_of(&self.file)?)?;
        let length = file.metadata()?.len();
        // A log that has shrunk was rotated, and all of it is new.
        let first_new = if length < self.length_before {
            0
        } else {
            self.length_before
        };
        file.seek(SeekFrom::Start(
            first_new.max(length.saturating_sub(HELD as u64)),
        ))?;
        let mut end = Vec::new();
        file.take(HELD as u64).read_to_end(&mut end)?;
        Ok(end)
    }
}
