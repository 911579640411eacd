//! Both systems read their clocks the same way, though they name them differently.

use std::time::Duration;

use jiff::Timestamp;
use nix::time::ClockId;

/// The machine slept between these two times.
pub struct SleepSpan {
    pub fell_asleep: Timestamp,
    pub woke: Timestamp,
}

pub fn read_clock(clock: ClockId) -> Duration {
    clock.now().map_or_default(Into::into)
}

/// Says how long ago `clock` showed this many hundredths of a second.
pub fn time_since(clock: ClockId, hundredths: u64) -> Duration {
    read_clock(clock).saturating_sub(Duration::from_millis(hundredths * 10))
}
