//! A lock for each name, as one byte of one file. The kernel frees it when its holder dies, so no pid is ever trusted.

use std::cell::{OnceCell, RefCell};
use std::collections::HashSet;
use std::fs::File;
use std::io;
use std::os::unix::fs::OpenOptionsExt;
use std::path::PathBuf;

use warden::sys;

pub struct Locks {
    path: PathBuf,
    file: OnceCell<File>,
    /// The kernel would grant us our own locks again.
    held: RefCell<HashSet<i64>>,
}

pub struct Claim<'a>(Option<(&'a Locks, i64)>);

impl Claim<'_> {
    pub const NONE: Self = Self(None);
}

impl Locks {
    pub fn new(path: PathBuf) -> Self {
        Self {
            path,
            file: OnceCell::new(),
            held: RefCell::default(),
        }
    }

    pub fn claim(
        &self,
        name: &str,
        create_folder: impl FnOnce() -> io::Result<()>,
    ) -> io::Result<Option<Claim<'_>>> {
        let file = match self.file.get() {
            Some(file) => file,
            None => {
                create_folder()?;
                let file = File::options()
                    .append(true)
                    .create(true)
                    .mode(0o600)
                    .open(&self.path)?;
                self.file.get_or_init(|| file)
            }
        };
        let offset = (warden::id::stable_hash(name) >> 2) as i64;
        let granted =
            sys::set_byte_lock(file, offset, true)? && self.held.borrow_mut().insert(offset);
        Ok(granted.then(|| Claim(Some((self, offset)))))
    }
}

impl Drop for Claim<'_> {
    fn drop(&mut self) {
        if let Some((locks, offset)) = self.0 {
            locks.held.borrow_mut().remove(&offset);
            locks
                .file
                .get()
                .into_iter()
                .for_each(|file| _ = sys::set_byte_lock(file, offset, false));
        }
    }
}
