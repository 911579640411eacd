//! One file for each supervisor, locked for as long as it lives. Each line is a record; a run's last line counts.

use std::collections::BTreeMap;
use std::fs::{self, File, TryLockError};
use std::io::{self, BufRead, BufReader, Write};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use crate::record::Record;

const EXTENSION: &str = "jsonl";

pub struct Journal {
    file: File,
    path: PathBuf,
}

impl Journal {
    pub fn create(folder: &Path) -> io::Result<Self> {
        loop {
            let path = folder.join(probes::id::new()).with_extension(EXTENSION);
            let file = File::options().append(true).create_new(true).mode(0o600).open(&path)?;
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
        self.file.write_all(format!("\n{}", record.to_json()).as_bytes())
    }

    pub fn remove(self) {
        let _ = fs::remove_file(&self.path);
    }
}

/// The journals whose writers have gone, and their records. Several processes may import one; ids keep that harmless.
pub fn abandoned(folder: &Path, own: Option<&Journal>) -> (Vec<PathBuf>, Vec<Record>) {
    let (mut paths, mut records) = (Vec::new(), Vec::new());
    for path in list(folder).filter(|path| own.is_none_or(|own| own.path != *path)) {
        let Some(file) = File::open(&path).ok().filter(|file| file.try_lock_shared().is_ok()) else { continue };
        match read(&file) {
            // While we hold the lock, so that a writer that is about to take it notices.
            Ok(found) if found.is_empty() => _ = fs::remove_file(&path),
            Ok(found) => {
                records.extend(found);
                paths.push(path);
            }
            Err(_) => {}
        }
    }
    (paths, records)
}

pub fn live(folder: &Path) -> Vec<Record> {
    let locked = list(folder).filter_map(|path| File::open(path).ok()).filter(|file| file.try_lock_shared().is_err());
    locked.flat_map(|file| read(&file).unwrap_or_default()).collect()
}

fn list(folder: &Path) -> impl Iterator<Item = PathBuf> {
    let paths = fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path());
    paths.filter(|path| path.extension().is_some_and(|extension| extension == EXTENSION))
}

fn read(file: &File) -> io::Result<Vec<Record>> {
    let mut latest = BTreeMap::new();
    for line in BufReader::new(file).split(b'\n') {
        match serde_json::from_slice::<Record>(&line?) {
            Ok(record) => _ = latest.insert(record.id.clone(), record),
            // Whole, but not in a form that we know: a later version wrote it, and will import it.
            Err(error) if error.is_data() => return Err(error.into()),
            Err(_torn) => {}
        }
    }
    Ok(latest.into_values().collect())
}
