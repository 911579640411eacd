//! These are the parts that macOS does its own way. The other system's folder exports the same names.

mod clocks;
mod descriptors;
mod network;
mod own_process;
mod processes;

pub use clocks::{age_of, last_sleep, time_asleep, time_awake};
pub use descriptors::{DESCRIPTOR_FOLDER, grow_pipe, move_bulk, path_of, try_close_range};
pub use network::{certificate_verifier, root_certificates, system_proxy};
pub use own_process::{SPAWN_SETSID, adopt_orphans, has_one_thread, own_executable};
pub use processes::{inner_pid, is_fed_by_pipe};

pub const IS_MACOS: bool = true;
pub const HIGHEST_SIGNAL: i32 = 31;
