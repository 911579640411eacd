//! These concern our own process, and how it starts others.

use std::ffi::OsString;
use std::io;

/// This is `POSIX_SPAWN_SETSID` in `<sys/spawn.h>`, which the libc crate does not have.
pub const SPAWN_SETSID: libc::c_int = 0x0400;

unsafe extern "C" {
    /// `<pthread.h>` declares it. It is not zero once the process has had a second thread.
    safe fn pthread_is_threaded_np() -> libc::c_int;
}

/// macOS has no subreaper: orphans always go to launchd.
pub fn adopt_orphans() -> bool {
    false
}

pub fn own_executable() -> io::Result<OsString> {
    std::env::current_exe().map(Into::into)
}

pub fn has_one_thread() -> bool {
    pthread_is_threaded_np() == 0
}
