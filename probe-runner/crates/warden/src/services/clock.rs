//! The system gives the time, the local zone, and how long the machine has slept.

use std::time::Duration;

use jiff::Timestamp;
use jiff::tz::TimeZone;
use model::sleep_log::{ClockReading, SHORTEST_SLEEP, SleepLog};
use model::text::human;
use model::time::{Millis, between, timestamp};

use crate::sys;

pub fn now() -> Millis {
    Timestamp::now().as_millisecond()
}

pub fn local(time: Millis) -> jiff::civil::DateTime {
    TimeZone::system().to_datetime(timestamp(time))
}

/// Reads ISO 8601. With no offset, the time is in the local zone.
pub fn parse(text: &str) -> Option<Millis> {
    let time = match text.parse::<Timestamp>() {
        Ok(time) => time,
        Err(_) => TimeZone::system().to_timestamp(text.parse().ok()?).ok()?,
    };
    Some(time.as_millisecond())
}

pub fn local_text(time: Millis) -> String {
    local(time).strftime("%Y-%m-%d %H:%M:%S").to_string()
}

/// Says how long ago a time was: in seconds at first, and in whole minutes from the second on.
pub fn ago(time: Millis) -> String {
    let seconds = match between(time, now()).as_secs() {
        seconds @ ..120 => seconds.max(1),
        seconds => seconds - seconds % 60,
    };
    format!("{} ago", human::duration(Duration::from_secs(seconds)))
}

pub fn has_slept_since_boot() -> bool {
    sys::time_asleep() >= SHORTEST_SLEEP
}

/// Adds the sleep since the log's last reading, and says whether the log is now worth storing again.
pub fn update_sleep_log(log: &mut SleepLog) -> bool {
    let reading = ClockReading {
        at: now(),
        awake: model::time::millis(sys::time_awake()),
        asleep: model::time::millis(sys::time_asleep()),
    };
    let last_sleep = sys::last_sleep().map(|sleep| {
        (
            sleep.fell_asleep.as_millisecond(),
            sleep.woke.as_millisecond(),
        )
    });
    log.update(reading, last_sleep)
}
