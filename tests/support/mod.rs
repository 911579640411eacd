//! Runs the real binary in a home of its own, with cron's bare environment, under an independent clock.
#![allow(dead_code, reason = "each test binary uses a part")]

use std::ffi::OsStr;
use std::fs::{self, File, Permissions};
use std::io::Read;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::{LazyLock, mpsc};
use std::time::{Duration, Instant};

use serde_json::Value;
use simulator::{Reply, Request, Simulator};
use wait_timeout::ChildExt;
use warden::sys::{Kernel, Pid, ProcessTable};

pub const BINARY: &str = env!("CARGO_BIN_EXE_probe-runner");
pub const ROOT: &str = env!("CARGO_MANIFEST_DIR");
/// A hang in the product fails a test instead of hanging it.
const OUTER_LIMIT: Duration = Duration::from_secs(40);
/// What a run may take beyond `timeout + kill_after`.
pub const CLEANUP_SLACK: Duration = Duration::from_millis(250);
/// The same, with the 2 s that recording may add.
pub const PROMISED_SLACK: Duration = CLEANUP_SLACK.saturating_add(Duration::from_secs(2));

/// The program in `actor.c`.
pub static ACTOR: LazyLock<PathBuf> = LazyLock::new(|| compile("actor", &[]));

pub fn compile(name: &str, flags: &[&str]) -> PathBuf {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR"));
    let fresh = folder.join(format!("{name}-{}", std::process::id()));
    let source = format!("{ROOT}/tests/support/{name}.c");
    assert!(
        Command::new("cc")
            .args(["-Wall", "-Werror", &source, "-o"])
            .arg(&fresh)
            .args(flags)
            .status()
            .unwrap()
            .success()
    );
    fs::rename(fresh, folder.join(name)).unwrap();
    folder.join(name)
}

pub struct Sandbox {
    home: tempfile::TempDir,
    pub binary: PathBuf,
    pub user: Option<u32>,
    pub env: Vec<(String, String)>,
    pub limit: Duration,
}

impl Sandbox {
    pub fn new() -> Self {
        // Short, for socket paths; with a space and another script, as real homes have.
        let home = tempfile::Builder::new()
            .prefix("pr 测")
            .tempdir_in(Path::new("/tmp").canonicalize().unwrap())
            .unwrap();
        Self {
            home,
            binary: BINARY.into(),
            user: None,
            env: Vec::new(),
            limit: OUTER_LIMIT,
        }
    }

    pub fn with_config(text: &str) -> Self {
        let sandbox = Self::new();
        sandbox.configure(text);
        sandbox
    }

    /// One that permissions apply to, even when the tests run as root.
    pub fn unprivileged() -> Self {
        let mut sandbox = Self::new();
        if is_root() {
            sandbox.user = Some(65_534);
            std::os::unix::fs::chown(sandbox.home(), sandbox.user, sandbox.user).unwrap();
            sandbox.binary = sandbox.adopt(BINARY.as_ref());
        }
        sandbox
    }

    /// Puts a program where this sandbox's user can run it.
    pub fn adopt(&self, program: &Path) -> PathBuf {
        let copy = self.home().join(program.file_name().unwrap());
        // Not `fs::copy`: another test's fork would hold the file open for writing.
        assert!(
            fs::hard_link(program, &copy).is_ok()
                || Command::new("cp")
                    .arg(program)
                    .arg(&copy)
                    .status()
                    .unwrap()
                    .success()
        );
        copy
    }

    pub fn home(&self) -> &Path {
        self.home.path()
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.home().join(name)
    }

    pub fn state(&self) -> PathBuf {
        self.path(".local/state/probe-runner")
    }

    pub fn set(&mut self, name: &str, value: impl ToString) {
        self.env.push((name.to_owned(), value.to_string()));
    }

    pub fn configure(&self, text: &str) {
        self.write(".config/probe-runner/config.toml", text);
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) -> PathBuf {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, content).unwrap();
        path
    }

    pub fn script(&self, name: &str, content: &str) -> PathBuf {
        let path = self.write(name, content);
        fs::set_permissions(&path, Permissions::from_mode(0o755)).unwrap();
        path
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap_or_default()
    }

    pub fn program(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        command
            .env_clear()
            .env("HOME", self.home())
            .env("PATH", "/usr/bin:/bin")
            .env("TZ", "UTC")
            .env("SANDBOX", self.mark());
        command
            .envs(self.env.clone())
            .current_dir(self.home())
            .process_group(0);
        command
            .stdin(Stdio::null())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        self.user
            .into_iter()
            .for_each(|user| _ = command.uid(user).gid(user));
        command
    }

    /// `line` is split as a shell would.
    pub fn command(&self, line: &str) -> Command {
        let mut command = self.program(&self.binary);
        command.args(shlex::split(line).unwrap());
        command
    }

    /// A shell line, in which `$PR` is the binary.
    pub fn shell(&self, script: &str) -> Command {
        let mut command = self.program("/bin/sh");
        command.env("PR", &self.binary).args(["-c", script]);
        command
    }

    pub fn spawn(&self, command: &mut Command) -> Running {
        let mut child = command.spawn().unwrap();
        let streams = [drain(child.stdout.take()), drain(child.stderr.take())];
        Running {
            child,
            streams,
            started: Instant::now(),
            limit: self.limit,
        }
    }

    pub fn start(&self, line: &str) -> Running {
        self.spawn(&mut self.command(line))
    }

    pub fn run(&self, line: &str) -> Finished {
        self.start(line).finish()
    }

    pub fn sh(&self, script: &str) -> Finished {
        self.spawn(&mut self.shell(script)).finish()
    }

    /// Runs `line` for its one record, and checks that the exit code is the record's.
    #[track_caller]
    pub fn record(&self, line: &str) -> Value {
        let finished = self.run(&format!("--format json {line}"));
        let record = finished.json();
        let code = ["ok", "degraded", "failing", "unknown"]
            .iter()
            .position(|status| record["status"] == *status);
        assert_eq!(
            code.map(|code| code as i32),
            Some(finished.code),
            "{finished:?}"
        );
        record
    }

    #[track_caller]
    pub fn expect(&self, line: &str, reason: &str) -> Value {
        let record = self.record(line);
        assert_eq!(record["reason"], reason, "{record:#}");
        record
    }

    /// Newest first.
    pub fn history(&self) -> Vec<Value> {
        self.run("history --limit 0 --format json")
            .exits(0)
            .json_lines()
    }

    pub fn reasons(&self) -> Vec<String> {
        self.history()
            .iter()
            .rev()
            .map(|record| text(&record["reason"]).to_owned())
            .collect()
    }

    /// The pid and command line of every living process that was started from this sandbox.
    pub fn processes(&self) -> Vec<(i32, String)> {
        let is_living = |pid: &Pid| Kernel.process(*pid).is_some_and(|process| !process.zombie);
        let describe = |pid: Pid| {
            (
                pid.as_raw(),
                Kernel.command_line(pid).unwrap_or_default().join(" "),
            )
        };
        self.marked_pids()
            .into_iter()
            .filter(is_living)
            .map(describe)
            .collect()
    }

    #[cfg(target_os = "linux")]
    fn marked_pids(&self) -> Vec<Pid> {
        let mark = format!("SANDBOX={}", self.mark());
        let environment = |pid: &Pid| fs::read(format!("/proc/{pid}/environ")).unwrap_or_default();
        Kernel
            .pids()
            .into_iter()
            .filter(|pid| String::from_utf8_lossy(&environment(pid)).contains(&mark))
            .collect()
    }

    /// macOS hides the environment of its own programs, so there the working directory is the mark.
    #[cfg(target_os = "macos")]
    fn marked_pids(&self) -> Vec<Pid> {
        let listing = Command::new("/usr/sbin/lsof")
            .args(["-t", "-a", "-d", "cwd", "+D"])
            .arg(self.home())
            .output()
            .unwrap();
        String::from_utf8_lossy(&listing.stdout)
            .lines()
            .map(|pid| Pid::from_raw(pid.parse().unwrap()))
            .collect()
    }

    /// Ends what a test left on purpose, and gives the command lines.
    pub fn kill_survivors(&self) -> Vec<String> {
        let survivors = self.processes();
        for (pid, _) in &survivors {
            warden::sys::send_signal(*pid, nix::libc::SIGKILL);
        }
        survivors.into_iter().map(|(_, line)| line).collect()
    }

    /// Every actor holds a lock on `alive`, which shows even those too short-lived for a listing.
    pub fn is_deserted(&self) -> bool {
        File::open(self.path("alive"))
            .ok()
            .is_none_or(|file| file.try_lock().is_ok())
            && self.processes().is_empty()
    }

    #[track_caller]
    pub fn assert_deserted(&self) {
        assert!(self.is_deserted(), "survivors: {:?}", self.processes());
    }

    #[track_caller]
    pub fn await_file(&self, name: &str) {
        wait_until(name, || self.path(name).exists());
    }

    /// Whether any file in the state folder holds this text.
    pub fn has_stored(&self, needle: &str) -> bool {
        self.spawn(
            self.program("grep")
                .args(["-rqaF", "--", needle])
                .arg(self.state()),
        )
        .finish()
        .code
            == 0
    }

    fn mark(&self) -> String {
        format!(
            "{:x}",
            warden::id::stable_hash(&self.home().to_string_lossy())
        )
    }
}

pub struct Running {
    pub child: Child,
    streams: [mpsc::Receiver<Vec<u8>>; 2],
    started: Instant,
    limit: Duration,
}

impl Running {
    pub fn pid(&self) -> i32 {
        self.child.id() as i32
    }

    pub fn signal(&self, signal: i32) {
        warden::sys::send_signal(self.pid(), signal);
    }

    /// Waits for the exit and for the end of both pipes.
    #[track_caller]
    pub fn finish(mut self) -> Finished {
        let status = self
            .child
            .wait_timeout(self.limit)
            .unwrap()
            .expect("it outlived the test's own clock");
        let [bytes, stderr] = [0, 1].map(|stream| {
            self.streams[stream]
                .recv_timeout(Duration::from_secs(15))
                .expect("something still holds the pipe")
        });
        let (stdout, stderr) = (
            String::from_utf8_lossy(&bytes).into_owned(),
            String::from_utf8_lossy(&stderr).into_owned(),
        );
        Finished {
            code: status.code().unwrap_or_else(|| -status.signal().unwrap()),
            stdout,
            stderr,
            bytes,
            took: self.started.elapsed(),
        }
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

pub struct Finished {
    /// Negative for death by a signal.
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
    pub bytes: Vec<u8>,
    pub took: Duration,
}

impl std::fmt::Debug for Finished {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(
            formatter,
            "exit {} after {:?}\n--- stdout\n{:.6000}\n--- stderr\n{:.6000}",
            self.code, self.took, self.stdout, self.stderr
        )
    }
}

impl Finished {
    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, code, "{self:?}");
        self
    }

    /// On either stream.
    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        assert!(
            self.stdout.contains(text) || self.stderr.contains(text),
            "no {text:?} in {self:?}"
        );
        self
    }

    #[track_caller]
    pub fn never_says(self, text: &str) -> Self {
        assert!(
            !self.stdout.contains(text) && !self.stderr.contains(text),
            "{text:?} in {self:?}"
        );
        self
    }

    #[track_caller]
    pub fn says_nothing(self) -> Self {
        assert!(self.stdout.is_empty() && self.stderr.is_empty(), "{self:?}");
        self
    }

    /// Within the promised bound for a run whose timeout and kill delay add up to `milliseconds`.
    #[track_caller]
    pub fn bounded_by(self, milliseconds: u64) -> Self {
        assert!(
            self.took <= Duration::from_millis(milliseconds) + PROMISED_SLACK,
            "{self:?}"
        );
        self
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error}: {self:?}"))
    }

    pub fn json_lines(&self) -> Vec<Value> {
        self.stdout
            .lines()
            .map(|line| serde_json::from_str(line).unwrap())
            .collect()
    }
}

fn drain(stream: Option<impl Read + Send + 'static>) -> mpsc::Receiver<Vec<u8>> {
    let (sender, receiver) = mpsc::channel();
    std::thread::spawn(move || {
        let mut bytes = Vec::new();
        stream
            .into_iter()
            .for_each(|mut stream| _ = stream.read_to_end(&mut bytes));
        let _ = sender.send(bytes);
    });
    receiver
}

#[track_caller]
pub fn wait_until(what: &str, condition: impl FnMut() -> bool) {
    wait_for(OUTER_LIMIT, what, condition);
}

#[track_caller]
pub fn wait_for(limit: Duration, what: &str, mut condition: impl FnMut() -> bool) {
    let give_up = Instant::now() + limit;
    while !condition() {
        assert!(Instant::now() < give_up, "gave up waiting for {what}");
        std::thread::sleep(Duration::from_millis(10));
    }
}

pub fn serve(script: impl Fn(&Request) -> Reply + Send + Sync + 'static) -> Simulator {
    Simulator::bind(0, None, script).unwrap()
}

/// An address on which nothing listens. Only root could.
pub const CLOSED_URL: &str = "http://127.0.0.1:1/v1";

pub fn is_root() -> bool {
    nix::unistd::geteuid().is_root()
}

#[track_caller]
pub fn text(value: &Value) -> &str {
    value
        .as_str()
        .unwrap_or_else(|| panic!("{value} is not text"))
}

#[track_caller]
pub fn assert_mentions(value: &Value, part: &str) {
    assert!(text(value).contains(part), "no {part:?} in {value}");
}

/// One field of each item.
pub fn column<'a>(items: &'a Value, field: &str) -> Vec<&'a str> {
    items
        .as_array()
        .unwrap()
        .iter()
        .map(|item| text(&item[field]))
        .collect()
}

pub fn minutes_ago(minutes: i64) -> jiff::Timestamp {
    jiff::Timestamp::now() - jiff::SignedDuration::from_mins(minutes)
}

/// A line for `history --import`.
pub fn past_run(probe: &str, reason: &str, minutes: i64) -> String {
    let record = serde_json::json!({"schema": 1, "id": format!("{probe}-{minutes}"), "probe": probe, "kind": "command", "reason": reason, "started_at": minutes_ago(minutes), "duration_ms": minutes});
    format!("{record}\n")
}
