//! These concern our own process, and how it starts others.

use std::ffi::OsString;
use std::io;
use std::path::Path;

use crate::sys::listing::numbered_entries;

pub const SPAWN_SETSID: libc::c_int = libc::POSIX_SPAWN_SETSID as libc::c_int;

/// Makes orphaned descendants our children, and says whether that worked. Some sandboxes and emulators refuse.
pub fn adopt_orphans() -> bool {
    nix::sys::prctl::set_child_subreaper(true).is_ok() && Path::new("/proc/self/stat").exists()
}

/// Gives a path that stays valid when the binary is replaced or deleted.
pub fn own_executable() -> io::Result<OsString> {
    Ok("/proc/self/exe".into())
}

pub fn has_one_thread() -> bool {
    // The flag is looked up, not linked, because only glibc 2.32 and later have it.
    // SAFETY: The name is a C string.
    let flag = unsafe { libc::dlsym(libc::RTLD_DEFAULT, c"__libc_single_threaded".as_ptr()) };
    if flag.is_null() {
        return numbered_entries("/proc/self/task").count() == 1;
    }
    // SAFETY: The flag is one byte, which glibc lets any thread read.
    unsafe { flag.cast::<u8>().read() != 0 }
}
