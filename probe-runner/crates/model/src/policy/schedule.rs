//! Each probe is run by one of a scheduler's lines. A line names its interval and no probes, so that it stays short
//! and also runs a probe that is added later.

use std::time::Duration;

use crate::time::HOUR;

/// A probe with no `every` runs this often.
pub const USUAL_INTERVAL: Duration = HOUR;

/// Picks the longest of the lines' intervals that divides the probe's own, else that fits in it, else the shortest.
pub fn line_for(every: Duration, lines: &[Duration]) -> Option<Duration> {
    let fitting = || lines.iter().copied().filter(|line| *line <= every);
    let dividing = fitting().filter(|line| every.as_nanos().is_multiple_of(line.as_nanos()));
    dividing
        .max()
        .or_else(|| fitting().max())
        .or_else(|| lines.iter().copied().min())
}

/// A probe may run less often than its line. Half a turn is allowed for, since no line starts on the second.
pub fn is_due(every: Duration, line: Duration, since_last_start: Option<Duration>) -> bool {
    since_last_start.is_none_or(|since| since + line / 2 >= every)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_interval_has_one_line() {
        let lines = [5, 30, 60, 1440].map(Duration::from_mins);
        for (every, line) in [
            (1, 5),
            (5, 5),
            (7, 5),
            (60, 60),
            (90, 30),
            (300, 60),
            (2880, 1440),
        ] {
            assert_eq!(
                line_for(Duration::from_mins(every), &lines),
                Some(Duration::from_mins(line)),
                "{every}"
            );
        }
    }

    #[test]
    fn a_probe_is_due_at_the_turn_nearest_its_time() {
        let is_due_after = |minutes| is_due(5 * HOUR, HOUR, Some(Duration::from_mins(minutes)));
        assert_eq!([241, 299, 301].map(is_due_after), [false, true, true]);
    }
}
