//! The log is rotated through four files.

use std::collections::HashMap;
use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::path::Path;
use std::time::UNIX_EPOCH;

use jiff::tz::TimeZone;
use model::policy::summary::nearest_rank;
use model::time::{self, DAY, Millis};

use super::line::{Event, Line, unowned_tool_in};

pub const CURRENT_FILE: &str = "logs/agent.log";

const FILES_NEWEST_FIRST: [&str; 4] = [
    CURRENT_FILE,
    "logs/agent.log.1",
    "logs/agent.log.2",
    "logs/agent.log.3",
];
/// Hermes rotates the log at 5 MB. Of a larger file, only this much of the end is read.
const LARGEST_READ: u64 = 32 << 20;
/// The usual size is taken from this many recent calls.
const SIZE_SAMPLE: usize = 200;

#[derive(Default)]
pub struct Lines {
    /// The key is a job's id, and the oldest line comes first.
    pub by_job: HashMap<String, Vec<Line>>,
    /// A tool ran at each of these times, in order, for a run or a chat that the line does not name.
    pub unowned_tools: Vec<Millis>,
}

/// Some of the lines may be from before `since`.
pub fn lines_since(folder: &Path, since: Millis) -> Lines {
    let zone = TimeZone::system();
    // Hermes may log in another zone than ours.
    let earliest = since - time::millis(DAY);
    let mut lines = Lines::default();
    let texts = FILES_NEWEST_FIRST
        .into_iter()
        .rev()
        .filter_map(|name| read_end(&folder.join(name), since));
    for text in texts {
        for written in text.lines() {
            match Line::parse(written, &zone) {
                Some((job_id, line)) if line.at >= earliest => lines
                    .by_job
                    .entry(job_id.to_owned())
                    .or_default()
                    .push(line),
                Some(_) => {}
                None => lines.unowned_tools.extend(unowned_tool_in(written, &zone)),
            }
        }
    }
    for of_job in lines.by_job.values_mut() {
        of_job.sort_by_key(|line| line.at);
    }
    lines.unowned_tools.sort_unstable();
    lines
}

/// Says whether the log has never been rotated, and is read whole.
pub fn is_whole(folder: &Path) -> bool {
    let is_too_large = folder
        .join(CURRENT_FILE)
        .metadata()
        .is_ok_and(|file| file.len() > LARGEST_READ);
    !is_too_large && !folder.join(FILES_NEWEST_FIRST[1]).exists()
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
    Some(String::from_utf8_lossy_owned(bytes))
}
