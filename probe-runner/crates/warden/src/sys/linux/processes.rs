//! Linux shows its processes in `/proc`.

use std::path::Path;
use std::{fs, io};

use nix::errno::Errno;
use nix::sys::signal::killpg;
use nix::unistd::{Pid, getpgid, getsid};

use crate::sys::listing::numbered_entries;
use crate::sys::metadata::{identity, is_pipe_or_socket};
use crate::sys::table::{Kernel, ProcessEntry, ProcessTable, Withheld};

/// These are the places of the fields of `/proc/PID/stat` that follow the name.
mod field {
    pub const STATE: usize = 0;
    pub const PARENT: usize = 1;
    pub const GROUP: usize = 2;
    pub const SESSION: usize = 3;
    pub const THREADS: usize = 17;
    pub const STARTED: usize = 19;
}

impl ProcessTable for Kernel {
    fn process(&self, pid: Pid) -> Option<ProcessEntry> {
        let stat = fs::read(format!("/proc/{pid}/stat")).ok()?;
        parse_stat(pid, &stat)
    }

    fn pids(&self) -> Vec<Pid> {
        numbered_entries("/proc").map(Pid::from_raw).collect()
    }

    fn children(&self, parent: Pid) -> Vec<Pid> {
        // These lists are a kernel option.
        if Path::new("/proc/thread-self/children").exists() {
            return listed_children(parent);
        }
        self.pids()
            .into_iter()
            .filter_map(|pid| self.process(pid))
            .filter(|process| process.parent == parent)
            .map(|process| process.pid)
            .collect()
    }

    fn in_group(&self, group: Pid) -> Vec<Pid> {
        if killpg(group, None) == Err(Errno::ESRCH) {
            return Vec::new();
        }
        let mut pids = self.pids();
        pids.retain(|pid| getpgid(Some(*pid)) == Ok(group));
        pids
    }

    fn session_of(&self, pid: Pid) -> Option<Pid> {
        getsid(Some(pid)).ok()
    }

    fn command_line(&self, pid: Pid) -> Result<Vec<String>, Withheld> {
        let bytes = match fs::read(format!("/proc/{pid}/cmdline")) {
            Ok(bytes) => bytes,
            Err(error) if error.kind() == io::ErrorKind::PermissionDenied => return Err(Withheld),
            Err(_) => return Ok(Vec::new()),
        };
        let text = String::from_utf8_lossy(&bytes);
        Ok(text.split_terminator('\0').map(str::to_owned).collect())
    }
}

/// Says whether a process's stdin is a pipe or socket, other than one that it inherited from `ancestor`.
pub fn is_fed_by_pipe(pid: Pid, ancestor: Pid) -> bool {
    let stdin_of = |pid: Pid| fs::metadata(format!("/proc/{pid}/fd/0"));
    let Ok(input) = stdin_of(pid) else {
        return false;
    };
    let is_inherited = stdin_of(ancestor).is_ok_and(|theirs| identity(&theirs) == identity(&input));
    is_pipe_or_socket(&input) && !is_inherited
}

/// Gives the pid by which a process knows itself, if it is in a pid namespace below ours.
pub fn inner_pid(pid: Pid) -> Option<Pid> {
    let status = fs::read_to_string(format!("/proc/{pid}/status")).ok()?;
    let pids = status
        .lines()
        .find_map(|line| line.strip_prefix("NSpid:"))?;
    parse_pid(pids.split_whitespace().skip(1).last()?)
}

fn parse_stat(pid: Pid, stat: &[u8]) -> Option<ProcessEntry> {
    // The name between the parentheses may hold any bytes.
    let name_start = memchr::memchr(b'(', stat)? + 1;
    let name_end = memchr::memrchr(b')', stat)?;
    let name = String::from_utf8_lossy(stat.get(name_start..name_end)?);
    let after_name = str::from_utf8(&stat[name_end + 1..]).ok()?;
    let fields: Vec<_> = after_name.split_whitespace().collect();
    let started = fields.get(field::STARTED)?.parse().ok()?;
    // A process whose first thread has exited shows as a zombie while its other threads run.
    let zombie =
        matches!(fields[field::STATE], "Z" | "X") && matches!(fields[field::THREADS], "0" | "1");
    Some(ProcessEntry {
        pid,
        parent: parse_pid(fields[field::PARENT])?,
        group: parse_pid(fields[field::GROUP])?,
        session: parse_pid(fields[field::SESSION])?,
        name: name.into_owned(),
        started: Some(started),
        zombie,
    })
}

fn listed_children(parent: Pid) -> Vec<Pid> {
    let mut children = Vec::new();
    for thread in numbered_entries(&format!("/proc/{parent}/task")) {
        // The thread may have ended since it was listed.
        if let Ok(list) = fs::read_to_string(format!("/proc/{parent}/task/{thread}/children")) {
            children.extend(list.split_whitespace().filter_map(parse_pid));
        }
    }
    children
}

fn parse_pid(text: &str) -> Option<Pid> {
    text.parse().ok().map(Pid::from_raw)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn entry(name: &str, state: char, threads: u32) -> ProcessEntry {
        let stat =
            format!("7 ({name}) {state} 1 2 3 0 -1 0 0 0 0 0 0 0 0 0 20 0 {threads} 0 4200 0");
        parse_stat(Pid::from_raw(7), stat.as_bytes()).unwrap()
    }

    #[test]
    fn a_name_may_look_like_the_fields_that_follow_it() {
        let process = entry("a) Z 9 (b", 'S', 1);
        assert_eq!(process.name, "a) Z 9 (b");
        assert_eq!(process.parent, Pid::from_raw(1));
        assert_eq!(process.started, Some(4200));
    }

    #[test]
    fn a_process_is_no_zombie_while_a_thread_of_it_runs() {
        assert!(entry("job", 'Z', 1).zombie);
        assert!(!entry("job", 'Z', 2).zombie);
    }
}
