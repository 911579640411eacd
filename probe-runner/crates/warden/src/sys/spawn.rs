//! Programs are started with `posix_spawn`, which unlike `std::process` can place descriptors, sessions and signals
//! without a fork.

use std::ffi::{CString, OsStr};
use std::os::fd::{AsRawFd, BorrowedFd, RawFd};
use std::os::unix::ffi::OsStrExt;

use nix::errno::Errno;
use nix::spawn::{PosixSpawnAttr, PosixSpawnFileActions, PosixSpawnFlags, posix_spawn};
use nix::sys::signal::{SigSet, Signal};
use nix::unistd::Pid;

use super::dispositions::was_ignored;
use super::helper_process::HelperProcess;
use super::launch::{Launch, Placement};
use super::platform::SPAWN_SETSID;

/// We ignore these two ourselves. Any other ignored signal is the caller's choice, and is passed on.
const IGNORED_BY_US: [Signal; 2] = [Signal::SIGPIPE, Signal::SIGXFSZ];

/// A new process gets `descriptor` under `number`.
pub struct Redirection<'a> {
    pub number: RawFd,
    pub descriptor: BorrowedFd<'a>,
}

impl Launch {
    /// Starts the program in its `cwd`. That changes our own working directory meanwhile, which only a helper can
    /// afford. `default_signal` is delivered even if our caller ignored it.
    pub(crate) fn spawn(
        &self,
        _: &HelperProcess,
        redirections: &[Redirection],
        default_signal: i32,
    ) -> Result<Pid, Errno> {
        let Some(cwd) = &self.cwd else {
            return self.spawn_here(redirections, Some(default_signal));
        };
        let previous = std::env::current_dir().unwrap_or_else(|_| "/".into());
        nix::unistd::chdir(cwd)?;
        let spawned = self.spawn_here(redirections, Some(default_signal));
        let _ = std::env::set_current_dir(previous);
        spawned
    }

    /// Starts the program in our own working directory, whatever its `cwd` says.
    pub(crate) fn spawn_here(
        &self,
        redirections: &[Redirection],
        default_signal: Option<i32>,
    ) -> Result<Pid, Errno> {
        let actions = file_actions(redirections)?;
        let attributes = attributes(self.placement, default_signal)?;
        let environment = self.environment()?;
        let mut arguments = self
            .arguments
            .iter()
            .map(c_string)
            .collect::<Result<Vec<_>, _>>()?;
        let path = self.locate()?;
        let spawned = posix_spawn(&path, &actions, &attributes, &arguments, &environment);
        if spawned != Err(Errno::ENOEXEC) {
            return spawned;
        }
        // It is a script with no `#!` line, which `execvp` would hand to the shell too.
        arguments.splice(..1, [c"sh".to_owned(), c_string(path)?]);
        posix_spawn("/bin/sh", &actions, &attributes, &arguments, &environment)
    }

    fn environment(&self) -> Result<Vec<CString>, Errno> {
        let mut assignments = Vec::new();
        for (name, value) in std::env::vars_os() {
            let is_replaced = self.env.iter().any(|(own, _)| name == own.as_str());
            if !is_replaced {
                assignments.push(assignment(name.as_bytes(), value.as_bytes())?);
            }
        }
        for (name, value) in &self.env {
            assignments.push(assignment(name.as_bytes(), value.as_bytes())?);
        }
        Ok(assignments)
    }
}

fn file_actions(redirections: &[Redirection]) -> Result<PosixSpawnFileActions, Errno> {
    let mut actions = PosixSpawnFileActions::init()?;
    for redirection in redirections {
        actions.add_dup2(redirection.descriptor.as_raw_fd(), redirection.number)?;
    }
    Ok(actions)
}

fn attributes(placement: Placement, default_signal: Option<i32>) -> Result<PosixSpawnAttr, Errno> {
    let mut attributes = PosixSpawnAttr::init()?;
    let placement_flag = match placement {
        Placement::Session => PosixSpawnFlags::from_bits_retain(SPAWN_SETSID),
        Placement::Group => {
            attributes.set_pgroup(Pid::from_raw(0))?;
            PosixSpawnFlags::POSIX_SPAWN_SETPGROUP
        }
        Placement::Join(group) => {
            attributes.set_pgroup(Pid::from_raw(group))?;
            PosixSpawnFlags::POSIX_SPAWN_SETPGROUP
        }
    };
    attributes.set_sigdefault(&signals_to_reset(placement, default_signal))?;
    attributes.set_sigmask(&SigSet::empty())?;
    let signal_flags =
        PosixSpawnFlags::POSIX_SPAWN_SETSIGDEF | PosixSpawnFlags::POSIX_SPAWN_SETSIGMASK;
    attributes.set_flags(placement_flag | signal_flags)?;
    Ok(attributes)
}

fn signals_to_reset(placement: Placement, default_signal: Option<i32>) -> SigSet {
    let mut signals = match placement {
        Placement::Session => SigSet::all(),
        Placement::Group | Placement::Join(_) => IGNORED_BY_US
            .into_iter()
            .filter(|signal| !was_ignored(*signal as i32))
            .collect(),
    };
    if let Some(Ok(signal)) = default_signal.map(Signal::try_from) {
        signals.add(signal);
    }
    signals.remove(Signal::SIGKILL);
    signals.remove(Signal::SIGSTOP);
    signals
}

fn assignment(name: &[u8], value: &[u8]) -> Result<CString, Errno> {
    CString::new([name, b"=", value].concat()).map_err(|_| Errno::EINVAL)
}

fn c_string(text: impl AsRef<OsStr>) -> Result<CString, Errno> {
    CString::new(text.as_ref().as_bytes()).map_err(|_| Errno::EINVAL)
}
