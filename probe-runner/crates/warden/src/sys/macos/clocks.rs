//! macOS has a clock that stops while the machine sleeps, and also knows when it last did.

use std::ffi::CStr;
use std::ptr;
use std::time::Duration;

use jiff::Timestamp;
use nix::time::ClockId;

use crate::sys::clocks::{SleepSpan, read_clock, time_since};

/// Says how long the machine has been awake since it booted.
pub fn time_awake() -> Duration {
    read_clock(ClockId::from_raw(libc::CLOCK_UPTIME_RAW))
}

/// Says how long the machine has slept since it booted.
pub fn time_asleep() -> Duration {
    read_clock(ClockId::from_raw(libc::CLOCK_MONOTONIC_RAW)).saturating_sub(time_awake())
}

/// Gives the age of a process from the `started` of its entry.
pub fn age_of(started: u64) -> Duration {
    time_since(ClockId::CLOCK_REALTIME, started)
}

pub fn last_sleep() -> Option<SleepSpan> {
    Some(SleepSpan {
        fell_asleep: kernel_time(c"kern.sleeptime")?,
        woke: kernel_time(c"kern.waketime")?,
    })
}

fn kernel_time(name: &CStr) -> Option<Timestamp> {
    let mut time = libc::timeval {
        tv_sec: 0,
        tv_usec: 0,
    };
    let mut size = size_of::<libc::timeval>();
    let buffer = (&raw mut time).cast();
    // SAFETY: The buffer has the size that we pass. On failure it stays zero.
    unsafe { libc::sysctlbyname(name.as_ptr(), buffer, &raw mut size, ptr::null_mut(), 0) };
    if time.tv_sec <= 0 {
        return None;
    }
    Timestamp::from_second(time.tv_sec).ok()
}
