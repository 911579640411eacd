//! macOS shows its processes through libproc and `sysctl`.

use std::mem::MaybeUninit;
use std::process::Command;
use std::ptr;
use std::sync::LazyLock;

use libc::{c_char, c_int, c_void};
use nix::unistd::Pid;

use crate::sys::table::{Kernel, ProcessEntry, ProcessTable, Withheld};

impl ProcessTable for Kernel {
    fn process(&self, pid: Pid) -> Option<ProcessEntry> {
        let brief: libc::proc_bsdshortinfo = process_info(pid)?;
        let full: Option<libc::proc_bsdinfo> = process_info(pid);
        Some(ProcessEntry {
            pid,
            parent: Pid::from_raw(brief.pbsi_ppid.cast_signed()),
            group: Pid::from_raw(brief.pbsi_pgid.cast_signed()),
            session: self.session_of(pid)?,
            name: text_before_nul(&brief.pbsi_comm),
            started: full.as_ref().map(start_in_hundredths),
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
        if let Some(arguments) = arguments_by_sysctl(pid).or_else(|| arguments_by_ps(pid)) {
            return Ok(arguments);
        }
        match self.process(pid) {
            Some(_) => Err(Withheld),
            None => Ok(Vec::new()),
        }
    }
}

/// There are no pid namespaces here, since containers run in a virtual machine.
pub fn inner_pid(_: Pid) -> Option<Pid> {
    None
}

/// Says whether a process's stdin is a pipe or socket. This listing does not say which, so an inherited one counts too.
pub fn is_fed_by_pipe(pid: Pid, _ancestor: Pid) -> bool {
    // The kernel lists descriptors in order, and as many as fit.
    let Some(first) = process_info::<libc::proc_fdinfo>(pid) else {
        return false;
    };
    let is_pipe = matches!(
        first.proc_fdtype.cast_signed(),
        libc::PROX_FDTYPE_PIPE | libc::PROX_FDTYPE_SOCKET
    );
    first.proc_fd == libc::STDIN_FILENO && is_pipe
}

/// `proc_pidinfo` fills in this struct when it is asked for `FLAVOUR`.
///
/// # Safety
///
/// The struct must be valid with any bytes in it.
unsafe trait ProcessInfo {
    const FLAVOUR: c_int;
}

// SAFETY: It holds only numbers.
unsafe impl ProcessInfo for libc::proc_bsdshortinfo {
    const FLAVOUR: c_int = libc::PROC_PIDT_SHORTBSDINFO;
}

// SAFETY: It holds only numbers.
unsafe impl ProcessInfo for libc::proc_bsdinfo {
    const FLAVOUR: c_int = libc::PROC_PIDTBSDINFO;
}

// SAFETY: It holds only numbers.
unsafe impl ProcessInfo for libc::proc_fdinfo {
    const FLAVOUR: c_int = libc::PROC_PIDLISTFDS;
}

fn process_info<T: ProcessInfo>(pid: Pid) -> Option<T> {
    let mut info = MaybeUninit::<T>::zeroed();
    let size = c_int::try_from(size_of::<T>()).ok()?;
    // SAFETY: The buffer has the size that we pass.
    let filled =
        unsafe { libc::proc_pidinfo(pid.as_raw(), T::FLAVOUR, 0, info.as_mut_ptr().cast(), size) };
    if filled != size {
        return None;
    }
    // SAFETY: The kernel has filled it, and any bytes are valid.
    Some(unsafe { info.assume_init() })
}

fn start_in_hundredths(info: &libc::proc_bsdinfo) -> u64 {
    info.pbi_start_tvsec * 100 + (info.pbi_start_tvusec + 5000) / 10_000
}

fn text_before_nul(letters: &[c_char]) -> String {
    let bytes = letters.iter().map(|letter| letter.cast_unsigned());
    let bytes: Vec<u8> = bytes.take_while(|byte| *byte != 0).collect();
    String::from_utf8_lossy_owned(bytes)
}

/// `fill` takes a buffer and its size in bytes, and returns a count of pids.
fn list_pids(fill: impl Fn(*mut c_void, c_int) -> c_int) -> Vec<Pid> {
    let mut room = 4096;
    loop {
        let mut pids: Vec<libc::pid_t> = vec![0; room];
        let size = c_int::try_from(size_of_val(pids.as_slice())).unwrap_or(c_int::MAX);
        let count = usize::try_from(fill(pids.as_mut_ptr().cast(), size)).unwrap_or(0);
        // A full buffer may have cut the list short.
        if count < room {
            pids.truncate(count);
            pids.retain(|pid| *pid > 0);
            return pids.into_iter().map(Pid::from_raw).collect();
        }
        room *= 4;
    }
}

/// The kernel withholds another user's arguments from us, but not from `ps`, which runs as root. Every Mac has such
/// processes, so without this no process could ever be called absent.
fn arguments_by_ps(pid: Pid) -> Option<Vec<String>> {
    static LISTING: LazyLock<Option<String>> = LazyLock::new(run_ps);
    let start = format!("{pid} ");
    let mut lines = LISTING.as_ref()?.lines();
    let command = lines.find_map(|line| line.trim_start().strip_prefix(&start))?;
    Some(command.split_whitespace().map(str::to_owned).collect())
}

fn run_ps() -> Option<String> {
    let options = ["-axww", "-o", "pid=", "-o", "command="];
    let output = Command::new("/bin/ps").args(options).output().ok()?;
    Some(String::from_utf8_lossy_owned(output.stdout))
}

fn arguments_by_sysctl(pid: Pid) -> Option<Vec<String>> {
    // The area holds the argument count, the executable's path, padding, the arguments, and then the environment.
    let area = argument_area(pid)?;
    let (count, strings) = area.split_first_chunk()?;
    let count = u32::from_ne_bytes(*count) as usize;
    let after_path = strings.split(|byte| *byte == 0).skip(1);
    let arguments = after_path
        .skip_while(|padding| padding.is_empty())
        .take(count)
        .map(|argument| String::from_utf8_lossy(argument).into_owned());
    Some(arguments.collect())
}

fn argument_area(pid: Pid) -> Option<Vec<u8>> {
    let mut name = [libc::CTL_KERN, libc::KERN_PROCARGS2, pid.as_raw()];
    let name = name.as_mut_ptr();
    let mut size = 0;
    // SAFETY: With no buffer, `sysctl` only reports the size that it needs.
    unsafe { libc::sysctl(name, 3, ptr::null_mut(), &raw mut size, ptr::null_mut(), 0) };
    let mut area = vec![0u8; size];
    let buffer = area.as_mut_ptr().cast();
    // SAFETY: The buffer has the size that we pass.
    let result = unsafe { libc::sysctl(name, 3, buffer, &raw mut size, ptr::null_mut(), 0) };
    if result != 0 {
        return None;
    }
    area.truncate(size);
    Some(area)
}
