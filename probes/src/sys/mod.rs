//! Every `unsafe` block and every difference between Linux and macOS.
#![allow(unsafe_code)]

mod descriptors;
mod signals;
mod spawn;

#[cfg_attr(target_os = "linux", path = "linux.rs")]
#[cfg_attr(target_os = "macos", path = "macos.rs")]
mod platform;

pub use descriptors::{
    close_all_except, inherited_writers, receive_with_descriptors, send_with_descriptors, set_byte_lock,
    set_nonblocking,
};
pub use nix::unistd::Pid;
pub use platform::{
    IS_MACOS, adopt_orphans, age_of, certificate_verifier, children, command_line, grow_pipe, last_nap,
    move_between_pipes, own_executable, process, processes, root_certificates, time_asleep, time_awake,
};
pub use signals::{
    ChildEvents, block_all_signals, die_by, reset_signals, restore_default, send_signal, signal_name, signal_number,
    was_ignored,
};
pub use spawn::{End, Launch, Placement, Reaped, fork_into, reap};

/// One look at a process.
#[derive(Clone, Copy, Debug)]
pub struct Process {
    pub pid: Pid,
    pub parent: Pid,
    pub group: Pid,
    pub session: Pid,
    /// Hundredths of a second since boot (Linux) or the epoch (macOS). With the pid, it identifies a process.
    pub started: u64,
    pub zombie: bool,
}

fn read_clock(clock: nix::time::ClockId) -> std::time::Duration {
    clock.now().map(Into::into).unwrap_or_default()
}
