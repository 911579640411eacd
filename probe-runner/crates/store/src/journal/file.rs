//! A journal's writer and its readers agree, through its lock, on whether it is still in use.

use std::fs::{self, File, TryLockError};
use std::io::{self, Read, Write};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use model::record::Record;

const EXTENSION: &str = "jsonl";

/// This is a journal that we write, and hold the lock of.
pub struct LockedFile {
    file: File,
    path: PathBuf,
}

impl LockedFile {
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
                Ok(()) if has_name(&file)? => return Ok(Self { file, path }),
                Ok(()) | Err(TryLockError::WouldBlock) => {
                    let _ = fs::remove_file(&path);
                }
                Err(TryLockError::Error(error)) => {
                    fs::remove_file(&path)?;
                    return Err(error);
                }
            }
        }
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Returns false once the file has been deleted, as with its folder.
    pub fn exists(&self) -> bool {
        has_name(&self.file).unwrap_or(false)
    }

    pub fn append(&mut self, record: &Record) -> io::Result<()> {
        self.file.write_all(line(record).as_bytes())
    }

    /// Leaves only `records`, which must be the last lines of their runs.
    ///
    /// The new file is an ordinary journal until it takes this one's name. A kill before that
    /// leaves two journals that agree, and a reader finds every run under the one name throughout.
    pub fn rewrite<'a>(
        &mut self,
        folder: &Path,
        records: impl Iterator<Item = &'a Record>,
    ) -> io::Result<()> {
        let lines: String = records.map(line).collect();
        let mut successor = Self::create(folder)?;
        if let Err(error) = successor.fill_and_rename(&lines, &self.path) {
            successor.remove();
            return Err(error);
        }
        self.file = successor.file;
        Ok(())
    }

    fn fill_and_rename(&mut self, lines: &str, path: &Path) -> io::Result<()> {
        self.file.write_all(lines.as_bytes())?;
        fs::rename(&self.path, path)
    }

    pub fn remove(self) {
        let _ = fs::remove_file(&self.path);
    }
}

/// The newline comes first, so that a line torn by a full disk does not spoil the next.
fn line(record: &Record) -> String {
    format!("\n{}", record.to_json())
}

fn has_name(file: &File) -> io::Result<bool> {
    Ok(file.metadata()?.nlink() > 0)
}

#[derive(Clone, Copy, PartialEq)]
pub enum Writer {
    Living,
    Gone,
}

/// This is a journal that we read. If its writer is gone, we share its lock until this is dropped.
pub struct FoundFile {
    file: File,
    pub writer: Writer,
}

impl FoundFile {
    pub fn open(path: &Path) -> io::Result<Self> {
        loop {
            let file = File::open(path)?;
            if file.try_lock_shared().is_err() {
                let writer = Writer::Living;
                return Ok(Self { file, writer });
            }
            // A living writer also lets go of a file that it has just rewritten, and the runs in
            // that one are not lost.
            if has_name(&file)? {
                let writer = Writer::Gone;
                return Ok(Self { file, writer });
            }
        }
    }

    pub fn read(&mut self) -> io::Result<Vec<u8>> {
        let mut bytes = Vec::new();
        self.file.read_to_end(&mut bytes)?;
        Ok(bytes)
    }
}

pub fn list(folder: &Path) -> Vec<PathBuf> {
    let Ok(entries) = fs::read_dir(folder) else {
        return Vec::new();
    };
    entries
        .flatten()
        .map(|entry| entry.path())
        .filter(|path| path.extension() == Some(EXTENSION.as_ref()))
        .collect()
}
