//! The first signal is the time at which the job last wrote its heartbeat.

use std::io::{self, ErrorKind};
use std::path::Path;
use std::time::Duration;

use jiff::Timestamp;
use jiff::tz::TimeZone;
use model::finding::Failure;
use model::text::human;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use warden::files;

use super::time::{self, LONGEST_LEAD, TimeError};

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum TimeFrom {
    #[default]
    Content,
    Mtime,
}

#[derive(Debug, thiserror::Error)]
enum BeatError {
    #[error(transparent)]
    File(#[from] io::Error),
    #[error(transparent)]
    MtimeOutOfRange(#[from] jiff::Error),
    #[error(transparent)]
    Content(#[from] TimeError),
    #[error("it is {} in the future; is it in another zone?", human::duration(*.0))]
    InTheFuture(Duration),
}

/// There is no time if the file does not exist.
pub fn last_beat(file: &Path, time_from: TimeFrom) -> Result<Option<Timestamp>, Failure> {
    read_time(file, time_from).map_err(|error| {
        let summary = format!("cannot read a time from {}: {error}", file.display());
        Failure::config(summary)
            .advise("Write the heartbeat with `date +%s`, or set time_from = \"mtime\".")
    })
}

fn read_time(file: &Path, time_from: TimeFrom) -> Result<Option<Timestamp>, BeatError> {
    let metadata = match file.metadata() {
        Ok(metadata) => metadata,
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
        Err(error) => return Err(error.into()),
    };
    let modified = Timestamp::try_from(metadata.modified()?)?;
    let time = match time_from {
        TimeFrom::Content => time_in_last_line(file, modified)?,
        TimeFrom::Mtime => modified,
    };
    if let Ok(lead) = Duration::try_from(time.duration_since(Timestamp::now()))
        && lead > LONGEST_LEAD
    {
        return Err(BeatError::InTheFuture(lead));
    }
    Ok(Some(time))
}

/// An empty file gives the time at which it was modified.
fn time_in_last_line(file: &Path, modified: Timestamp) -> Result<Timestamp, BeatError> {
    let text = files::read_text(file, files::MIB)?;
    let Some(line) = text.lines().map(str::trim).rfind(|line| !line.is_empty()) else {
        return Ok(modified);
    };
    Ok(time::parse(line, &TimeZone::system(), modified)?)
}
