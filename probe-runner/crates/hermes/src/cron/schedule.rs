//! A recurring job has an interval, or a cron expression.

use std::fmt;
use std::time::Duration;

use croner::Cron;
use jiff::tz::TimeZone;
use model::time::{self, Millis};
use serde_json::Value;

/// This is over a week of slots that are five minutes apart.
const SLOTS_LOOKED_AT: usize = 2100;
const LONGEST_LOOK: Duration = time::DAY.saturating_mul(400);

#[derive(Clone, Debug, PartialEq)]
pub enum Schedule {
    /// It counts from the end of the last run.
    Interval(Duration),
    Cron(String),
}

impl Schedule {
    /// Gives `None` for a job that runs once.
    pub(super) fn parse(schedule: &Value) -> Option<Self> {
        match schedule["kind"].as_str()? {
            "interval" => {
                let minutes = u32::try_from(schedule["minutes"].as_u64()?).ok()?;
                Some(Self::Interval(Duration::from_mins(minutes.into())))
            }
            "cron" => Some(Self::Cron(schedule["expr"].as_str()?.to_owned())),
            _ => None,
        }
    }

    /// Gives its slots after a moment. There are none for an expression that we cannot read.
    pub fn slots_after(&self, moment: Millis, zone: &TimeZone) -> impl Iterator<Item = Millis> {
        let cron = match self {
            // Hermes's library puts a sixth field, for seconds, at the other end than ours does.
            Self::Cron(expression) if expression.split_whitespace().count() <= 5 => {
                expression.parse::<Cron>().ok()
            }
            Self::Cron(_) | Self::Interval(_) => None,
        };
        let next = move |moment: &Millis| {
            if let Self::Interval(interval) = self {
                return Some(moment + time::millis(*interval));
            }
            let face = zone.to_datetime(time::timestamp(moment - moment.rem_euclid(1000)));
            let slot = cron.as_ref()?.find_next_occurrence(&face, false).ok()?;
            Some(zone.to_timestamp(slot).ok()?.as_millisecond())
        };
        std::iter::successors(Some(moment), next).skip(1)
    }

    /// Gives the longest time between two slots, such as the weekend of a job that runs on working days.
    pub fn longest_gap(&self, now: Millis, zone: &TimeZone) -> Option<Duration> {
        let slots = self.slots_after(now, zone).take(SLOTS_LOOKED_AT);
        let slots: Vec<_> = slots
            .take_while(|slot| time::between(now, *slot) < LONGEST_LOOK)
            .collect();
        slots
            .windows(2)
            .map(|pair| time::between(pair[0], pair[1]))
            .max()
    }
}

impl fmt::Display for Schedule {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Interval(interval) => {
                write!(formatter, "every {}", humantime::format_duration(*interval))
            }
            Self::Cron(expression) => formatter.write_str(expression),
        }
    }
}

#[cfg(test)]
mod tests {
    use model::time::{DAY, HOUR};

    use super::*;

    #[test]
    fn the_longest_gap_spans_nights_and_weekends() {
        for (expression, expected) in [
            ("*/30 * * * *", Some(HOUR / 2)),
            ("0 9-17 * * *", Some(HOUR * 16)),
            ("0 9 * * 1-5", Some(DAY * 3)),
            ("0 0 1 * *", Some(DAY * 31)),
            ("0 0 30 2 *", None),
            ("0 9 * * * 30", None),
            ("soon", None),
        ] {
            let schedule = Schedule::Cron(expression.to_owned());
            assert_eq!(
                schedule.longest_gap(0, &TimeZone::UTC),
                expected,
                "{expression}"
            );
        }
    }

    #[test]
    fn a_slot_is_on_the_clock_of_hermes() {
        let shanghai = TimeZone::fixed(jiff::tz::offset(8));
        let schedule = Schedule::Cron("0 9 * * *".to_owned());
        assert_eq!(
            schedule.slots_after(0, &shanghai).next(),
            Some(time::millis(HOUR))
        );
    }
}
