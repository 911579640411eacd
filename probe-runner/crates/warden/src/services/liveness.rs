//! A process that somebody else started is told from a later one with its pid.

use crate::sys::{self, Kernel, Pid, ProcessTable};

/// `is_its_start` tells the process from a later one with its pid. Another user's process, whose start or whole
/// entry may be hidden, counts as running.
pub fn is_running(pid: Pid, is_its_start: impl FnOnce(u64) -> bool) -> bool {
    match Kernel.process(pid) {
        Some(process) => !process.zombie && process.started.is_none_or(is_its_start),
        // macOS hides only zombies.
        None => !sys::IS_MACOS && sys::is_alive(pid),
    }
}

/// Works like `is_running`, for a process that has this pid inside a container on this machine.
pub fn is_running_in_container(pid: Pid, is_its_start: impl Fn(u64) -> bool) -> bool {
    let mut processes = Kernel
        .pids()
        .into_iter()
        .filter_map(|pid| Kernel.process(pid));
    processes.any(|process| {
        !process.zombie
            && process.started.is_some_and(&is_its_start)
            && sys::inner_pid(process.pid) == Some(pid)
    })
}
