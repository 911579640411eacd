//! The `docker-exec` probe passes a command's output on as its own.

use std::io::{self, Write};
use std::path::Path;

use model::expect::Stream;
use model::finding::{Failure, Finding};
use model::reason::Reason;
use warden::files;

use super::sentry::run_under_sentry;
use super::spec::{Spec, TimeLimits};
use crate::reporter::Reporter;

/// The sentry reads its input a byte at a time.
const LARGEST_STDIN: u64 = files::MIB;

pub async fn run(
    spec: &Spec,
    time_limits: TimeLimits,
    reporter: &Reporter,
) -> Result<Finding, Failure> {
    let stdin = match &spec.stdin_file {
        Some(path) => read_stdin_file(path)?,
        None => Vec::new(),
    };
    let exit_code = run_under_sentry(spec, &stdin, time_limits, reporter, pass_on).await?;
    // The supervisor judges the exit code, as it does a command's.
    Ok(Finding::new(Reason::Ok, format!("exit code {exit_code}")))
}

fn read_stdin_file(path: &Path) -> Result<Vec<u8>, Failure> {
    files::read_bytes(path, LARGEST_STDIN).map_err(|error| {
        let name = path.display();
        Failure::config(format!("cannot read stdin_file {name}: {error}"))
    })
}

fn pass_on(stream: Stream, bytes: &[u8]) {
    // The write fails only when the supervisor has gone, and then nobody is left to tell.
    let _ = match stream {
        Stream::Stdout => write_now(io::stdout(), bytes),
        Stream::Stderr => write_now(io::stderr(), bytes),
    };
}

fn write_now(mut writer: impl Write, bytes: &[u8]) -> io::Result<()> {
    writer.write_all(bytes)?;
    writer.flush()
}
