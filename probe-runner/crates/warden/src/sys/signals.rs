use std::io::{self, Read};
use std::os::fd::{AsFd, BorrowedFd, IntoRawFd, RawFd};
use std::sync::atomic::{AtomicI32, AtomicU32, Ordering};

use nix::errno::Errno;
use nix::sys::resource::{Resource, setrlimit};
use nix::sys::signal::{SaFlags, SigAction, SigHandler, SigSet, Signal, sigaction};

const HIGHEST_SIGNAL: i32 = if super::IS_MACOS { 31 } else { 64 };
const FIRST_REAL_TIME_SIGNAL: i32 = 34;

static IGNORED_AT_START: AtomicU32 = AtomicU32::new(0);
static CHILD_EVENTS: AtomicI32 = AtomicI32::new(-1);

/// Runs before `main`, because Rust's runtime then ignores SIGPIPE and forgets what the caller had chosen.
#[used]
#[cfg_attr(target_os = "linux", unsafe(link_section = ".init_array"))]
#[cfg_attr(target_os = "macos", unsafe(link_section = "__DATA,__mod_init_func"))]
static NOTE_IGNORED_SIGNALS: extern "C" fn() = {
    extern "C" fn note() {
        use libc::{SIGALRM, SIGHUP, SIGINT, SIGPIPE, SIGQUIT, SIGTERM, SIGXFSZ};
        for signal in [SIGHUP, SIGINT, SIGQUIT, SIGPIPE, SIGALRM, SIGTERM, SIGXFSZ] {
            // SAFETY: with no new action, sigaction only fills in the zeroed struct.
            let ignored = unsafe {
                let mut action: libc::sigaction = std::mem::zeroed();
                libc::sigaction(signal, std::ptr::null(), &mut action) == 0
                    && action.sa_sigaction == libc::SIG_IGN
            };
            IGNORED_AT_START.fetch_or(u32::from(ignored) << signal, Ordering::Relaxed);
        }
    }
    note
};

/// Whether the caller started us with this signal ignored, as `nohup` does.
pub fn was_ignored(signal: i32) -> bool {
    (1..32).contains(&signal) && IGNORED_AT_START.load(Ordering::Relaxed) >> signal & 1 == 1
}

/// An ignored SIGCHLD would discard exit statuses, an inherited mask would hide signals, and SIGXFSZ would turn a
/// failed write to the store into our death.
pub fn reset_signals() {
    // SAFETY: neither disposition runs any code.
    unsafe {
        libc::signal(libc::SIGCHLD, libc::SIG_DFL);
        libc::signal(libc::SIGXFSZ, libc::SIG_IGN);
    }
    let _ = SigSet::empty().thread_set_mask();
}

/// Leaves only SIGCHLD, and the two signals that cannot be blocked.
pub fn block_all_signals() {
    let mut blocked = SigSet::all();
    blocked.remove(Signal::SIGCHLD);
    let _ = blocked.thread_set_mask();
}

/// A negative `target` is a process group. One that has just gone is not an error.
pub fn send_signal(target: i32, signal: i32) {
    // 0 and -1 would mean our own group and everybody.
    if target.abs() > 1 {
        // SAFETY: takes only numbers.
        unsafe { libc::kill(target, signal) };
    }
}

/// Whether there is such a process, even one that is hidden from us.
pub fn is_alive(pid: super::Pid) -> bool {
    pid.as_raw() > 0 && nix::sys::signal::kill(pid, None) != Err(Errno::ESRCH)
}

/// The signals that would end us if we did not handle them, apart from the usual requests to stop and faults in our code.
pub fn rare_fatal_signals() -> impl Iterator<Item = i32> {
    let named = [
        "USR1", "USR2", "VTALRM", "PROF", "XCPU", "PWR", "IO", "ABRT", "TRAP", "SYS", "STKFLT",
    ]
    .into_iter()
    .filter_map(signal_number);
    named.chain((FIRST_REAL_TIME_SIGNAL..).take_while(|number| *number <= HIGHEST_SIGNAL))
}

/// Ends this process the way its command ended, so that a calling shell sees the same thing.
pub fn die_by(signal: i32) {
    let _ = setrlimit(Resource::RLIMIT_CORE, 0, 0);
    restore_default(signal);
    send_signal(nix::unistd::getpid().as_raw(), signal);
}

pub fn restore_default(signal: i32) {
    // SAFETY: the default disposition runs no code.
    unsafe { libc::signal(signal, libc::SIG_DFL) };
}

pub fn signal_name(signal: i32) -> String {
    Signal::try_from(signal).map_or_else(
        |_| signal.to_string(),
        |signal| signal.as_str()[3..].to_owned(),
    )
}

/// Reads `TERM`, `sigterm`, `15`, `143` or `RTMIN+1`.
pub fn signal_number(text: &str) -> Option<i32> {
    if text.starts_with(|first: char| first.is_ascii_digit()) {
        return text
            .parse::<u8>()
            .ok()
            .map(|number| i32::from(number & 127))
            .filter(|&number| number <= HIGHEST_SIGNAL);
    }
    let upper = text.to_ascii_uppercase();
    let name = upper.strip_prefix("SIG").unwrap_or(&upper);
    for (prefix, base) in [("RTMIN", FIRST_REAL_TIME_SIGNAL), ("RTMAX", HIGHEST_SIGNAL)] {
        if let Some(offset) = name.strip_prefix(prefix) {
            let offset = if offset.is_empty() {
                0
            } else {
                offset.parse::<i8>().ok()?
            };
            return Some(base + i32::from(offset))
                .filter(|n| (1..=HIGHEST_SIGNAL).contains(n) && *n >= FIRST_REAL_TIME_SIGNAL);
        }
    }
    let name = match name {
        "EXIT" => return Some(0),
        "IOT" => "ABRT",
        "CLD" => "CHLD",
        "POLL" => "IO",
        name => name,
    };
    format!("SIG{name}")
        .parse::<Signal>()
        .ok()
        .map(|signal| signal as i32)
}

/// A descriptor that becomes readable when a child ends. One for each process.
pub struct ChildEvents(io::PipeReader);

impl ChildEvents {
    pub fn open() -> io::Result<Self> {
        extern "C" fn wake(_: libc::c_int) {
            let errno = Errno::last_raw();
            // SAFETY: write is async-signal-safe, and the pipe is never closed.
            unsafe { libc::write(CHILD_EVENTS.load(Ordering::Relaxed), c"".as_ptr().cast(), 1) };
            Errno::set_raw(errno);
        }
        let (reader, writer) = io::pipe()?;
        super::set_nonblocking(&reader)?;
        super::set_nonblocking(&writer)?;
        CHILD_EVENTS.store(writer.into_raw_fd(), Ordering::Relaxed);
        let flags = SaFlags::SA_RESTART | SaFlags::SA_NOCLDSTOP;
        // SAFETY: the handler is async-signal-safe.
        unsafe {
            sigaction(
                Signal::SIGCHLD,
                &SigAction::new(SigHandler::Handler(wake), flags, SigSet::empty()),
            )
        }?;
        Ok(Self(reader))
    }

    pub fn clear(&mut self) {
        let _ = self.0.read(&mut [0; 512]);
    }

    /// The end that the signal handler writes to.
    pub fn writer(&self) -> RawFd {
        CHILD_EVENTS.load(Ordering::Relaxed)
    }
}

impl AsFd for ChildEvents {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.as_fd()
    }
}
