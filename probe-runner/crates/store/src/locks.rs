//! Each name has a lock, which is one byte of one file. The kernel frees it when its holder dies,
//! so no pid is ever trusted.

use std::collections::HashSet;
use std::fs::File;
use std::io;
use std::os::unix::fs::OpenOptionsExt;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use warden::sys;

use crate::folder::StateFolder;

/// Whoever waits for a lock tries it this often.
pub const RETRY_PAUSE: Duration = Duration::from_millis(3);

#[derive(Clone, Copy, Debug)]
pub enum LockName<'a> {
    /// A probe, a job, a breaker or a ledger has this name.
    Named(&'a str),
    /// Its holder compares spending with a ceiling, and journals a request.
    Spending,
}

impl LockName<'_> {
    /// Every version that shares a state folder must choose the same byte.
    fn offset(self) -> i64 {
        let text = match self {
            Self::Named(name) => name,
            Self::Spending => "/spending",
        };
        (warden::id::stable_hash(text) >> 2).cast_signed()
    }
}

/// Clones share the locks that this process holds.
#[derive(Clone, Default)]
pub struct Locks(Arc<Mutex<LockFile>>);

#[derive(Default)]
struct LockFile {
    file: Option<File>,
    /// The kernel would grant us our own locks again.
    held: HashSet<i64>,
}

impl Locks {
    /// Returns `None` if the lock is taken.
    pub fn claim(&self, folder: &StateFolder, name: LockName) -> io::Result<Option<Claim>> {
        let offset = name.offset();
        let mut lock_file = self.lock_file();
        if lock_file.held.contains(&offset) {
            return Ok(None);
        }
        let is_granted = sys::try_lock_byte(lock_file.open(folder)?, offset)?;
        if !is_granted {
            return Ok(None);
        }
        lock_file.held.insert(offset);
        let locks = self.clone();
        Ok(Some(Claim(Some(HeldByte { locks, offset }))))
    }

    fn release(&self, offset: i64) {
        let mut lock_file = self.lock_file();
        lock_file.held.remove(&offset);
        if let Some(file) = &lock_file.file {
            let _ = sys::unlock_byte(file, offset);
        }
    }

    fn lock_file(&self) -> MutexGuard<'_, LockFile> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl LockFile {
    fn open(&mut self, folder: &StateFolder) -> io::Result<&File> {
        if let Some(ref file) = self.file {
            return Ok(file);
        }
        folder.create()?;
        let file = File::options()
            .append(true)
            .create(true)
            .mode(0o600)
            .open(folder.locks())?;
        Ok(self.file.insert(file))
    }
}

/// A claim holds a lock until it is dropped.
pub struct Claim(Option<HeldByte>);

struct HeldByte {
    locks: Locks,
    offset: i64,
}

impl Claim {
    /// This claim locks nothing. It serves work that needs no lock, or has no way to take one.
    pub const NONE: Self = Self(None);
}

impl Drop for Claim {
    fn drop(&mut self) {
        if let Some(held) = &self.0 {
            held.locks.release(held.offset);
        }
    }
}
