//! A sandbox is a temporary home, and the way to run commands in it.

use std::ffi::OsStr;
use std::fmt::Display;
use std::fs::{self, Permissions};
use std::os::unix::fs::{PermissionsExt, chown};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Duration;

use tempfile::TempDir;

use super::finished::Finished;
use super::repository::BINARY;
use super::running::Running;
use super::waiting::{OUTER_LIMIT, wait_until};

const NOBODY: u32 = 65_534;

pub struct Sandbox {
    home: TempDir,
    user: Option<u32>,
    variables: Vec<(String, String)>,
    pub binary: PathBuf,
    /// A command that lasts longer than this fails the test.
    pub limit: Duration,
}

impl Sandbox {
    pub fn new() -> Self {
        // The path is short, for sockets. It has a space and another script, as real homes have.
        let parent = Path::new("/tmp").canonicalize().unwrap();
        Self {
            home: TempDir::with_prefix_in("pr 测", parent).unwrap(),
            user: None,
            variables: Vec::new(),
            binary: BINARY.into(),
            limit: OUTER_LIMIT,
        }
    }

    pub fn with_config(text: &str) -> Self {
        let sandbox = Self::new();
        sandbox.configure(text);
        sandbox
    }

    /// Makes a sandbox that permissions apply to, even when the tests run as root.
    pub fn unprivileged() -> Self {
        let mut sandbox = Self::new();
        if is_root() {
            sandbox.user = Some(NOBODY);
            chown(sandbox.home(), Some(NOBODY), Some(NOBODY)).unwrap();
            sandbox.binary = sandbox.adopt(BINARY.as_ref());
        }
        sandbox
    }

    /// Sets an environment variable for every later command.
    pub fn set(&mut self, name: &str, value: impl Display) {
        self.variables.push((name.to_owned(), value.to_string()));
    }

    pub fn home(&self) -> &Path {
        self.home.path()
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.home().join(name)
    }

    pub fn has(&self, name: &str) -> bool {
        self.path(name).exists()
    }

    /// A missing file reads as empty.
    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap_or_default()
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) -> PathBuf {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, content).unwrap();
        path
    }

    pub fn configure(&self, text: &str) {
        self.write(".config/probe-runner/config.toml", text);
    }

    /// Writes a file that may be run.
    pub fn script(&self, name: &str, content: &str) -> PathBuf {
        let path = self.write(name, content);
        fs::set_permissions(&path, Permissions::from_mode(0o755)).unwrap();
        path
    }

    /// Puts a program where this sandbox's user can run it.
    pub fn adopt(&self, program: &Path) -> PathBuf {
        let copy = self.home().join(program.file_name().unwrap());
        if fs::hard_link(program, &copy).is_err() {
            // With `fs::copy`, another test's fork would hold the file open for writing.
            let status = Command::new("cp").arg(program).arg(&copy).status();
            assert!(status.unwrap().success());
        }
        copy
    }

    #[track_caller]
    pub fn await_file(&self, name: &str) {
        wait_until(name, || self.has(name));
    }

    /// Runs the binary to its end. `line` is split as a shell would split it.
    pub fn run(&self, line: &str) -> Finished {
        self.start(line).finish()
    }

    pub fn start(&self, line: &str) -> Running {
        self.spawn(&mut self.command(line))
    }

    /// Runs a shell script to its end. In it, `$PR` is the binary.
    pub fn sh(&self, script: &str) -> Finished {
        self.start_sh(script).finish()
    }

    pub fn start_sh(&self, script: &str) -> Running {
        self.spawn(&mut self.shell(script))
    }

    pub fn spawn(&self, command: &mut Command) -> Running {
        Running::spawn(command, self.limit)
    }

    /// Prepares what [`Self::run`] would run.
    pub fn command(&self, line: &str) -> Command {
        let mut command = self.program(&self.binary);
        command.args(shlex::split(line).unwrap());
        command
    }

    /// Prepares what [`Self::sh`] would run.
    pub fn shell(&self, script: &str) -> Command {
        let mut command = self.program("/bin/sh");
        command.env("PR", &self.binary).args(["-c", script]);
        command
    }

    /// Prepares any program to run in this home, in a process group of its own.
    pub fn program(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        command
            .env_clear()
            .env("HOME", self.home())
            .env("PATH", "/usr/bin:/bin")
            .env("TZ", "UTC")
            .env("SANDBOX", self.mark())
            .envs(self.variables.clone())
            .current_dir(self.home())
            .process_group(0)
            .stdin(Stdio::null())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        if let Some(user) = self.user {
            command.uid(user).gid(user);
        }
        command
    }

    /// Every process of this sandbox inherits this, so that survivors can be found.
    pub(super) fn mark(&self) -> String {
        let home = self.home().to_string_lossy();
        format!("{:x}", warden::id::stable_hash(&home))
    }
}

pub fn is_root() -> bool {
    nix::unistd::geteuid().is_root()
}
