//! `cron/jobs.json` is read freely, and changed only under Hermes's own lock.

use std::fmt::Write;
use std::fs::{File, TryLockError};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use serde_json::Value;
use warden::files;

use super::job::CronJob;
use super::pin::Pin;
use crate::error::Error;
use crate::loose_json::items;

/// Hermes holds its lock for milliseconds.
const LOCK_LIMIT: Duration = Duration::from_secs(5);
const LOCK_RETRY_PAUSE: Duration = Duration::from_millis(10);

/// It holds the whole document, so that an edit keeps every unknown field and the order of all.
pub struct JobsFile {
    path: PathBuf,
    text_as_read: String,
    document: Value,
}

impl JobsFile {
    pub fn path_in(folder: &Path) -> PathBuf {
        folder.join("cron/jobs.json")
    }

    pub fn read(folder: &Path) -> Result<Self, Error> {
        let path = Self::path_in(folder);
        let text = files::read_regular_text(&path, 64 * files::MIB)
            .map_err(|cause| Error::unreadable(&path, cause))?;
        let document = match parse(&text) {
            Ok(document) => document,
            Err(source) => return Err(Error::DamagedJobs { path, source }),
        };
        if !document.is_array() && !document["jobs"].is_array() {
            return Err(Error::NoJobList(path));
        }
        Ok(Self {
            path,
            text_as_read: text,
            document,
        })
    }

    /// Reads, changes and atomically replaces the file while holding the lock. Nothing is written
    /// if nothing changed.
    pub fn edit<T>(
        folder: &Path,
        stamp_now: impl FnOnce() -> String,
        change: impl FnOnce(&mut Self) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let _lock = lock(folder)?;
        let mut file = Self::read(folder)?;
        let before = file.document.clone();
        let result = change(&mut file)?;
        if file.document != before {
            file.write(stamp_now())?;
        }
        Ok(result)
    }

    pub fn text_as_read(&self) -> &str {
        &self.text_as_read
    }

    pub fn jobs(&self) -> Vec<CronJob> {
        self.entries().iter().filter_map(CronJob::parse).collect()
    }

    pub fn has_field(&self, name: &str) -> bool {
        self.entries().iter().any(|entry| entry.get(name).is_some())
    }

    pub fn has_pin(&self, id: &str, pin: &Pin) -> bool {
        self.entries()
            .iter()
            .any(|entry| has_id(entry, id) && Pin::parse(entry) == *pin)
    }

    pub fn set_pin(&mut self, id: &str, pin: &Pin) {
        if let Some(entry) = self.entry_mut(id) {
            pin.write_to(entry);
        }
    }

    /// Later versions move a job with a cron expression on to its next slot, unless both fields hold the same text.
    pub fn make_due(&mut self, id: &str, stamp: &str) {
        if let Some(entry) = self.entry_mut(id) {
            entry["next_run_at"] = stamp.into();
            entry["manual_run_at"] = stamp.into();
        }
    }

    /// Hermes also accepts a bare list.
    fn entries(&self) -> &[Value] {
        items(self.document.get("jobs").unwrap_or(&self.document))
    }

    fn entry_mut(&mut self, id: &str) -> Option<&mut Value> {
        let entries = match &mut self.document {
            Value::Array(entries) => entries,
            document => document["jobs"].as_array_mut()?,
        };
        entries.iter_mut().find(|entry| has_id(entry, id))
    }

    /// The file keeps its owner. Under sudo it would otherwise be root's, and closed to Hermes.
    fn write(mut self, now: String) -> Result<(), Error> {
        if let Some(stamp) = self.document.get_mut("updated_at") {
            *stamp = now.into();
        }
        let text = format!("{:#}", self.document);
        files::write_atomically(&self.path, text.as_bytes(), 0o600).map_err(|source| {
            Error::CannotWrite {
                path: self.path,
                source,
            }
        })
    }
}

fn has_id(entry: &Value, id: &str) -> bool {
    match &entry["id"] {
        Value::Null => entry["job_id"] == id,
        own => own == id,
    }
}

/// The lock is held until the file is dropped.
fn lock(folder: &Path) -> Result<File, Error> {
    let path = folder.join("cron/.jobs.lock");
    let file = match File::options().append(true).create(true).open(&path) {
        Ok(file) => file,
        Err(source) => return Err(Error::CannotOpenLock { path, source }),
    };
    let deadline = Instant::now() + LOCK_LIMIT;
    loop {
        match file.try_lock() {
            Ok(()) => return Ok(file),
            Err(TryLockError::WouldBlock) if Instant::now() < deadline => {
                std::thread::sleep(LOCK_RETRY_PAUSE);
            }
            Err(_) => return Err(Error::Locked(path)),
        }
    }
}

/// Hermes accepts raw newlines and tabs inside strings, which hand edits leave there.
fn parse(text: &str) -> serde_json::Result<Value> {
    serde_json::from_str(text).or_else(|_| serde_json::from_str(&escape_controls(text)))
}

fn escape_controls(text: &str) -> String {
    let mut escaped = String::new();
    let mut in_string = false;
    let mut after_backslash = false;
    for letter in text.chars() {
        if in_string && letter < ' ' {
            write!(escaped, "\\u{:04x}", u32::from(letter)).expect("a string takes any text");
        } else {
            escaped.push(letter);
        }
        if letter == '"' && !after_backslash {
            in_string = !in_string;
        }
        after_backslash = letter == '\\' && !after_backslash;
    }
    escaped
}
