//! A process chooses which signals it ignores or blocks, and inherits its caller's choice.

use std::sync::atomic::{AtomicU32, Ordering};

use libc::{SIGALRM, SIGHUP, SIGINT, SIGPIPE, SIGQUIT, SIGTERM, SIGXFSZ};
use nix::sys::signal::{SigSet, Signal};

/// We handle or ignore these ourselves, and so must remember what the caller chose.
const REMEMBERED: [i32; 7] = [SIGHUP, SIGINT, SIGQUIT, SIGPIPE, SIGALRM, SIGTERM, SIGXFSZ];

/// It has a bit for each signal's number.
static IGNORED_AT_START: AtomicU32 = AtomicU32::new(0);

/// This runs before `main`, because Rust's runtime then ignores SIGPIPE and forgets what the caller had chosen.
#[used]
#[cfg_attr(target_os = "linux", unsafe(link_section = ".init_array"))]
#[cfg_attr(target_os = "macos", unsafe(link_section = "__DATA,__mod_init_func"))]
static BEFORE_MAIN: extern "C" fn() = remember_ignored_signals;

extern "C" fn remember_ignored_signals() {
    for signal in REMEMBERED {
        if is_ignored(signal) {
            IGNORED_AT_START.fetch_or(1 << signal, Ordering::Relaxed);
        }
    }
}

fn is_ignored(signal: i32) -> bool {
    // SAFETY: The struct holds only numbers, for which zero is valid.
    let mut action: libc::sigaction = unsafe { std::mem::zeroed() };
    // SAFETY: With no new action, `sigaction` only fills in the struct.
    let result = unsafe { libc::sigaction(signal, std::ptr::null(), &raw mut action) };
    result == 0 && action.sa_sigaction == libc::SIG_IGN
}

/// Says whether the caller started us with this signal ignored, as `nohup` does.
pub fn was_ignored(signal: i32) -> bool {
    REMEMBERED.contains(&signal) && IGNORED_AT_START.load(Ordering::Relaxed) & (1 << signal) != 0
}

/// An ignored SIGCHLD would discard exit statuses, an inherited mask would hide signals, and SIGXFSZ would turn a
/// failed write to the store into our death.
pub fn reset_signals() {
    restore_default(libc::SIGCHLD);
    // SAFETY: Ignoring a signal runs no code.
    unsafe { libc::signal(SIGXFSZ, libc::SIG_IGN) };
    let _ = SigSet::empty().thread_set_mask();
}

/// Leaves only SIGCHLD, and the two signals that cannot be blocked.
pub fn block_all_signals() {
    let mut blocked = SigSet::all();
    blocked.remove(Signal::SIGCHLD);
    let _ = blocked.thread_set_mask();
}

pub fn restore_default(signal: i32) {
    // SAFETY: The default disposition runs no code.
    unsafe { libc::signal(signal, libc::SIG_DFL) };
}
