//! Results go to stdout and notes to stderr. Either may have a reader that has stalled or gone.

use std::fmt::Display;
use std::io::{self, ErrorKind, IsTerminal, Write};
use std::os::fd::AsFd;

use anyhow::{Context, Result};
use model::text::escape::plain_lines;
use nix::poll::{PollFd, PollFlags, poll};

/// A note waits this long for a stalled stderr before it is dropped.
const LONGEST_NOTE_WAIT_MS: u8 = 20;

/// Writes a result. Gives false if the reader has gone, which is its right and no error.
pub fn print(text: impl AsRef<str>) -> Result<bool> {
    match write_to_stdout(text.as_ref()) {
        Ok(()) => Ok(true),
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(false),
        Err(error) => Err(error).context("cannot write the result"),
    }
}

fn write_to_stdout(text: &str) -> io::Result<()> {
    let mut stdout = io::stdout();
    stdout.write_all(text.as_bytes())?;
    stdout.flush()
}

pub fn print_json(value: &impl serde::Serialize) -> Result<bool> {
    print(serde_json::to_string(value)? + "\n")
}

/// This is for a verdict, whose exit code must stand even if it cannot be shown.
pub fn print_or_warn(text: impl AsRef<str>) {
    if let Err(error) = print(text) {
        say(format_args!("warning: {error:#}"));
    }
}

/// Writes a note on stderr. It never blocks for long, so a stalled reader cannot delay a deadline.
pub fn say(note: impl Display) {
    if is_writable(io::stderr(), LONGEST_NOTE_WAIT_MS) {
        let line = format!("probe-runner: {}\n", plain_lines(&note.to_string()));
        let _ = io::stderr().write_all(line.as_bytes());
    }
}

/// A stream that cannot be polled counts as writable, so that the write says what is wrong.
pub fn is_writable(stream: impl AsFd, longest_wait_ms: u8) -> bool {
    let mut streams = [PollFd::new(stream.as_fd(), PollFlags::POLLOUT)];
    poll(&mut streams, longest_wait_ms) != Ok(0)
}

pub fn understands_escapes(stream: &impl IsTerminal) -> bool {
    stream.is_terminal() && std::env::var_os("TERM").is_none_or(|term| term != "dumb")
}
