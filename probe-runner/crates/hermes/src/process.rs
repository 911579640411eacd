//! Hermes names a process by its pid and its start time, as its own system counts them.

use warden::liveness;
use warden::sys::{self, Pid};

/// This is in hundredths of a second. Start times drift on macOS, where later versions of Hermes allow two seconds.
const START_TOLERANCE: u64 = if sys::IS_MACOS { 201 } else { 1 };
/// Linux counts a start from the boot, and macOS from 1970. No machine has been up for the 30 years that this is.
const LATEST_START_FROM_BOOT: i64 = 100_000_000_000;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct RecordedProcess {
    pub pid: i32,
    pub started: Option<i64>,
}

impl RecordedProcess {
    pub fn is_visible(self) -> bool {
        let pid = Pid::from_raw(self.pid);
        let Some(recorded) = self.started else {
            return liveness::is_running(pid, |_| true);
        };
        let is_its_start =
            |started: u64| started.abs_diff(recorded.cast_unsigned()) < START_TOLERANCE;
        liveness::is_running(pid, is_its_start)
            || liveness::is_running_in_container(pid, is_its_start)
    }

    /// Says whether it ran on another system than ours, as in a container on a Mac.
    pub fn is_foreign(self) -> bool {
        self.started
            .is_some_and(|started| (started < LATEST_START_FROM_BOOT) == sys::IS_MACOS)
    }
}
