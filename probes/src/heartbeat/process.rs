//! The third signal: is the job's process there?

use std::io::ErrorKind;
use std::path::Path;
use std::time::Duration;

use regex::bytes::Regex;

use crate::sys::{self, Pid, Process};
use crate::{Finding, files};

/// Allows for a clock that was adjusted since the pid file was written.
const CLOCK_SLACK: Duration = Duration::from_secs(60);

/// How long a shell may take to start a pipeline, in the hundredths of a second of `Process::started`.
const PIPELINE_START: u64 = 25;

pub struct Liveness {
    pub alive: bool,
    pub evidence: String,
}

/// Command lines are not quoted in the evidence, since they may hold secrets.
pub fn matching(pattern: &Regex) -> Liveness {
    let lineage: Vec<_> =
        std::iter::successors(sys::process(nix::unistd::getpid()), |process| sys::process(process.parent)).collect();
    // By command line, so that the subshells of the shell that started us are left out with it.
    let ours: Vec<_> = lineage.iter().filter_map(|process| sys::command_line(process.pid)).collect();
    let runs_us = |line: &[String]| {
        let program = if line.get(1).is_some_and(|option| option == "-c") { line.get(2) } else { line.first() };
        program.is_some_and(|text| text.split_whitespace().any(|word| word.rsplit('/').next() == Some("probe-runner")))
    };
    let reads_us = |process: &Process| lineage.iter().any(|ancestor| follows_in_pipeline(process, ancestor));
    let found = sys::processes().into_iter().filter(|process| !process.zombie && !reads_us(process)).find(|process| {
        let line = sys::command_line(process.pid).unwrap_or_default();
        !line.is_empty() && pattern.is_match(line.join(" ").as_bytes()) && !ours.contains(&line) && !runs_us(&line)
    });
    match found {
        Some(process) => Liveness { alive: true, evidence: format!("process {} matches '{pattern}'", process.pid) },
        None => Liveness { alive: false, evidence: format!("no process matches '{pattern}'") },
    }
}

/// As `tee inbox.log` does in `probe-runner run inbox | tee inbox.log`: the shell forks it next, into the same group.
fn follows_in_pipeline(process: &Process, earlier: &Process) -> bool {
    (process.parent, process.group) == (earlier.parent, earlier.group)
        && process.pid > earlier.pid
        && process.started.abs_diff(earlier.started) <= PIPELINE_START
}

pub fn in_pid_file(path: &Path) -> Result<Liveness, Finding> {
    let gone = |evidence| Ok(Liveness { alive: false, evidence });
    let bad =
        |cause: &dyn std::fmt::Display| Finding::config(format!("cannot read a pid from {}: {cause}", path.display()));
    let text = match files::read_text(path, 64 << 10) {
        Err(error) if error.kind() == ErrorKind::NotFound => return gone(format!("no pid file at {}", path.display())),
        text => text.map_err(|error| bad(&error))?,
    };
    let in_json = || serde_json::from_str::<serde_json::Value>(&text).ok()?["pid"].as_i64()?.try_into().ok();
    let pid = text.split_whitespace().next().and_then(|word| word.parse().ok()).or_else(in_json).filter(|pid| *pid > 0);
    let pid = Pid::from_raw(pid.ok_or_else(|| bad(&"it does not start with a number"))?);
    let file_age =
        path.metadata().ok().and_then(|metadata| metadata.modified().ok()?.elapsed().ok()).unwrap_or_default();
    match sys::process(pid).filter(|process| !process.zombie) {
        Some(process) if sys::age_of(&process) + CLOCK_SLACK < file_age => {
            gone(format!("pid {pid} now belongs to a newer process"))
        }
        Some(_) => Ok(Liveness { alive: true, evidence: format!("process {pid} is alive") }),
        None => gone(format!("process {pid} is gone")),
    }
}
