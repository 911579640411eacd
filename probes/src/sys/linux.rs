use std::ffi::OsString;
use std::os::fd::{AsFd, RawFd};
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;
use std::{fs, io};

use jiff::Timestamp;
use nix::fcntl::{FcntlArg, SpliceFFlags, fcntl, splice};
use nix::time::ClockId;
use rustls::client::danger::ServerCertVerifier;
use rustls::crypto::CryptoProvider;
use rustls::pki_types::CertificateDer;

use super::descriptors::{close_listed, numbered_entries};
use super::{Pid, Process};

pub const IS_MACOS: bool = false;
pub(super) const DESCRIPTOR_FOLDER: &str = "/proc/self/fd";
pub(super) const SPAWN_SETSID: libc::c_int = libc::POSIX_SPAWN_SETSID as libc::c_int;

/// Makes orphaned descendants our children. Some sandboxes and emulators refuse.
pub fn adopt_orphans() -> bool {
    nix::sys::prctl::set_child_subreaper(true).is_ok() && Path::new("/proc/self/stat").exists()
}

/// Stays valid when the binary is replaced or deleted.
pub fn own_executable() -> io::Result<OsString> {
    Ok("/proc/self/exe".into())
}

pub fn process(pid: Pid) -> Option<Process> {
    let stat = fs::read(format!("/proc/{pid}/stat")).ok()?;
    // The name before the last parenthesis may hold any bytes.
    let fields: Vec<_> = str::from_utf8(&stat[memchr::memrchr(b')', &stat)? + 1..]).ok()?.split_whitespace().collect();
    let id = |index: usize| fields.get(index)?.parse().ok().map(Pid::from_raw);
    let started = fields.get(19)?.parse().ok()?;
    // A process whose first thread has exited shows as a zombie while its other threads run.
    let zombie = matches!(fields[0], "Z" | "X") && matches!(fields[17], "0" | "1");
    Some(Process { pid, parent: id(1)?, group: id(2)?, session: id(3)?, started, zombie })
}

pub fn processes() -> Vec<Process> {
    numbered_entries("/proc").map(Pid::from_raw).filter_map(process).collect()
}

pub fn children(parent: Pid) -> Vec<Pid> {
    // These lists are a kernel option.
    if !Path::new("/proc/thread-self/children").exists() {
        return processes().iter().filter(|process| process.parent == parent).map(|process| process.pid).collect();
    }
    let mut children = Vec::new();
    for thread in numbered_entries(&format!("/proc/{parent}/task")) {
        let list = fs::read_to_string(format!("/proc/{parent}/task/{thread}/children")).unwrap_or_default();
        children.extend(list.split_whitespace().filter_map(|pid| pid.parse().ok()).map(Pid::from_raw));
    }
    children
}

pub fn command_line(pid: Pid) -> Option<Vec<String>> {
    let bytes = fs::read(format!("/proc/{pid}/cmdline")).ok()?;
    Some(String::from_utf8_lossy(&bytes).split_terminator('\0').map(str::to_owned).collect())
}

pub(super) fn close_range(first: RawFd, last: RawFd) {
    // SAFETY: takes only numbers; `close_all_except` states who may call it.
    if unsafe { libc::syscall(libc::SYS_close_range, first, last, 0) } != 0 {
        close_listed(first..=last);
    }
}

/// A larger pipe halves the cost of relaying. The kernel may refuse, which costs only speed.
pub fn grow_pipe(pipe: impl AsFd) -> bool {
    fcntl(pipe, FcntlArg::F_SETPIPE_SZ(1 << 20)).is_ok()
}

/// Moves bytes from one pipe to another without copying them, and without waiting. Never for a socket: a splice into
/// one that is not being read leaves a killed writer unreapable.
pub fn move_between_pipes(from: impl AsFd, to: impl AsFd, most: usize) -> Option<io::Result<usize>> {
    Some(splice(from, None, to, None, most, SpliceFFlags::SPLICE_F_NONBLOCK).map_err(Into::into))
}

/// How long the machine has been awake since it booted.
pub fn time_awake() -> Duration {
    super::read_clock(ClockId::CLOCK_MONOTONIC)
}

/// How long the machine has slept since it booted.
pub fn time_asleep() -> Duration {
    super::read_clock(ClockId::CLOCK_BOOTTIME).saturating_sub(time_awake())
}

pub fn age_of(process: &Process) -> Duration {
    super::read_clock(ClockId::CLOCK_BOOTTIME).saturating_sub(Duration::from_millis(process.started * 10))
}

/// When the machine last fell asleep and woke. Linux does not say.
pub fn last_nap() -> Option<(Timestamp, Timestamp)> {
    None
}

/// Linux has no verifier of its own, only a list of roots.
pub fn certificate_verifier(_crypto: Arc<CryptoProvider>) -> Option<Arc<dyn ServerCertVerifier>> {
    None
}

pub fn root_certificates() -> Vec<CertificateDer<'static>> {
    // The system's folder repeats its bundle, one slow file at a time.
    match openssl_probe::probe().cert_file {
        Some(bundle) if std::env::var_os("SSL_CERT_DIR").is_none() => {
            rustls_native_certs::load_certs_from_paths(Some(&bundle), None).certs
        }
        _ => rustls_native_certs::load_native_certs().certs,
    }
}
