//! The log is rotated through four files.

use std::collections::HashMap;
use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::path::Path;
use std::time::UNIX_EPOCH;

use jiff::tz::TimeZone;
use model::policy::summary::nearest_rank;
use model::time::{self, DAY, Millis};

use super::line::{Event, Line};

pub const CURRENT_FILE: &str = "logs/agent.log";
const OLDEST_FILE: &str = "logs/agent.log.3";
const FILES_NEWEST_FIRST: [&str; 4] = [
    CURRENT_FILE,
    "logs/agent.log.1",
    "logs/agent.log.2",
    OLDEST_FILE,
];
/// Hermes rotates the log at 5 MB. Of a larger file, only this much of the end is read.
const LARGEST_READ: u64 = 32 << 20;
/// The usual size is taken from this many recent calls.
const SIZE_SAMPLE: usize = 200;

/// Gives each job's lines, oldest first, by the job's id. Some may be from before `since`.
pub fn lines_since(folder: &Path, since: Millis) -> HashMap<String, Vec<Line>> {
    let zone = TimeZone::system();
    // Hermes may log in another zone than ours.
    let earliest = since - time::millis(DAY);
    let mut by_job = HashMap::<String, Vec<Line>>::new();
    for name in FILES_NEWEST_FIRST.into_iter().rev() {
        let Some(text) = read_end(&folder.join(name), since) else {
            continue;
        };
        for (job_id, line) in text.lines().filter_map(|line| Line::parse(line, &zone)) {
            if line.at >= earliest {
                by_job.entry(job_id.to_owned()).or_default().push(line);
            }
        }
    }
    for lines in by_job.values_mut() {
        lines.sort_by_key(|line| line.at);
    }
    by_job
}

/// Says whether nothing has yet been rotated away, or left unread.
pub fn is_whole(folder: &Path) -> bool {
    let is_too_large = |name: &str| {
        folder
            .join(name)
            .metadata()
            .is_ok_and(|file| file.len() > LARGEST_READ)
    };
    !folder.join(OLDEST_FILE).exists() && !FILES_NEWEST_FIRST.into_iter().any(is_too_large)
}

/// Nine in ten of the recent calls stay within this size. Large requests fail first, so the mean would not do.
pub fn usual_prompt_tokens(folder: &Path) -> Option<u64> {
    let mut sizes = FILES_NEWEST_FIRST
        .into_iter()
        .filter_map(|name| read_end(&folder.join(name), Millis::MIN))
        .map(|text| latest_sizes(&text))
        .find(|sizes| !sizes.is_empty())?;
    sizes.sort_unstable();
    nearest_rank(&sizes, 90)
}

fn latest_sizes(text: &str) -> Vec<u64> {
    let size_in = |line| match Line::parse(line, &TimeZone::UTC)?.1.event {
        Event::Answered { prompt_tokens, .. } if prompt_tokens > 0 => Some(prompt_tokens),
        _ => None,
    };
    text.lines()
        .rev()
        .filter_map(size_in)
        .take(SIZE_SAMPLE)
        .collect()
}

/// Gives `None` for a file that is missing, or that has not changed since that time.
fn read_end(path: &Path, changed_since: Millis) -> Option<String> {
    let metadata = path.metadata().ok()?;
    let earliest_change = UNIX_EPOCH + time::between(0, changed_since);
    if !metadata.is_file() || metadata.modified().ok()? < earliest_change {
        return None;
    }
    let mut file = File::open(path).ok()?;
    let start = metadata.len().saturating_sub(LARGEST_READ);
    file.seek(SeekFrom::Start(start)).ok()?;
    let mut bytes = Vec::new();
    file.take(LARGEST_READ).read_to_end(&mut bytes).ok()?;
    Some(String::from_utf8_lossy(&bytes).into_owned())
}
