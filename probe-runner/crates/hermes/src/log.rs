//! `logs/agent.log`: each cron run's API calls, which show its progress, its provider and its real prompt size.

use std::collections::HashMap;
use std::io::{Read, Seek, SeekFrom};
use std::path::Path;
use std::time::UNIX_EPOCH;

use jiff::tz::TimeZone;
use model::time::{self, Millis};

use crate::Home;

/// Hermes rotates the log at 5 MB. Of a larger file, only this much of the end is read.
const LARGEST_READ: u64 = 32 << 20;
const FILES: [&str; 4] = ["agent.log", "agent.log.1", "agent.log.2", "agent.log.3"];
/// Enough recent calls to take the usual size from.
const SIZE_SAMPLE: usize = 200;

#[derive(Debug, PartialEq)]
pub struct Call {
    pub at: Millis,
    /// Known only for a call that succeeded.
    pub prompt_tokens: Option<u64>,
    pub succeeded: bool,
    pub provider: Option<String>,
    pub base_url: Option<String>,
}

/// Each job's calls, oldest first.
pub fn calls_since(folder: &Path, since: Millis) -> HashMap<String, Vec<Call>> {
    let (mut calls, zone) = (HashMap::<String, Vec<Call>>::new(), TimeZone::system());
    for name in FILES.into_iter().rev() {
        let text = read_end(&folder.join("logs").join(name), since).unwrap_or_default();
        for (job, call) in text
            .lines()
            .filter_map(|line| parse(line, &zone))
            .filter(|(_, call)| call.at >= since)
        {
            calls.entry(job.to_owned()).or_default().push(call);
        }
    }
    calls
        .values_mut()
        .for_each(|calls| calls.sort_by_key(|call| call.at));
    calls
}

impl Home {
    /// The size that nine in ten of the jobs' recent calls stay within. Large requests fail first, so not the mean.
    pub fn usual_prompt_tokens(&self) -> Option<u64> {
        let (folder, zone) = (self.file("logs").ok()?, TimeZone::system());
        let mut sizes = FILES.into_iter().find_map(|name| {
            let text = read_end(&folder.join(name), Millis::MIN)?;
            let sizes: Vec<_> = text
                .lines()
                .rev()
                .filter_map(|line| parse(line, &zone)?.1.prompt_tokens)
                .take(SIZE_SAMPLE)
                .collect();
            (!sizes.is_empty()).then_some(sizes)
        })?;
        sizes.sort_unstable();
        model::policy::summary::nearest_rank(&sizes, 90)
    }
}

fn read_end(path: &Path, changed_since: Millis) -> Option<String> {
    let metadata = path.metadata().ok().filter(|metadata| metadata.is_file())?;
    (metadata.modified().ok()? >= UNIX_EPOCH + time::between(0, changed_since)).then_some(())?;
    let (mut file, mut bytes) = (std::fs::File::open(path).ok()?, Vec::new());
    file.seek(SeekFrom::Start(metadata.len().saturating_sub(LARGEST_READ)))
        .ok()?;
    file.take(LARGEST_READ).read_to_end(&mut bytes).ok()?;
    Some(String::from_utf8_lossy(&bytes).into_owned())
}

/// `2027-01-02 06:36:01,123 INFO [cron_<job>_<date>_<time>] logger: API call …`, in the system's zone.
fn parse<'a>(line: &'a str, zone: &TimeZone) -> Option<(&'a str, Call)> {
    let (stamp, rest) = line.split_at_checked(23)?;
    let (session, message) = rest
        .trim_start()
        .split_once(' ')?
        .1
        .strip_prefix("[cron_")?
        .split_once("] ")?;
    // Hermes logs a call only if its reply had a usage, so any other ordinary line of the run is a sign of life too.
    let message = message.split_once(": ")?.1;
    let message = message
        .strip_prefix("API call ")
        .or(rest.starts_with(" INFO ").then_some("#"))?;
    // The summary is the provider's own text, and could hold anything.
    let fields = message.split(" summary=").next()?;
    let field = |name: &str| {
        fields
            .split(' ')
            .find_map(|field| field.strip_prefix(name))
            .filter(|value| !value.is_empty())
    };
    let call = Call {
        at: zone
            .to_timestamp(stamp.parse().ok()?)
            .ok()?
            .as_millisecond(),
        prompt_tokens: field("in=")
            .and_then(|tokens| tokens.parse().ok())
            .filter(|tokens| *tokens > 0),
        succeeded: message.starts_with('#'),
        provider: field("provider=").map(str::to_owned),
        base_url: field("base_url=").map(str::to_owned),
    };
    Some((session.rsplitn(3, '_').nth(2)?, call))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    const LINE: &str = "1970-01-01 00:00:01,500 INFO [cron_a_b_19700101_080001] agent.conversation_loop: API call #1: model=m provider=custom in=1000 out=5";

    #[test]
    fn a_call_gives_its_job_time_and_size() {
        let call = Call {
            at: 1500,
            prompt_tokens: Some(1000),
            succeeded: true,
            provider: Some("custom".into()),
            base_url: None,
        };
        assert_eq!(parse(LINE, &TimeZone::UTC), Some(("a_b", call)));
    }

    proptest! {
        #![proptest_config(ProptestConfig::with_cases(256))]

        #[test]
        fn a_damaged_line_counts_only_if_it_still_names_a_run(at in 0..LINE.len(), cut in 0..30usize, noise in "\\PC{0,6}") {
            let line = format!("{}{noise}{}", &LINE[..at], LINE.get(at + cut..).unwrap_or_default());
            prop_assert!(parse(&line, &TimeZone::UTC).is_none() || line.contains("[cron_"));
        }
    }
}
