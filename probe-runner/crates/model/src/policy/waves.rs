//! Waves: several things failing together, which is one fault and not many.

use std::collections::{BTreeSet, HashMap};

use serde::Serialize;

use crate::time::{Millis, Time};

const FEWEST: usize = 3;
const WITHIN: Millis = 30 * 60_000;

#[derive(Debug, PartialEq, Serialize)]
pub struct Wave {
    pub jobs: BTreeSet<String>,
    pub failures: usize,
    pub from: Time,
    pub to: Time,
}

/// Finds each stretch in which three or more different names failed within 30 minutes. Overlapping ones are joined.
pub fn find(mut failures: Vec<(Millis, &str)>) -> Vec<Wave> {
    failures.sort_unstable();
    let mut stretches: Vec<(usize, usize)> = Vec::new();
    let (mut first, mut names) = (0, HashMap::<&str, usize>::new());
    for (last, (at, name)) in failures.iter().enumerate() {
        *names.entry(name).or_default() += 1;
        while at - failures[first].0 > WITHIN {
            let count = names.entry(failures[first].1).or_default();
            *count -= 1;
            if *count == 0 {
                names.remove(failures[first].1);
            }
            first += 1;
        }
        match stretches.last_mut() {
            _ if names.len() < FEWEST => {}
            Some((_, end)) if *end >= first => *end = last,
            _ => stretches.push((first, last)),
        }
    }
    let wave = |(first, last): (usize, usize)| Wave {
        jobs: failures[first..=last]
            .iter()
            .map(|(_, name)| *name)
            .collect::<BTreeSet<_>>()
            .into_iter()
            .map(str::to_owned)
            .collect(),
        failures: last - first + 1,
        from: Time(failures[first].0),
        to: Time(failures[last].0),
    };
    stretches.into_iter().map(wave).collect()
}

#[cfg(test)]
mod tests {
    fn waves(failures: &[(i64, &str)]) -> Vec<(usize, i64, i64)> {
        let found = super::find(
            failures
                .iter()
                .map(|(minute, name)| (minute * 60_000, *name))
                .collect(),
        );
        found
            .iter()
            .map(|wave| (wave.jobs.len(), wave.from.0 / 60_000, wave.to.0 / 60_000))
            .collect()
    }

    #[test]
    fn a_wave_needs_three_names_in_thirty_minutes() {
        assert_eq!(waves(&[(0, "a"), (1, "a"), (2, "a"), (3, "b")]), []);
        assert_eq!(waves(&[(0, "a"), (20, "b"), (31, "c")]), []);
        assert_eq!(
            waves(&[
                (50, "a"),
                (59, "b"),
                (80, "c"),
                (85, "d"),
                (500, "a"),
                (501, "b"),
                (502, "c")
            ]),
            [(4, 50, 85), (3, 500, 502)]
        );
    }
}
