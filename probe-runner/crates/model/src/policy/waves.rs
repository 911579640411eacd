//! In a wave several things fail together, which is one fault and not many.

use std::collections::{BTreeSet, HashMap};
use std::ops::Range;
use std::time::Duration;

use serde::Serialize;

use crate::time::{self, Millis, Time};

pub const FEWEST_NAMES: usize = 3;
const WITHIN: Duration = Duration::from_mins(30);

#[derive(Debug, PartialEq, Serialize)]
pub struct Wave {
    pub jobs: BTreeSet<String>,
    pub failures: usize,
    pub from: Time,
    pub to: Time,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct FailedRun<'a> {
    at: Millis,
    name: &'a str,
}

/// Finds each stretch in which three or more different names failed within 30 minutes. Overlapping ones are joined.
pub fn find(failures: Vec<(Millis, &str)>) -> Vec<Wave> {
    let mut runs: Vec<_> = failures
        .into_iter()
        .map(|(at, name)| FailedRun { at, name })
        .collect();
    runs.sort_unstable();
    stretches(&runs)
        .into_iter()
        .map(|stretch| Wave::of(&runs[stretch]))
        .collect()
}

fn stretches(runs: &[FailedRun]) -> Vec<Range<usize>> {
    let mut stretches: Vec<Range<usize>> = Vec::new();
    let mut recent = NameCounts::default();
    let mut start = 0;
    for (index, run) in runs.iter().enumerate() {
        recent.add(run.name);
        while time::between(runs[start].at, run.at) > WITHIN {
            recent.remove(runs[start].name);
            start += 1;
        }
        if recent.different_names() < FEWEST_NAMES {
            continue;
        }
        let end = index + 1;
        match stretches.last_mut() {
            Some(last) if last.end > start => last.end = end,
            _ => stretches.push(start..end),
        }
    }
    stretches
}

impl Wave {
    /// `runs` are in order, and there is at least one.
    fn of(runs: &[FailedRun]) -> Self {
        let names: BTreeSet<_> = runs.iter().map(|run| run.name).collect();
        Self {
            jobs: names.into_iter().map(str::to_owned).collect(),
            failures: runs.len(),
            from: Time(runs[0].at),
            to: Time(runs[runs.len() - 1].at),
        }
    }
}

#[derive(Default)]
struct NameCounts<'a>(HashMap<&'a str, usize>);

impl<'a> NameCounts<'a> {
    fn add(&mut self, name: &'a str) {
        *self.0.entry(name).or_default() += 1;
    }

    fn remove(&mut self, name: &str) {
        match self.0.get_mut(name) {
            Some(count) if *count > 1 => *count -= 1,
            _ => {
                self.0.remove(name);
            }
        }
    }

    fn different_names(&self) -> usize {
        self.0.len()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const MINUTE: Millis = 60_000;

    /// Each failure is a minute and a name.
    fn waves(failures: &[(Millis, &str)]) -> Vec<Wave> {
        let in_millis = failures
            .iter()
            .map(|&(minute, name)| (minute * MINUTE, name));
        find(in_millis.collect())
    }

    /// Each job has failed once.
    fn wave(jobs: &[&str], minutes: Range<Millis>) -> Wave {
        Wave {
            jobs: jobs.iter().copied().map(str::to_owned).collect(),
            failures: jobs.len(),
            from: Time(minutes.start * MINUTE),
            to: Time(minutes.end * MINUTE),
        }
    }

    #[test]
    fn a_wave_needs_three_names() {
        assert_eq!(waves(&[(0, "a"), (1, "a"), (2, "a"), (3, "b")]), []);
    }

    #[test]
    fn a_wave_needs_them_within_thirty_minutes() {
        assert_eq!(waves(&[(0, "a"), (20, "b"), (31, "c")]), []);
    }

    #[test]
    fn only_overlapping_stretches_are_joined() {
        let early = [(50, "a"), (59, "b"), (80, "c"), (85, "d")];
        let late = [(500, "a"), (501, "b"), (502, "c")];
        assert_eq!(
            waves(&[&early[..], &late].concat()),
            [
                wave(&["a", "b", "c", "d"], 50..85),
                wave(&["a", "b", "c"], 500..502)
            ]
        );
    }
}
