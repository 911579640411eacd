use std::ffi::{CStr, OsString};
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, RawFd};
use std::sync::{Arc, LazyLock};
use std::time::Duration;
use std::{io, ptr};

use jiff::Timestamp;
use nix::time::ClockId;
use rustls::client::danger::ServerCertVerifier;
use rustls::crypto::CryptoProvider;
use rustls::pki_types::CertificateDer;
use system_configuration::core_foundation::array::CFArray;
use system_configuration::core_foundation::base::{CFType, TCFType};
use system_configuration::core_foundation::number::CFNumber;
use system_configuration::core_foundation::string::CFString;
use system_configuration::dynamic_store::SCDynamicStoreBuilder;

use super::{Kernel, Pid, ProcessEntry, ProcessTable, SystemProxy, Withheld};

pub const IS_MACOS: bool = true;
pub(super) const DESCRIPTOR_FOLDER: &str = "/dev/fd";
/// `POSIX_SPAWN_SETSID` in `<sys/spawn.h>`, which the libc crate does not have.
pub(super) const SPAWN_SETSID: libc::c_int = 0x0400;

/// macOS has no subreaper: orphans always go to launchd.
pub fn adopt_orphans() -> bool {
    false
}

pub fn own_executable() -> io::Result<OsString> {
    std::env::current_exe().map(Into::into)
}

impl ProcessTable for Kernel {
    fn process(&self, pid: Pid) -> Option<ProcessEntry> {
        let brief: libc::proc_bsdshortinfo = ask(pid, libc::PROC_PIDT_SHORTBSDINFO)?;
        let full: Option<libc::proc_bsdinfo> = ask(pid, libc::PROC_PIDTBSDINFO);
        let name: Vec<u8> = brief
            .pbsi_comm
            .iter()
            .map(|byte| *byte as u8)
            .take_while(|byte| *byte != 0)
            .collect();
        Some(ProcessEntry {
            pid,
            parent: Pid::from_raw(brief.pbsi_ppid as i32),
            group: Pid::from_raw(brief.pbsi_pgid as i32),
            session: self.session_of(pid)?,
            name: String::from_utf8_lossy(&name).into_owned(),
            started: full
                .map(|full| full.pbi_start_tvsec * 100 + (full.pbi_start_tvusec + 5000) / 10_000),
            zombie: brief.pbsi_status == libc::SZOMB,
        })
    }

    fn pids(&self) -> Vec<Pid> {
        // SAFETY: `list_pids` passes a buffer with its size.
        list_pids(|buffer, size| unsafe { libc::proc_listallpids(buffer, size) })
    }

    fn children(&self, parent: Pid) -> Vec<Pid> {
        // SAFETY: `list_pids` passes a buffer with its size.
        list_pids(|buffer, size| unsafe { libc::proc_listchildpids(parent.as_raw(), buffer, size) })
    }

    fn in_group(&self, group: Pid) -> Vec<Pid> {
        // SAFETY: `list_pids` passes a buffer with its size.
        list_pids(|buffer, size| unsafe { libc::proc_listpgrppids(group.as_raw(), buffer, size) })
    }

    fn session_of(&self, pid: Pid) -> Option<Pid> {
        nix::unistd::getsid(Some(pid)).ok()
    }

    fn command_line(&self, pid: Pid) -> Result<Vec<String>, Withheld> {
        match arguments(pid).or_else(|| arguments_by_ps(pid)) {
            Some(arguments) => Ok(arguments),
            None if self.process(pid).is_some() => Err(Withheld),
            None => Ok(Vec::new()),
        }
    }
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

/// `fill` takes a buffer and its size in bytes, and returns a count of pids.
fn list_pids(fill: impl Fn(*mut libc::c_void, libc::c_int) -> libc::c_int) -> Vec<Pid> {
    let mut room = 4096;
    loop {
        let mut pids = vec![0 as libc::pid_t; room];
        let count = fill(
            pids.as_mut_ptr().cast(),
            size_of_val(&pids[..]) as libc::c_int,
        )
        .max(0) as usize;
        if count < room {
            return pids[..count]
                .iter()
                .filter(|pid| **pid > 0)
                .copied()
                .map(Pid::from_raw)
                .collect();
        }
        room *= 4;
    }
}

/// The kernel withholds another user's arguments from us, but not from `ps`, which runs as root. Every Mac has such
/// processes, so without this no process could ever be called absent.
fn arguments_by_ps(pid: Pid) -> Option<Vec<String>> {
    static LISTING: LazyLock<String> = LazyLock::new(|| {
        let output = std::process::Command::new("/bin/ps")
            .args(["-axww", "-o", "pid=", "-o", "command="])
            .output();
        output
            .map(|output| String::from_utf8_lossy(&output.stdout).into_owned())
            .unwrap_or_default()
    });
    let start = format!("{pid} ");
    let line = LISTING
        .lines()
        .find_map(|line| line.trim_start().strip_prefix(&start))?;
    Some(line.split_whitespace().map(str::to_owned).collect())
}

fn arguments(pid: Pid) -> Option<Vec<String>> {
    let mut name = [libc::CTL_KERN, libc::KERN_PROCARGS2, pid.as_raw()];
    let mut size = 0;
    // SAFETY: with no buffer, sysctl only reports the size that it needs.
    unsafe {
        libc::sysctl(
            name.as_mut_ptr(),
            3,
            ptr::null_mut(),
            &mut size,
            ptr::null_mut(),
            0,
        )
    };
    let mut bytes = vec![0u8; size];
    // SAFETY: the buffer has the size that we pass.
    if unsafe {
        libc::sysctl(
            name.as_mut_ptr(),
            3,
            bytes.as_mut_ptr().cast(),
            &mut size,
            ptr::null_mut(),
            0,
        )
    } != 0
    {
        return None;
    }
    // The argument count, the executable's path, padding, the arguments, then the environment.
    let (count, strings) = bytes.get(..size)?.split_first_chunk()?;
    let arguments = strings
        .split(|byte| *byte == 0)
        .skip(1)
        .skip_while(|padding| padding.is_empty());
    let arguments = arguments.take(i32::from_ne_bytes(*count) as usize);
    Some(
        arguments
            .map(|argument| String::from_utf8_lossy(argument).into_owned())
            .collect(),
    )
}

/// Whether a process's stdin is a pipe or socket. This listing does not say which, so an inherited one counts too.
pub fn is_fed_by_pipe(pid: Pid, _ancestor: Pid) -> bool {
    // The kernel lists descriptors in order, and as many as fit.
    let Some(first) = ask::<libc::proc_fdinfo>(pid, libc::PROC_PIDLISTFDS) else {
        return false;
    };
    let is_pipe = matches!(
        first.proc_fdtype as libc::c_int,
        libc::PROX_FDTYPE_PIPE | libc::PROX_FDTYPE_SOCKET
    );
    first.proc_fd == 0 && is_pipe
}

pub(super) fn close_range(first: RawFd, last: RawFd) {
    super::descriptors::close_listed(first..=last);
}

/// macOS sizes pipes by itself.
pub fn grow_pipe(_pipe: impl AsFd, _bytes: usize) -> bool {
    false
}

/// macOS has no `splice`.
pub fn move_bulk(_from: impl AsFd, _to: impl AsFd, _least: usize) -> Option<io::Result<usize>> {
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

/// `started` is as in `Process`.
pub fn age_of(started: u64) -> Duration {
    super::read_clock(ClockId::CLOCK_REALTIME).saturating_sub(Duration::from_millis(started * 10))
}

/// When the machine last fell asleep and woke.
pub fn last_sleep() -> Option<(Timestamp, Timestamp)> {
    Some((
        kernel_time(c"kern.sleeptime")?,
        kernel_time(c"kern.waketime")?,
    ))
}

fn kernel_time(name: &CStr) -> Option<Timestamp> {
    let mut time = libc::timeval {
        tv_sec: 0,
        tv_usec: 0,
    };
    let mut size = size_of::<libc::timeval>();
    // SAFETY: the buffer has the size that we pass. On failure it stays zero.
    unsafe {
        libc::sysctlbyname(
            name.as_ptr(),
            (&raw mut time).cast(),
            &mut size,
            ptr::null_mut(),
            0,
        )
    };
    Timestamp::from_second(time.tv_sec)
        .ok()
        .filter(|_| time.tv_sec > 0)
}

/// The system's verifier, which spares us listing the keychain. There is none if OpenSSL's variables name the roots.
pub fn certificate_verifier(crypto: Arc<CryptoProvider>) -> Option<Arc<dyn ServerCertVerifier>> {
    if ["SSL_CERT_FILE", "SSL_CERT_DIR"]
        .iter()
        .any(|name| std::env::var_os(name).is_some())
    {
        return None;
    }
    Some(Arc::new(
        rustls_platform_verifier::Verifier::new(crypto).ok()?,
    ))
}

pub fn root_certificates() -> Vec<CertificateDer<'static>> {
    rustls_native_certs::load_native_certs().certs
}

/// The proxy in System Settings.
pub fn system_proxy() -> SystemProxy {
    let Some(settings) = SCDynamicStoreBuilder::new("probe-runner")
        .build()
        .and_then(|store| store.get_proxies())
    else {
        return SystemProxy::default();
    };
    let setting = |name: &str| {
        settings
            .find(CFString::new(name))
            .map(|value| value.clone())
    };
    let number = |name: &str| setting(name)?.downcast::<CFNumber>()?.to_i32();
    let text = |value: CFType| value.downcast::<CFString>().map(|text| text.to_string());
    let address = |kind: &str| {
        number(&format!("{kind}Enable")).filter(|enabled| *enabled != 0)?;
        Some(format!(
            "{}:{}",
            text(setting(&format!("{kind}Proxy"))?)?,
            number(&format!("{kind}Port"))?
        ))
    };
    let mut exceptions = Vec::new();
    if let Some(list) = setting("ExceptionsList").and_then(|list| list.downcast::<CFArray>()) {
        // SAFETY: every item of a property list is a Core Foundation object, and the list keeps it alive.
        exceptions.extend(
            list.iter()
                .filter_map(|item| text(unsafe { CFType::wrap_under_get_rule(*item) })),
        );
    }
    SystemProxy {
        http: address("HTTP"),
        https: address("HTTPS"),
        socks: address("SOCKS"),
        exceptions,
        excepts_simple_names: number("ExcludeSimpleHostnames")
            .is_some_and(|excluded| excluded != 0),
    }
}
