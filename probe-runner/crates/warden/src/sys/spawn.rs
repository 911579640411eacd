use std::ffi::{CString, OsStr, OsString};
use std::io::Read;
use std::os::fd::{AsRawFd, BorrowedFd, RawFd};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};

use nix::errno::Errno;
use nix::spawn::{PosixSpawnAttr, PosixSpawnFileActions, PosixSpawnFlags, posix_spawn};
use nix::sys::signal::{SigSet, Signal};
use nix::unistd::{AccessFlags, ForkResult, Pid, access};
use serde::{Deserialize, Serialize};

const DEFAULT_PATH: &str = "/usr/bin:/bin";

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Placement {
    /// A new session, with no terminal, no inherited descriptors and default signals.
    Session,
    /// A new process group in the caller's session.
    Group,
    /// This process group of the caller's session, which may own the terminal.
    Join(i32),
}

/// A program to start.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Launch {
    pub program: OsString,
    /// Including the name that the program sees as its own.
    pub arguments: Vec<OsString>,
    /// Added to the environment that we were started with.
    pub env: Vec<(String, String)>,
    pub cwd: Option<PathBuf>,
    pub placement: Placement,
}

impl Launch {
    /// `command` is a program and its arguments, and must not be empty.
    pub fn new(command: Vec<OsString>, placement: Placement) -> Self {
        Self {
            program: command[0].clone(),
            arguments: command,
            env: Vec::new(),
            cwd: None,
            placement,
        }
    }

    /// A fresh copy of this program, in the role that `argument` names.
    pub fn of_helper(argument: &str) -> std::io::Result<Self> {
        let named = Self::new(
            vec!["probe-runner".into(), argument.into()],
            Placement::Session,
        );
        Ok(Self {
            program: super::own_executable()?,
            ..named
        })
    }

    /// Starts the program with each of `descriptors` under the number that is paired with it. `default_signal` is
    /// delivered even if our caller ignored it. With a `cwd`, this changes the working directory meanwhile, so the
    /// process must have one thread.
    pub fn spawn(
        &self,
        descriptors: &[(RawFd, BorrowedFd)],
        default_signal: i32,
    ) -> Result<Pid, Errno> {
        let mut actions = PosixSpawnFileActions::init()?;
        for (number, descriptor) in descriptors {
            actions.add_dup2(descriptor.as_raw_fd(), *number)?;
        }
        let attributes = self.attributes(default_signal)?;
        let Some(cwd) = &self.cwd else {
            return self.spawn_here(&actions, &attributes);
        };
        let previous = std::env::current_dir();
        nix::unistd::chdir(cwd)?;
        let pid = self.spawn_here(&actions, &attributes);
        let _ = std::env::set_current_dir(previous.unwrap_or_else(|_| "/".into()));
        pid
    }

    fn attributes(&self, default_signal: i32) -> Result<PosixSpawnAttr, Errno> {
        let mut attributes = PosixSpawnAttr::init()?;
        let mut defaults = SigSet::all();
        let placed = match self.placement {
            Placement::Session => PosixSpawnFlags::from_bits_retain(super::platform::SPAWN_SETSID),
            Placement::Group | Placement::Join(_) => {
                attributes.set_pgroup(Pid::from_raw(
                    if let Placement::Join(group) = self.placement {
                        group
                    } else {
                        0
                    },
                ))?;
                // We ignore these two ourselves. Any other ignored signal is the caller's choice, and is passed on.
                let ours = [libc::SIGPIPE, libc::SIGXFSZ]
                    .into_iter()
                    .filter(|signal| !super::was_ignored(*signal));
                defaults = ours
                    .chain([default_signal])
                    .filter_map(|signal| Signal::try_from(signal).ok())
                    .collect();
                PosixSpawnFlags::POSIX_SPAWN_SETPGROUP
            }
        };
        defaults.remove(Signal::SIGKILL);
        defaults.remove(Signal::SIGSTOP);
        attributes.set_sigdefault(&defaults)?;
        attributes.set_sigmask(&SigSet::empty())?;
        attributes.set_flags(
            placed
                | PosixSpawnFlags::POSIX_SPAWN_SETSIGDEF
                | PosixSpawnFlags::POSIX_SPAWN_SETSIGMASK,
        )?;
        Ok(attributes)
    }

    fn spawn_here(
        &self,
        actions: &PosixSpawnFileActions,
        attributes: &PosixSpawnAttr,
    ) -> Result<Pid, Errno> {
        let c_string = |bytes: Vec<u8>| CString::new(bytes).map_err(|_| Errno::EINVAL);
        let inherited = std::env::vars_os()
            .filter(|(name, _)| !self.env.iter().any(|(set, _)| name == set.as_str()));
        let env = inherited.chain(
            self.env
                .iter()
                .map(|(name, value)| (name.into(), value.into())),
        );
        let env =
            env.map(|(name, value)| c_string([name.as_bytes(), b"=", value.as_bytes()].concat()));
        let env = env.collect::<Result<Vec<_>, _>>()?;
        let arguments = self
            .arguments
            .iter()
            .map(|argument| c_string(argument.as_bytes().to_vec()));
        let mut arguments = arguments.collect::<Result<Vec<_>, _>>()?;
        let path = self.locate()?;
        match posix_spawn(&path, actions, attributes, &arguments, &env) {
            // A script with no `#!` line, which `execvp` would hand to the shell too.
            Err(Errno::ENOEXEC) => {
                arguments.splice(
                    ..1,
                    [
                        c"sh".to_owned(),
                        c_string(path.into_os_string().into_vec())?,
                    ],
                );
                posix_spawn("/bin/sh", actions, attributes, &arguments, &env)
            }
            result => result,
        }
    }

    /// Searches the program's own PATH, which `posix_spawnp` would not.
    pub fn locate(&self) -> Result<PathBuf, Errno> {
        if self.program.is_empty() || self.program.as_bytes().contains(&b'/') {
            return Ok(PathBuf::from(&self.program));
        }
        let own = self
            .env
            .iter()
            .find(|(name, _)| name == "PATH")
            .map(|(_, path)| OsString::from(path));
        let search = own.or_else(|| std::env::var_os("PATH"));
        let mut failure = Errno::ENOENT;
        for folder in std::env::split_paths(search.as_deref().unwrap_or(OsStr::new(DEFAULT_PATH))) {
            let candidate = Path::new(".").join(folder).join(&self.program);
            match candidate.metadata() {
                Ok(found) if found.is_file() && access(&candidate, AccessFlags::X_OK).is_ok() => {
                    return Ok(candidate);
                }
                Ok(_) => failure = Errno::EACCES,
                Err(_) => {}
            }
        }
        Err(failure)
    }
}

/// Runs `child` in a copy of this process, which must not have started a thread yet.
pub fn fork_into(child: impl FnOnce()) -> Result<Pid, Errno> {
    // SAFETY: with one thread, no lock can be held across the fork.
    match unsafe { nix::unistd::fork() }? {
        ForkResult::Parent { child } => Ok(child),
        ForkResult::Child => {
            let failed = std::panic::catch_unwind(std::panic::AssertUnwindSafe(child)).is_err();
            // SAFETY: ends the copy without running the parent's destructors or flushing its buffers.
            unsafe { libc::_exit(failed.into()) }
        }
    }
}

/// A new process group, held open by a child of ours until this is dropped. A program that joins it does not lead it,
/// and so may start a session, as it may under GNU `timeout`.
pub struct EmptyGroup {
    pub id: Pid,
    holder_alive: Option<std::io::PipeWriter>,
}

impl EmptyGroup {
    /// The process must have one thread.
    pub fn create() -> Result<Self, Errno> {
        let (mut released, holder_alive) = std::io::pipe().map_err(|_| Errno::last())?;
        let mut holder_alive = Some(holder_alive);
        let id = fork_into(|| {
            holder_alive = None;
            let _ = released.read(&mut [0]);
        })?;
        let group = Self { id, holder_alive };
        nix::unistd::setpgid(id, id)?;
        Ok(group)
    }
}

impl Drop for EmptyGroup {
    fn drop(&mut self) {
        self.holder_alive = None;
        // The program may have stopped its whole group already.
        super::send_signal(self.id.as_raw(), libc::SIGKILL);
        let _ = nix::sys::wait::waitpid(self.id, None);
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Exit {
    Exited(i32),
    Signalled(i32),
}

pub enum Reaped {
    Child(Pid, Exit),
    NoneEnded,
    NoChildren,
}

/// Collects one ended child without waiting. nix's `waitpid` cannot report a real-time signal.
pub fn reap(child: Option<Pid>) -> Reaped {
    let mut status = 0;
    // SAFETY: writes only to `status`.
    match unsafe { libc::waitpid(child.map_or(-1, Pid::as_raw), &mut status, libc::WNOHANG) } {
        0 => Reaped::NoneEnded,
        -1 => Reaped::NoChildren,
        pid if libc::WIFSIGNALED(status) => {
            Reaped::Child(Pid::from_raw(pid), Exit::Signalled(libc::WTERMSIG(status)))
        }
        pid => Reaped::Child(Pid::from_raw(pid), Exit::Exited(libc::WEXITSTATUS(status))),
    }
}
