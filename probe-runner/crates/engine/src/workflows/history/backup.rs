//! A backup has one JSON record a line, as `history --format json` prints it.

use std::io::{self, BufRead, Read};

use model::name::{NameError, check_name};
use model::reason::Reason;
use model::record::{Record, SCHEMA};
use serde_json::Value;
use warden::files::MIB;

const LONGEST_LINE: u64 = MIB;

#[derive(Debug, thiserror::Error)]
pub enum BadLine {
    #[error("line {0} is longer than the limit of 1 MiB")]
    TooLong(usize),
    #[error("line {number}")]
    Unreadable { number: usize, source: io::Error },
    #[error("line {number}")]
    NotARecord { number: usize, source: BadRecord },
}

#[derive(Debug, thiserror::Error)]
pub enum BadRecord {
    #[error("expected one whole JSON record a line, as `history --format json` prints")]
    NotAnObject,
    #[error("{}; expected one JSON record a line", without_line_number(.0))]
    Json(serde_json::Error),
    #[error("its schema is {0}, and this probe-runner reads {SCHEMA}")]
    OtherSchema(u32),
    #[error("its id is empty")]
    EmptyId,
    #[error(transparent)]
    Name(#[from] NameError),
    #[error("its reason `{0}` is not one that we know, and it has no status")]
    UnknownReason(Reason),
}

/// The parser sees one line at a time, so it would call each of them the first.
fn without_line_number(error: &serde_json::Error) -> String {
    error.to_string().replace(" at line 1 column", " at column")
}

pub struct BackupReader<R> {
    source: R,
    line: String,
    number: usize,
}

impl<R: BufRead> BackupReader<R> {
    pub fn new(source: R) -> Self {
        Self {
            source,
            line: String::new(),
            number: 0,
        }
    }

    /// Skips blank lines, and gives `None` at the end.
    pub fn next_record(&mut self) -> Result<Option<Record>, BadLine> {
        loop {
            self.read_line()?;
            if self.line.is_empty() {
                return Ok(None);
            }
            if !self.line.trim().is_empty() {
                let number = self.number;
                return parse_record(&self.line)
                    .map(Some)
                    .map_err(|source| BadLine::NotARecord { number, source });
            }
        }
    }

    fn read_line(&mut self) -> Result<(), BadLine> {
        self.line.clear();
        self.number += 1;
        let number = self.number;
        let mut limited = self.source.by_ref().take(LONGEST_LINE);
        let length = limited
            .read_line(&mut self.line)
            .map_err(|source| BadLine::Unreadable { number, source })?;
        if length as u64 >= LONGEST_LINE {
            return Err(BadLine::TooLong(number));
        }
        Ok(())
    }
}

fn parse_record(line: &str) -> Result<Record, BadRecord> {
    let after_brace = line.trim().strip_prefix('{');
    if after_brace.is_none_or(str::is_empty) {
        return Err(BadRecord::NotAnObject);
    }
    let mut record: Record = serde_json::from_str(line).map_err(BadRecord::Json)?;
    if record.schema != SCHEMA {
        return Err(BadRecord::OtherSchema(record.schema));
    }
    if record.id.is_empty() {
        return Err(BadRecord::EmptyId);
    }
    check_name(&record.probe)?;
    if let Reason::Unfamiliar(_) = record.reason {
        // A later version's backup says what its reason means, and a slip of the hand does not.
        let fields: Value = serde_json::from_str(line).map_err(BadRecord::Json)?;
        if fields.get("status").is_none() {
            return Err(BadRecord::UnknownReason(record.reason));
        }
    } else {
        // The status and the class follow from the reason, whatever the line says.
        record.set_reason(record.reason);
    }
    Ok(record)
}
