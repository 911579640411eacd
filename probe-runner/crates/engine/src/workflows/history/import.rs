//! A backup is checked whole before any of it is stored, so a bad one changes nothing.

use std::fs::File;
use std::io::{self, BufRead, BufReader, BufWriter, Read, Seek, Write};
use std::path::{Path, PathBuf};

use model::record::Record;
use serde::Serialize;
use warden::files;

use super::backup::{BackupReader, BadLine};
use crate::context::Context;

const BUFFER_BYTES: usize = 64 << 10;

#[derive(Debug, thiserror::Error)]
pub enum ImportError {
    #[error(transparent)]
    Store(#[from] store::Error),
    #[error("cannot read {}", path.display())]
    CannotOpen { path: PathBuf, source: io::Error },
    #[error("nothing was imported from {}", path.display())]
    BadBackup { path: PathBuf, source: BadLine },
    #[error(transparent)]
    Spool(#[from] io::Error),
}

#[derive(Clone, Copy)]
pub enum Source<'a> {
    File(&'a Path),
    Stdin,
}

#[derive(Serialize)]
pub struct Imported {
    #[serde(rename = "imported")]
    pub added: usize,
    /// This many were already stored.
    pub skipped: usize,
}

/// Checked records wait in a file, so that the database is not held while a pipe is read.
struct Spool {
    file: File,
    count: usize,
}

pub fn import(context: &Context, source: Source) -> Result<Imported, ImportError> {
    let store = context.store(&context.load_what_is_right());
    // This makes the folder for the spool, and finds a damaged database before any input is used up.
    store.write()?;
    let Spool { file, count } = spool(source, store.folder())?;
    let records = BufReader::new(file).lines().map(read_back);
    let added = store.import(records)?;
    Ok(Imported {
        added,
        skipped: count - added,
    })
}

fn spool(source: Source, folder: &Path) -> Result<Spool, ImportError> {
    let text = BufReader::with_capacity(BUFFER_BYTES, files::decoding(source.open()?));
    let mut backup = BackupReader::new(text);
    let mut writer = BufWriter::new(tempfile::tempfile_in(folder)?);
    let mut count = 0;
    while let Some(record) = backup.next_record().map_err(|line| source.refuse(line))? {
        writeln!(writer, "{}", record.to_json())?;
        count += 1;
    }
    let mut file = writer.into_inner().map_err(io::Error::from)?;
    file.rewind()?;
    Ok(Spool { file, count })
}

fn read_back(line: io::Result<String>) -> Result<Record, store::Error> {
    Ok(serde_json::from_str(&line?)?)
}

impl Source<'_> {
    fn open(self) -> Result<Box<dyn Read>, ImportError> {
        let Self::File(path) = self else {
            return Ok(Box::new(io::stdin()));
        };
        match File::open(path) {
            Ok(file) => Ok(Box::new(file)),
            Err(source) => Err(ImportError::CannotOpen {
                path: path.to_owned(),
                source,
            }),
        }
    }

    fn refuse(self, line: BadLine) -> ImportError {
        let path = match self {
            Self::File(path) => path.to_owned(),
            Self::Stdin => "-".into(),
        };
        ImportError::BadBackup { path, source: line }
    }
}
