//! These find the processes that were started from a sandbox and are still alive.

use std::fs::File;

use nix::libc::SIGKILL;
use warden::sys::{Kernel, Pid, ProcessTable, send_signal};

use super::sandbox::Sandbox;

#[derive(Debug)]
pub struct LivingProcess {
    pub pid: i32,
    pub command_line: String,
}

impl Sandbox {
    pub fn processes(&self) -> Vec<LivingProcess> {
        self.marked_pids().into_iter().filter_map(living).collect()
    }

    /// Ends what a test left on purpose, and gives the command lines.
    pub fn kill_survivors(&self) -> Vec<String> {
        let mut command_lines = Vec::new();
        for survivor in self.processes() {
            send_signal(survivor.pid, SIGKILL);
            command_lines.push(survivor.command_line);
        }
        command_lines
    }

    pub fn is_deserted(&self) -> bool {
        !self.has_living_actor() && self.processes().is_empty()
    }

    #[track_caller]
    pub fn assert_deserted(&self) {
        assert!(self.is_deserted(), "survivors: {:?}", self.processes());
    }

    /// Every actor holds a lock on `alive`, which shows even those too short-lived for a listing.
    fn has_living_actor(&self) -> bool {
        File::open(self.path("alive")).is_ok_and(|file| file.try_lock().is_err())
    }

    #[cfg(target_os = "linux")]
    fn marked_pids(&self) -> Vec<Pid> {
        let mark = format!("SANDBOX={}", self.mark());
        let mut pids = Kernel.pids();
        pids.retain(|pid| {
            let environment = std::fs::read(format!("/proc/{pid}/environ")).unwrap_or_default();
            String::from_utf8_lossy(&environment).contains(&mark)
        });
        pids
    }

    /// macOS hides the environment of its own programs, so there the working directory is the mark.
    #[cfg(target_os = "macos")]
    fn marked_pids(&self) -> Vec<Pid> {
        let listing = std::process::Command::new("/usr/sbin/lsof")
            .args(["-t", "-a", "-d", "cwd", "+D"])
            .arg(self.home())
            .output()
            .unwrap();
        String::from_utf8_lossy(&listing.stdout)
            .lines()
            .map(|pid| Pid::from_raw(pid.parse().unwrap()))
            .collect()
    }
}

fn living(pid: Pid) -> Option<LivingProcess> {
    if Kernel.process(pid)?.zombie {
        return None;
    }
    Some(LivingProcess {
        pid: pid.as_raw(),
        command_line: Kernel.command_line(pid).unwrap_or_default().join(" "),
    })
}
