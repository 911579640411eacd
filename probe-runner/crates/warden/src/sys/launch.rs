//! A launch describes a program to start, as plain data that can be sent to a warden.

use std::ffi::OsString;
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use nix::errno::Errno;
use nix::unistd::{AccessFlags, access};
use serde::{Deserialize, Serialize};

use super::platform::own_executable;

const DEFAULT_PATH: &str = "/usr/bin:/bin";

/// This is where a new process stands among sessions and process groups.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Placement {
    /// It gets a new session, with no terminal, no inherited descriptors and default signals.
    Session,
    /// It gets a new process group in the caller's session.
    Group,
    /// It joins this process group of the caller's session, which may own the terminal.
    Join(i32),
}

/// This is a program to start.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Launch {
    pub program: OsString,
    /// The first is the name that the program sees as its own.
    pub arguments: Vec<OsString>,
    /// These are added to the environment that we were started with.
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

    /// Describes a fresh copy of this program, in the role that `argument` names.
    pub fn of_helper(argument: &str) -> io::Result<Self> {
        let command = vec!["probe-runner".into(), argument.into()];
        let mut launch = Self::new(command, Placement::Session);
        launch.program = own_executable()?;
        Ok(launch)
    }

    /// Searches the program's own PATH, which `posix_spawnp` would not.
    pub fn locate(&self) -> Result<PathBuf, Errno> {
        if self.program.is_empty() || self.program.as_bytes().contains(&b'/') {
            return Ok(PathBuf::from(&self.program));
        }
        let mut failure = Errno::ENOENT;
        for folder in std::env::split_paths(&self.search_path()) {
            let candidate = Path::new(".").join(folder).join(&self.program);
            let Ok(found) = candidate.metadata() else {
                continue;
            };
            if found.is_file() && access(&candidate, AccessFlags::X_OK).is_ok() {
                return Ok(candidate);
            }
            failure = Errno::EACCES;
        }
        Err(failure)
    }

    fn search_path(&self) -> OsString {
        match self.env.iter().find(|(name, _)| name == "PATH") {
            Some((_, own)) => own.into(),
            None => std::env::var_os("PATH").unwrap_or_else(|| DEFAULT_PATH.into()),
        }
    }
}
