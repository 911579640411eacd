//! Linux has one clock that stops while the machine sleeps, and one that does not.

use std::time::Duration;

use nix::time::ClockId;

use crate::sys::clocks::{SleepSpan, read_clock, time_since};

/// Says how long the machine has been awake since it booted.
pub fn time_awake() -> Duration {
    read_clock(ClockId::CLOCK_MONOTONIC)
}

/// Says how long the machine has slept since it booted.
pub fn time_asleep() -> Duration {
    read_clock(ClockId::CLOCK_BOOTTIME).saturating_sub(time_awake())
}

/// Gives the age of a process from the `started` of its entry.
pub fn age_of(started: u64) -> Duration {
    time_since(ClockId::CLOCK_BOOTTIME, started)
}

/// Linux does not say when it last slept.
pub fn last_sleep() -> Option<SleepSpan> {
    None
}
