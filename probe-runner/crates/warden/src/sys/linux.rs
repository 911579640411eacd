use std::ffi::OsString;
use std::os::fd::{AsFd, AsRawFd, RawFd};
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;
use std::{fs, io};

use jiff::Timestamp;
use nix::errno::Errno;
use nix::fcntl::{FcntlArg, SpliceFFlags, fcntl, splice};
use nix::sys::signal::killpg;
use nix::time::ClockId;
use nix::unistd::{getpgid, getsid};
use rustls::client::danger::ServerCertVerifier;
use rustls::crypto::CryptoProvider;
use rustls::pki_types::CertificateDer;

use super::descriptors::{close_listed, numbered_entries};
use super::{Kernel, Pid, ProcessEntry, ProcessTable, SystemProxy, Withheld};
use crate::files;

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

impl ProcessTable for Kernel {
    fn process(&self, pid: Pid) -> Option<ProcessEntry> {
        let stat = fs::read(format!("/proc/{pid}/stat")).ok()?;
        // The name between the parentheses may hold any bytes.
        let (head, tail) = stat.split_at(memchr::memrchr(b')', &stat)?);
        let name = String::from_utf8_lossy(&head[memchr::memchr(b'(', head)? + 1..]).into_owned();
        let fields: Vec<_> = str::from_utf8(&tail[1..])
            .ok()?
            .split_whitespace()
            .collect();
        let id = |index: usize| fields.get(index)?.parse().ok().map(Pid::from_raw);
        let started = Some(fields.get(19)?.parse().ok()?);
        // A process whose first thread has exited shows as a zombie while its other threads run.
        let zombie = matches!(fields[0], "Z" | "X") && matches!(fields[17], "0" | "1");
        Some(ProcessEntry {
            pid,
            parent: id(1)?,
            group: id(2)?,
            session: id(3)?,
            name,
            started,
            zombie,
        })
    }

    fn pids(&self) -> Vec<Pid> {
        numbered_entries("/proc").map(Pid::from_raw).collect()
    }

    fn children(&self, parent: Pid) -> Vec<Pid> {
        // These lists are a kernel option.
        if !Path::new("/proc/thread-self/children").exists() {
            let is_child = |pid: &Pid| {
                self.process(*pid)
                    .is_some_and(|process| process.parent == parent)
            };
            return self.pids().into_iter().filter(is_child).collect();
        }
        let mut children = Vec::new();
        for thread in numbered_entries(&format!("/proc/{parent}/task")) {
            let list = fs::read_to_string(format!("/proc/{parent}/task/{thread}/children"))
                .unwrap_or_default();
            children.extend(
                list.split_whitespace()
                    .filter_map(|pid| pid.parse().ok())
                    .map(Pid::from_raw),
            );
        }
        children
    }

    fn in_group(&self, group: Pid) -> Vec<Pid> {
        if killpg(group, None) == Err(Errno::ESRCH) {
            return Vec::new();
        }
        self.pids()
            .into_iter()
            .filter(|pid| getpgid(Some(*pid)) == Ok(group))
            .collect()
    }

    fn session_of(&self, pid: Pid) -> Option<Pid> {
        getsid(Some(pid)).ok()
    }

    fn command_line(&self, pid: Pid) -> Result<Vec<String>, Withheld> {
        match fs::read(format!("/proc/{pid}/cmdline")) {
            Ok(bytes) => Ok(String::from_utf8_lossy(&bytes)
                .split_terminator('\0')
                .map(str::to_owned)
                .collect()),
            Err(error) if error.kind() == io::ErrorKind::PermissionDenied => Err(Withheld),
            Err(_) => Ok(Vec::new()),
        }
    }
}

/// Whether a process's stdin is a pipe or socket, other than one that it inherited from `ancestor`.
pub fn is_fed_by_pipe(pid: Pid, ancestor: Pid) -> bool {
    let stdin_of = |pid: Pid| fs::metadata(format!("/proc/{pid}/fd/0"));
    let Ok(input) = stdin_of(pid) else {
        return false;
    };
    let is_inherited =
        stdin_of(ancestor).is_ok_and(|theirs| files::identity(&theirs) == files::identity(&input));
    files::is_pipe_or_socket(&input) && !is_inherited
}

pub(super) fn close_range(first: RawFd, last: RawFd) {
    // SAFETY: takes only numbers; `close_all_except` states who may call it.
    if unsafe { libc::syscall(libc::SYS_close_range, first, last, 0) } != 0 {
        close_listed(first..=last);
    }
}

/// Makes a pipe hold at least `bytes`. False if the kernel does not allow that.
pub fn grow_pipe(pipe: impl AsFd, bytes: usize) -> bool {
    fcntl(&pipe, FcntlArg::F_GETPIPE_SZ).is_ok_and(|size| size as usize >= bytes)
        || fcntl(&pipe, FcntlArg::F_SETPIPE_SZ(bytes as i32)).is_ok()
}

/// Moves what one pipe holds to another without copying or waiting, unless that is fewer than `least` bytes. Each move
/// takes whole pages of the second pipe, so small ones would fill it with a few bytes.
pub fn move_bulk(from: impl AsFd, to: impl AsFd, least: usize) -> Option<io::Result<usize>> {
    let mut waiting: libc::c_int = 0;
    // SAFETY: the kernel writes one int.
    unsafe { libc::ioctl(from.as_fd().as_raw_fd(), libc::FIONREAD, &raw mut waiting) };
    let waiting = Some(waiting as usize).filter(|waiting| *waiting >= least)?;
    Some(
        splice(
            from,
            None,
            to,
            None,
            waiting,
            SpliceFFlags::SPLICE_F_NONBLOCK,
        )
        .map_err(Into::into),
    )
}

/// How long the machine has been awake since it booted.
pub fn time_awake() -> Duration {
    super::read_clock(ClockId::CLOCK_MONOTONIC)
}

/// How long the machine has slept since it booted.
pub fn time_asleep() -> Duration {
    super::read_clock(ClockId::CLOCK_BOOTTIME).saturating_sub(time_awake())
}

/// `started` is as in `Process`.
pub fn age_of(started: u64) -> Duration {
    super::read_clock(ClockId::CLOCK_BOOTTIME).saturating_sub(Duration::from_millis(started * 10))
}

/// When the machine last fell asleep and woke. Linux does not say.
pub fn last_sleep() -> Option<(Timestamp, Timestamp)> {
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

/// Linux has no proxy but that of the environment.
pub fn system_proxy() -> SystemProxy {
    SystemProxy::default()
}
