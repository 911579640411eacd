use std::ffi::{CStr, OsString};
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, RawFd};
use std::sync::Arc;
use std::time::Duration;
use std::{io, ptr};

use jiff::Timestamp;
use nix::time::ClockId;
use rustls::client::danger::ServerCertVerifier;
use rustls::crypto::CryptoProvider;
use rustls::pki_types::CertificateDer;

use super::{Pid, Process};

pub const IS_MACOS: bool = true;
pub(super) const DESCRIPTOR_FOLDER: &str = "/dev/fd";
/// `POSIX_SPAWN_SETSID` in `<sys/spawn.h>`, which the libc crate does not have.
pub(super) const SPAWN_SETSID: libc::c_int = 0x0400;
/// Pids wrap here, so no list of them is longer.
const MOST_PIDS: usize = 100_000;

/// macOS has no subreaper: orphans always go to launchd.
pub fn adopt_orphans() -> bool {
    false
}

pub fn own_executable() -> io::Result<OsString> {
    std::env::current_exe().map(Into::into)
}

/// `None` also for a zombie. The start time of another user's process is withheld, and reads as zero.
pub fn process(pid: Pid) -> Option<Process> {
    let brief: libc::proc_bsdshortinfo = ask(pid, libc::PROC_PIDT_SHORTBSDINFO)?;
    let full: Option<libc::proc_bsdinfo> = ask(pid, libc::PROC_PIDTBSDINFO);
    Some(Process {
        pid,
        parent: Pid::from_raw(brief.pbsi_ppid as i32),
        group: Pid::from_raw(brief.pbsi_pgid as i32),
        session: nix::unistd::getsid(Some(pid)).ok()?,
        started: full.map_or(0, |full| full.pbi_start_tvsec * 100 + (full.pbi_start_tvusec + 5000) / 10_000),
        zombie: brief.pbsi_status == libc::SZOMB,
    })
}

/// `T` must be the plain struct that belongs to `flavour`.
fn ask<T>(pid: Pid, flavour: libc::c_int) -> Option<T> {
    let (mut info, size) = (MaybeUninit::<T>::zeroed(), size_of::<T>() as libc::c_int);
    // SAFETY: the buffer has the size that we pass, and is read only if the kernel filled it.
    unsafe {
        (libc::proc_pidinfo(pid.as_raw(), flavour, 0, info.as_mut_ptr().cast(), size) == size)
            .then(|| info.assume_init())
    }
}

pub fn processes() -> Vec<Process> {
    let mut pids = vec![0 as libc::pid_t; MOST_PIDS];
    // SAFETY: the buffer has the size in bytes that we pass. The result is a count of pids.
    let count = unsafe { libc::proc_listallpids(pids.as_mut_ptr().cast(), size_of_val(&pids[..]) as libc::c_int) };
    pids.truncate(count.max(0) as usize);
    pids.into_iter().filter(|pid| *pid > 0).map(Pid::from_raw).filter_map(process).collect()
}

pub fn children(parent: Pid) -> Vec<Pid> {
    processes().iter().filter(|process| process.parent == parent).map(|process| process.pid).collect()
}

pub fn command_line(pid: Pid) -> Option<Vec<String>> {
    let mut name = [libc::CTL_KERN, libc::KERN_PROCARGS2, pid.as_raw()];
    let mut size = 0;
    // SAFETY: with no buffer, sysctl only reports the size that it needs.
    unsafe { libc::sysctl(name.as_mut_ptr(), 3, ptr::null_mut(), &mut size, ptr::null_mut(), 0) };
    let mut bytes = vec![0u8; size];
    // SAFETY: the buffer has the size that we pass.
    if unsafe { libc::sysctl(name.as_mut_ptr(), 3, bytes.as_mut_ptr().cast(), &mut size, ptr::null_mut(), 0) } != 0 {
        return None;
    }
    // The argument count, the executable's path, padding, the arguments, then the environment.
    let (count, strings) = bytes.get(..size)?.split_first_chunk()?;
    let arguments = strings.split(|byte| *byte == 0).skip(1).skip_while(|padding| padding.is_empty());
    let arguments = arguments.take(i32::from_ne_bytes(*count) as usize);
    Some(arguments.map(|argument| String::from_utf8_lossy(argument).into_owned()).collect())
}

pub(super) fn close_range(first: RawFd, last: RawFd) {
    super::descriptors::close_listed(first..=last);
}

/// macOS grows pipes by itself.
pub fn grow_pipe(_pipe: impl AsFd) -> bool {
    false
}

/// macOS has no `splice`.
pub fn move_between_pipes(_from: impl AsFd, _to: impl AsFd, _most: usize) -> Option<io::Result<usize>> {
    None
}

/// How long the machine has been awake since it booted.
pub fn time_awake() -> Duration {
    super::read_clock(ClockId::from_raw(libc::CLOCK_UPTIME_RAW))
}

/// How long the machine has slept since it booted.
pub fn time_asleep() -> Duration {
    super::read_clock(ClockId::from_raw(libc::CLOCK_MONOTONIC_RAW)).saturating_sub(time_awake())
}

pub fn age_of(process: &Process) -> Duration {
    super::read_clock(ClockId::CLOCK_REALTIME).saturating_sub(Duration::from_millis(process.started * 10))
}

/// When the machine last fell asleep and woke.
pub fn last_nap() -> Option<(Timestamp, Timestamp)> {
    Some((kernel_time(c"kern.sleeptime")?, kernel_time(c"kern.waketime")?))
}

fn kernel_time(name: &CStr) -> Option<Timestamp> {
    let mut time = libc::timeval { tv_sec: 0, tv_usec: 0 };
    let mut size = size_of::<libc::timeval>();
    // SAFETY: the buffer has the size that we pass. On failure it stays zero.
    unsafe { libc::sysctlbyname(name.as_ptr(), (&raw mut time).cast(), &mut size, ptr::null_mut(), 0) };
    Timestamp::from_second(time.tv_sec).ok().filter(|_| time.tv_sec > 0)
}

/// The system's verifier, which spares us listing the keychain. There is none if OpenSSL's variables name the roots.
pub fn certificate_verifier(crypto: Arc<CryptoProvider>) -> Option<Arc<dyn ServerCertVerifier>> {
    if ["SSL_CERT_FILE", "SSL_CERT_DIR"].iter().any(|name| std::env::var_os(name).is_some()) {
        return None;
    }
    Some(Arc::new(rustls_platform_verifier::Verifier::new(crypto).ok()?))
}

pub fn root_certificates() -> Vec<CertificateDer<'static>> {
    rustls_native_certs::load_native_certs().certs
}
