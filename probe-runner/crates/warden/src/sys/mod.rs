//! Every `unsafe` block and every difference between Linux and macOS.
#![allow(unsafe_code)]

mod descriptors;
#[cfg(any(test, feature = "fake-xnu"))]
pub mod fake_xnu;
mod proxy;
mod signals;
mod spawn;
mod table;

#[cfg_attr(target_os = "linux", path = "linux.rs")]
#[cfg_attr(target_os = "macos", path = "macos.rs")]
mod platform;

pub use descriptors::{
    Inherited, MOST_DESCRIPTORS, close_all_except, inherited_writers, receive_with_descriptors,
    send_with_descriptors, set_byte_lock, set_nonblocking,
};
pub use nix::unistd::Pid;
pub use platform::{
    IS_MACOS, adopt_orphans, age_of, certificate_verifier, grow_pipe, is_fed_by_pipe, last_sleep,
    move_bulk, own_executable, root_certificates, system_proxy, time_asleep, time_awake,
};
pub use proxy::SystemProxy;
pub use signals::{
    ChildEvents, block_all_signals, die_by, is_alive, rare_fatal_signals, reset_signals,
    restore_default, send_signal, signal_name, signal_number, was_ignored,
};
pub use spawn::{EmptyGroup, Exit, Launch, Placement, Reaped, fork_into, reap};
pub use table::{Kernel, ProcessEntry, ProcessTable, Withheld};

fn read_clock(clock: nix::time::ClockId) -> std::time::Duration {
    clock.now().map(Into::into).unwrap_or_default()
}
