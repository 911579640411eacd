//! A calendar gives an interval as times on the clock. That is all that cron knows, and all that a sleeping machine
//! catches up on.

use std::time::Duration;

const MINUTES_AN_HOUR: u64 = 60;
const MINUTES_A_DAY: u64 = 24 * MINUTES_AN_HOUR;
const MINUTES_A_WEEK: u64 = 7 * MINUTES_A_DAY;
/// A laptop is likely to be open by then.
const DAILY_HOUR: u64 = 9;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Calendar {
    EveryMinutes(u64),
    EveryHours { hours: u64, minute: u64 },
    Daily { hour: u64, minute: u64 },
    Mondays { hour: u64, minute: u64 },
}

impl Calendar {
    /// Only a divisor of an hour or of a day has one, and so does a week. `minute` is for those of an hour or more.
    pub fn of(every: Duration, minute: u64) -> Option<Self> {
        let minutes = every.as_secs() / 60;
        if every != Duration::from_mins(minutes) {
            return None;
        }
        let hour = DAILY_HOUR;
        match minutes {
            MINUTES_A_WEEK => Some(Self::Mondays { hour, minute }),
            MINUTES_A_DAY => Some(Self::Daily { hour, minute }),
            0..MINUTES_AN_HOUR => {
                let fits = MINUTES_AN_HOUR.is_multiple_of(minutes);
                fits.then_some(Self::EveryMinutes(minutes))
            }
            MINUTES_AN_HOUR.. => {
                let is_whole_hours = minutes.is_multiple_of(MINUTES_AN_HOUR);
                let fits = is_whole_hours && MINUTES_A_DAY.is_multiple_of(minutes);
                let hours = minutes / MINUTES_AN_HOUR;
                fits.then_some(Self::EveryHours { hours, minute })
            }
        }
    }

    /// Gives the longest interval that has a calendar and divides `every`.
    pub fn longest_within(every: Duration) -> Option<Duration> {
        let whole_hours = (1..=24).map(|hours| hours * MINUTES_AN_HOUR);
        (1..MINUTES_AN_HOUR)
            .chain(whole_hours)
            .chain([MINUTES_A_WEEK])
            .map(Duration::from_mins)
            .filter(|part| every.as_nanos().is_multiple_of(part.as_nanos()))
            .filter(|part| Self::of(*part, 0).is_some())
            .max()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_an_interval_that_the_clock_repeats_has_a_calendar() {
        let minute = 7;
        let cases = [
            (0, None),
            (90, None),
            (15 * 60, Some(Calendar::EveryMinutes(15))),
            (7 * 60, None),
            (90 * 60, None),
            (5 * 3600, None),
            (6 * 3600, Some(Calendar::EveryHours { hours: 6, minute })),
            (24 * 3600, Some(Calendar::Daily { hour: 9, minute })),
            (48 * 3600, None),
            (168 * 3600, Some(Calendar::Mondays { hour: 9, minute })),
        ];
        for (seconds, calendar) in cases {
            assert_eq!(
                Calendar::of(Duration::from_secs(seconds), minute),
                calendar,
                "{seconds}"
            );
        }
    }

    #[test]
    fn any_whole_number_of_minutes_is_kept_by_skipping_turns() {
        for (every, turn) in [(90, 30), (300, 60), (2880, 1440), (61, 1)] {
            let longest = Calendar::longest_within(Duration::from_mins(every));
            assert_eq!(longest, Some(Duration::from_mins(turn)), "{every}");
        }
    }
}
