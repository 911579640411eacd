//! One file for each supervisor, locked for as long as it lives. Each line is a record; a run's last line counts.

use std::collections::BTreeMap;
use std::fs::{self, File, TryLockError};
use std::io::{self, BufRead, BufReader, Write};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use model::record::{Record, SCHEMA};

const EXTENSION: &str = "jsonl";

pub struct Journal {
    file: File,
    path: PathBuf,
}

impl Journal {
    pub fn create(folder: &Path) -> io::Result<Self> {
        loop {
            let path = folder.join(warden::id::new()).with_extension(EXTENSION);
            let file = File::options()
                .append(true)
                .create_new(true)
                .mode(0o600)
                .open(&path)?;
            // Until it is locked, another process may take it for an empty leftover and remove it.
            match file.try_lock() {
                Ok(()) if file.metadata()?.nlink() > 0 => return Ok(Self { file, path }),
                Ok(()) | Err(TryLockError::WouldBlock) => _ = fs::remove_file(&path),
                Err(TryLockError::Error(error)) => return fs::remove_file(&path).and(Err(error)),
            }
        }
    }

    /// The newline comes first, so that a line torn by a full disk does not spoil the next.
    pub fn append(&mut self, record: &Record) -> io::Result<()> {
        self.file
            .write_all(format!("\n{}", record.to_json()).as_bytes())
    }

    /// False once it has been deleted, as with its folder.
    pub fn exists(&self) -> bool {
        self.file
            .metadata()
            .is_ok_and(|metadata| metadata.nlink() > 0)
    }

    pub fn remove(self) {
        let _ = fs::remove_file(&self.path);
    }
}

/// The journals whose writers have gone. Several processes may import one; ids keep that harmless.
#[derive(Default)]
pub struct Abandoned {
    pub paths: Vec<PathBuf>,
    pub records: Vec<Record>,
    /// Where those with a damaged line have been copied to.
    pub damaged: Vec<PathBuf>,
}

pub fn abandoned(folder: &Path, own: Option<&Journal>) -> Abandoned {
    let mut abandoned = Abandoned::default();
    for path in list(folder).filter(|path| own.is_none_or(|own| own.path != *path)) {
        let Some(file) = File::open(&path)
            .ok()
            .filter(|file| file.try_lock_shared().is_ok())
        else {
            continue;
        };
        let Ok(Contents {
            records,
            is_damaged,
        }) = read(&file)
        else {
            continue;
        };
        let kept = path.with_extension("damaged");
        if is_damaged && !kept.exists() {
            let Ok(_) = fs::copy(&path, &kept) else {
                continue;
            };
            abandoned.damaged.push(kept);
        }
        if records.is_empty() {
            // This is done while we hold the lock, so that a writer that is about to take it notices.
            let _ = fs::remove_file(&path);
        } else {
            abandoned.records.extend(records);
            abandoned.paths.push(path);
        }
    }
    abandoned
}

pub fn live(folder: &Path) -> Vec<Record> {
    records_where(folder, |file| file.try_lock_shared().is_err())
}

pub fn left_behind(folder: &Path) -> Vec<Record> {
    records_where(folder, |file| file.try_lock_shared().is_ok())
}

pub fn all(folder: &Path) -> Vec<Record> {
    records_where(folder, |_| true)
}

fn records_where(folder: &Path, is_wanted: impl Fn(&File) -> bool) -> Vec<Record> {
    let files = list(folder)
        .filter_map(|path| File::open(path).ok())
        .filter(is_wanted);
    files
        .filter_map(|file| read(&file).ok())
        .flat_map(|contents| contents.records)
        .collect()
}

fn list(folder: &Path) -> impl Iterator<Item = PathBuf> {
    let paths = fs::read_dir(folder)
        .into_iter()
        .flatten()
        .flatten()
        .map(|entry| entry.path());
    paths.filter(|path| {
        path.extension()
            .is_some_and(|extension| extension == EXTENSION)
    })
}

struct Contents {
    records: Vec<Record>,
    is_damaged: bool,
}

fn read(file: &File) -> io::Result<Contents> {
    let mut latest = BTreeMap::new();
    let mut is_damaged = false;
    for line in BufReader::new(file).split(b'\n') {
        let line = line?;
        match serde_json::from_slice::<Record>(&line) {
            Ok(record) => _ = latest.insert(record.id.clone(), record),
            // A later version wrote it, and will import it.
            Err(error) if error.is_data() && is_of_later_schema(&line) => return Err(error.into()),
            // A line that merely stops was torn by a full disk, and its writer said so.
            Err(error) => is_damaged |= !error.is_eof(),
        }
    }
    Ok(Contents {
        records: latest.into_values().collect(),
        is_damaged,
    })
}

fn is_of_later_schema(line: &[u8]) -> bool {
    serde_json::from_slice::<serde_json::Value>(line)
        .is_ok_and(|record| record["schema"].as_u64() > Some(SCHEMA.into()))
}
