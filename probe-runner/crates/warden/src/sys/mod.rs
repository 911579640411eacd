//! This module holds every `unsafe` block, and every difference between Linux and macOS.
#![expect(
    unsafe_code,
    reason = "each block is wrapped here in a function that is safe to call"
)]

mod child_events;
mod clocks;
mod descriptors;
mod dispositions;
#[cfg(any(test, feature = "fake-xnu"))]
pub mod fake_xnu;
mod fork;
mod helper_process;
mod launch;
mod listing;
mod metadata;
mod proxy;
mod reap;
mod signal_names;
mod signals;
mod spawn;
mod table;

#[cfg_attr(target_os = "linux", path = "linux/mod.rs")]
#[cfg_attr(target_os = "macos", path = "macos/mod.rs")]
mod platform;

pub use descriptors::{try_lock_byte, unlock_byte};
pub use dispositions::reset_signals;
pub use launch::{Launch, Placement};
pub use metadata::{Identity, identity};
pub use nix::unistd::Pid;
pub use platform::{
    IS_MACOS, age_of, certificate_verifier, grow_pipe, own_executable, root_certificates,
    system_proxy, time_asleep,
};
pub use proxy::SystemProxy;
pub use reap::Exit;
pub use signal_names::{signal_name, signal_number};
pub use signals::{die_by, send_signal};
pub use table::{Kernel, ProcessEntry, ProcessTable, Withheld};

pub(crate) use child_events::ChildEvents;
pub(crate) use descriptors::{
    InheritedWriter, MOST_DESCRIPTORS, inherited_writers, receive_with_descriptors,
    send_with_descriptors, set_nonblocking,
};
pub(crate) use dispositions::{block_all_signals, restore_default, was_ignored};
pub(crate) use fork::{EmptyGroup, SingleThread};
pub(crate) use helper_process::HelperProcess;
pub(crate) use metadata::{are_on_one_device, is_pipe_or_socket};
pub(crate) use platform::{adopt_orphans, is_fed_by_pipe, last_sleep, move_bulk, time_awake};
pub(crate) use platform::{inner_pid, path_of};
pub(crate) use reap::{Reaped, reap, reap_any};
pub(crate) use signal_names::rare_fatal_signals;
pub(crate) use signals::{SignalTarget, is_alive};
pub(crate) use spawn::Redirection;
