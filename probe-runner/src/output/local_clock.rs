//! Renderers are given the present time and the zone, so that the same data always gives the same text.

use std::cell::LazyCell;
use std::time::Duration;

use jiff::civil::DateTime;
use jiff::tz::TimeZone;
use model::text::human;
use model::time::{self, Millis, Time};

const TO_THE_SECOND: &str = "%Y-%m-%d %H:%M:%S";
const TO_THE_MINUTE: &str = "%Y-%m-%d %H:%M";
const TIME_OF_DAY: &str = "%H:%M";

pub struct LocalClock {
    now: Millis,
    /// Finding the system's zone reads files, so it waits until a time is shown.
    zone: LazyCell<TimeZone>,
}

impl LocalClock {
    pub fn read() -> Self {
        Self::at(warden::clock::now(), TimeZone::system)
    }

    pub fn at(now: Millis, find_zone: fn() -> TimeZone) -> Self {
        Self {
            now,
            zone: LazyCell::new(find_zone),
        }
    }

    pub fn local(&self, time: Time) -> DateTime {
        self.zone.to_datetime(time::timestamp(time.0))
    }

    pub fn date_and_time(&self, time: Time) -> String {
        self.local(time).strftime(TO_THE_SECOND).to_string()
    }

    /// Names the second day only if it differs from the first.
    pub fn period(&self, from: Time, to: Time) -> String {
        let from = self.local(from);
        let to = self.local(to);
        let end_format = if from.date() == to.date() {
            TIME_OF_DAY
        } else {
            TO_THE_MINUTE
        };
        format!(
            "{} to {}",
            from.strftime(TO_THE_MINUTE),
            to.strftime(end_format)
        )
    }

    pub fn age(&self, time: Time) -> Duration {
        time::between(time.0, self.now)
    }

    /// Says how long ago a time was: in seconds at first, and in whole minutes from the second minute on.
    pub fn ago(&self, time: Time) -> String {
        let seconds = match self.age(time).as_secs() {
            seconds @ ..120 => seconds.max(1),
            seconds => seconds - seconds % 60,
        };
        format!("{} ago", human::duration(Duration::from_secs(seconds)))
    }
}
