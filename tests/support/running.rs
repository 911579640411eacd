//! A command runs under the test's own clock, and is killed if the test lets go of it.

use std::io::Read;
use std::os::unix::process::ExitStatusExt;
use std::process::{Child, Command};
use std::sync::mpsc::{self, Receiver};
use std::thread;
use std::time::{Duration, Instant};

use wait_timeout::ChildExt;
use warden::sys::send_signal;

use super::finished::Finished;

/// A pipe must close within this time of the command's exit.
const PIPE_LIMIT: Duration = Duration::from_secs(15);

pub struct Running {
    command: String,
    child: Child,
    stdout: Capture,
    stderr: Capture,
    started: Instant,
    limit: Duration,
}

impl Running {
    pub(super) fn spawn(command: &mut Command, limit: Duration) -> Self {
        let mut child = command.spawn().unwrap();
        Self {
            command: format!("{command:?}"),
            stdout: Capture::start(child.stdout.take()),
            stderr: Capture::start(child.stderr.take()),
            child,
            started: Instant::now(),
            limit,
        }
    }

    pub fn pid(&self) -> i32 {
        self.child.id().cast_signed()
    }

    pub fn signal(&self, signal: i32) {
        send_signal(self.pid(), signal);
    }

    pub fn signal_group(&self, signal: i32) {
        send_signal(-self.pid(), signal);
    }

    pub fn has_exited(&mut self) -> bool {
        self.child.try_wait().unwrap().is_some()
    }

    /// Waits for the exit and for the end of both pipes.
    #[track_caller]
    pub fn finish(mut self) -> Finished {
        let Some(status) = self.child.wait_timeout(self.limit).unwrap() else {
            panic!("it outlived the test's own clock: {}", self.command);
        };
        let stdout = self.stdout.finish();
        let stderr = self.stderr.finish();
        Finished {
            command: self.command.clone(),
            code: status.code().unwrap_or_else(|| -status.signal().unwrap()),
            stdout: String::from_utf8_lossy(&stdout).into_owned(),
            stderr: String::from_utf8_lossy(&stderr).into_owned(),
            raw_stdout: stdout,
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

/// A thread reads each pipe, so that the command never waits for room in it.
struct Capture {
    bytes: Receiver<Vec<u8>>,
}

impl Capture {
    /// There is no pipe where the test has sent the stream elsewhere.
    fn start(pipe: Option<impl Read + Send + 'static>) -> Self {
        let (sender, receiver) = mpsc::channel();
        thread::spawn(move || {
            let mut bytes = Vec::new();
            if let Some(mut pipe) = pipe {
                let _ = pipe.read_to_end(&mut bytes);
            }
            let _ = sender.send(bytes);
        });
        Self { bytes: receiver }
    }

    #[track_caller]
    fn finish(&self) -> Vec<u8> {
        self.bytes
            .recv_timeout(PIPE_LIMIT)
            .expect("something still holds the pipe")
    }
}
