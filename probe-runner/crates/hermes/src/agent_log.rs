//! `logs/agent.log` shows each cron run's progress, its provider and its real prompt size.

use std::collections::HashMap;
use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::path::Path;
use std::time::UNIX_EPOCH;

use jiff::tz::TimeZone;
use model::policy::summary::nearest_rank;
use model::time::{self, Millis};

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
const STAMP_LENGTH: usize = "2027-01-02 06:36:01,123".len();

/// A run logged this line. Only a line about an API call has the optional fields.
#[derive(Debug, Default, PartialEq)]
pub struct RunActivity {
    pub at: Millis,
    /// A call that failed is no progress.
    pub is_progress: bool,
    /// Only a call that succeeded has a size.
    pub prompt_tokens: Option<u64>,
    pub provider: Option<String>,
    pub base_url: Option<String>,
}

/// Gives each job's activity, oldest first, by the job's id.
pub fn activity_since(folder: &Path, since: Millis) -> HashMap<String, Vec<RunActivity>> {
    let zone = TimeZone::system();
    let mut by_job = HashMap::<String, Vec<RunActivity>>::new();
    for name in FILES_NEWEST_FIRST.into_iter().rev() {
        let Some(text) = read_end(&folder.join(name), since) else {
            continue;
        };
        for (job_id, activity) in text.lines().filter_map(|line| parse(line, &zone)) {
            if activity.at >= since {
                by_job.entry(job_id.to_owned()).or_default().push(activity);
            }
        }
    }
    for activities in by_job.values_mut() {
        activities.sort_by_key(|activity| activity.at);
    }
    by_job
}

/// Nine in ten of the recent calls stay within this size. Large requests fail first, so the mean
/// would not do.
pub fn usual_prompt_tokens(folder: &Path) -> Option<u64> {
    let zone = TimeZone::system();
    let mut sizes = FILES_NEWEST_FIRST
        .into_iter()
        .filter_map(|name| read_end(&folder.join(name), Millis::MIN))
        .map(|text| latest_sizes(&text, &zone))
        .find(|sizes| !sizes.is_empty())?;
    sizes.sort_unstable();
    nearest_rank(&sizes, 90)
}

fn latest_sizes(text: &str, zone: &TimeZone) -> Vec<u64> {
    text.lines()
        .rev()
        .filter_map(|line| parse(line, zone))
        .filter_map(|(_, activity)| activity.prompt_tokens)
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

/// Gives the job's id and its activity from a line such as this, whose time is the system's:
/// `2027-01-02 06:36:01,123 INFO [cron_<job>_<date>_<time>] logger: API call …`.
fn parse<'a>(line: &'a str, zone: &TimeZone) -> Option<(&'a str, RunActivity)> {
    let (stamp, rest) = line.split_at_checked(STAMP_LENGTH)?;
    let (_level, after_level) = rest.trim_start().split_once(' ')?;
    let (session, after_session) = after_level.strip_prefix("[cron_")?.split_once("] ")?;
    let job_id = session.rsplitn(3, '_').nth(2)?;
    let (_logger, message) = after_session.split_once(": ")?;
    let at = zone.to_timestamp(stamp.parse().ok()?).ok()?;
    let at = at.as_millisecond();

    if let Some(call) = message.strip_prefix("API call ") {
        return Some((job_id, parse_call(call, at)));
    }
    // Hermes logs a call only if its reply had a usage, so any other ordinary line of the run is a
    // sign of life too.
    if !rest.starts_with(" INFO ") {
        return None;
    }
    let sign_of_life = RunActivity {
        at,
        is_progress: true,
        ..RunActivity::default()
    };
    Some((job_id, sign_of_life))
}

/// A call that succeeded starts with its number, as in `#1: model=m provider=p in=1000`.
fn parse_call(call: &str, at: Millis) -> RunActivity {
    // The summary is the provider's own text, and could hold anything.
    let fields = call
        .split_once(" summary=")
        .map_or(call, |(fields, _)| fields);
    RunActivity {
        at,
        is_progress: call.starts_with('#'),
        prompt_tokens: field(fields, "in=")
            .and_then(|tokens| tokens.parse().ok())
            .filter(|tokens| *tokens > 0),
        provider: field(fields, "provider=").map(str::to_owned),
        base_url: field(fields, "base_url=").map(str::to_owned),
    }
}

fn field<'a>(fields: &'a str, prefix: &str) -> Option<&'a str> {
    fields
        .split(' ')
        .find_map(|field| field.strip_prefix(prefix))
        .filter(|value| !value.is_empty())
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    const LINE: &str = "1970-01-01 00:00:01,500 INFO [cron_a_b_19700101_080001] \
        agent.conversation_loop: API call #1: model=m provider=custom in=1000 out=5";

    #[test]
    fn a_call_gives_its_job_time_and_size() {
        let call = RunActivity {
            at: 1500,
            is_progress: true,
            prompt_tokens: Some(1000),
            provider: Some("custom".into()),
            base_url: None,
        };
        assert_eq!(parse(LINE, &TimeZone::UTC), Some(("a_b", call)));
    }

    proptest! {
        #![proptest_config(ProptestConfig::with_cases(256))]

        #[test]
        fn a_damaged_line_counts_only_if_it_still_names_a_run(
            at in 0..LINE.len(),
            cut in 0..30usize,
            noise in "\\PC{0,6}",
        ) {
            let before = &LINE[..at];
            let after = LINE.get(at + cut..).unwrap_or_default();
            let line = format!("{before}{noise}{after}");
            prop_assert!(parse(&line, &TimeZone::UTC).is_none() || line.contains("[cron_"));
        }
    }
}
