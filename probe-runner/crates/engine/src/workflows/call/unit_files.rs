//! A unit's files in the output folder are named after its input, each with an ending of its own.

use std::fs;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use model::record::Record;
use probes::llm::Endpoint;
use probes::llm::call::{Author, Provenance, Spec};
use warden::files;

const CHECKPOINT: &str = "request.json";
const ERROR: &str = "error";
const REPLY: &str = "reply";
const TOOL_CALLS: &str = "tool-calls.json";
const THINKING: &str = "thinking";
const PROVENANCE: &str = "source.json";
const PREVIOUS: &str = "previous";
/// The reply comes last, since it marks the unit as finished.
const ANSWER_FILES: [&str; 4] = [TOOL_CALLS, THINKING, PROVENANCE, REPLY];

#[derive(Clone)]
pub struct UnitFiles {
    pub input: PathBuf,
    /// This is the input's name in the output folder.
    pub stem: PathBuf,
}

/// A file is ours if it has one of our endings, and the unit that it would belong to has a checkpoint beside it.
pub fn is_our_output(path: &Path) -> bool {
    let mut stem = path.to_owned();
    let mut ending = String::new();
    while let Some(last) = stem.extension() {
        ending.insert_str(0, &format!(".{}", last.display()));
        stem.set_extension("");
        if is_our_ending(&ending[1..]) && stem.with_added_extension(CHECKPOINT).exists() {
            return true;
        }
    }
    false
}

fn is_our_ending(ending: &str) -> bool {
    let when_current = ending
        .split(&format!(".{PREVIOUS}"))
        .next()
        .unwrap_or_default();
    ANSWER_FILES.contains(&when_current) || [CHECKPOINT, ERROR].contains(&ending)
}

impl UnitFiles {
    pub fn checkpoint(&self) -> PathBuf {
        self.file(CHECKPOINT)
    }

    pub fn reply(&self) -> PathBuf {
        self.file(REPLY)
    }

    pub fn previous_reply(&self) -> PathBuf {
        self.previous(REPLY)
    }

    pub fn provenance(&self) -> Option<Provenance> {
        let bytes = files::read_bytes(&self.file(PROVENANCE), files::MIB).ok()?;
        serde_json::from_slice(&bytes).ok()
    }

    pub fn last_failed_at(&self) -> Option<SystemTime> {
        self.file(ERROR).metadata().ok()?.modified().ok()
    }

    pub fn task(&self, endpoint: Endpoint, author: Author) -> Spec {
        Spec {
            endpoint,
            checkpoint: self.checkpoint(),
            reply: self.reply(),
            tool_calls: self.file(TOOL_CALLS),
            thinking: self.file(THINKING),
            provenance: self.file(PROVENANCE),
            author,
        }
    }

    /// Keeps the cause of a failure beside the unit, until it succeeds. The record has it in any case.
    pub fn note_result(&self, record: &Record) {
        if record.reason.succeeded() {
            let _ = fs::remove_file(self.file(ERROR));
        } else if record.reason.failed() {
            let cause = format!("{}: {}\n", record.reason, record.summary);
            let _ = fs::write(self.file(ERROR), cause);
        }
    }

    pub fn remove_unfinished_answer(&self) -> io::Result<()> {
        for ending in ANSWER_FILES {
            fs::remove_file(self.file(ending)).or_else(unless_missing)?;
        }
        Ok(())
    }

    /// The answer becomes `.previous`, and the one before it gets the next free number. None is overwritten.
    pub fn set_answer_aside(&self) -> io::Result<()> {
        let number = self.free_number();
        for ending in ANSWER_FILES {
            let previous = self.previous(ending);
            fs::rename(&previous, self.numbered(ending, number)).or_else(unless_missing)?;
            fs::rename(self.file(ending), &previous).or_else(unless_missing)?;
        }
        Ok(())
    }

    fn free_number(&self) -> u32 {
        let is_taken = |number| {
            let mut endings = ANSWER_FILES.iter();
            endings.any(|ending| self.numbered(ending, number).exists())
        };
        let mut number = 1;
        while is_taken(number) {
            number += 1;
        }
        number
    }

    fn file(&self, ending: &str) -> PathBuf {
        self.stem.with_added_extension(ending)
    }

    fn previous(&self, ending: &str) -> PathBuf {
        self.file(ending).with_added_extension(PREVIOUS)
    }

    fn numbered(&self, ending: &str, number: u32) -> PathBuf {
        self.previous(ending)
            .with_added_extension(number.to_string())
    }
}

fn unless_missing(error: io::Error) -> io::Result<()> {
    if error.kind() == ErrorKind::NotFound {
        Ok(())
    } else {
        Err(error)
    }
}
