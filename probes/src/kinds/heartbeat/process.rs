//! The third signal is whether the job's process is there.

use std::fmt::Display;
use std::io::ErrorKind;
use std::iter;
use std::path::Path;
use std::time::Duration;

use model::finding::Failure;
use model::reason::Reason;
use regex::bytes::Regex;
use serde_json::Value;
use warden::files;
use warden::liveness::is_running;
use warden::sys::{self, Kernel, Pid, ProcessEntry, ProcessTable};

const LARGEST_PID_FILE: u64 = 64 << 10;
/// This allows for a clock that was adjusted since the pid file was written.
const CLOCK_SLACK: Duration = Duration::from_mins(1);
/// A shell may take this long to start a pipeline, in the hundredths of a second of `ProcessEntry::started`.
const PIPELINE_START: u64 = 25;

pub struct Liveness {
    pub alive: bool,
    pub evidence: String,
}

impl Liveness {
    fn alive(evidence: String) -> Self {
        Self {
            alive: true,
            evidence,
        }
    }

    fn gone(evidence: String) -> Self {
        Self {
            alive: false,
            evidence,
        }
    }
}

/// Command lines are not quoted in the evidence, since they may hold secrets.
pub fn matching(pattern: &Regex) -> Result<Liveness, Failure> {
    matching_in(&Kernel, Pid::this(), pattern)
}

fn matching_in(table: &dyn ProcessTable, own: Pid, pattern: &Regex) -> Result<Liveness, Failure> {
    let lineage = Lineage::of(table, own);
    // A system that hides other users' processes hides the first one too.
    let mut are_some_hidden = table.process(Pid::from_raw(1)).is_none();
    for pid in table.pids().into_iter().filter(|pid| pid.as_raw() > 0) {
        let Some(process) = table.process(pid) else {
            continue;
        };
        if process.zombie || lineage.includes(&process) {
            continue;
        }
        let Ok(line) = table.command_line(pid) else {
            are_some_hidden = true;
            continue;
        };
        let is_match = !line.is_empty() && pattern.is_match(line.join(" ").as_bytes());
        if is_match && !lineage.command_lines.contains(&line) && !runs_us(&line) {
            return Ok(Liveness::alive(format!(
                "process {pid} matches '{pattern}'"
            )));
        }
    }
    if are_some_hidden {
        let summary =
            format!("no process that we may see matches '{pattern}', and other users' are hidden");
        return Err(Failure::new(Reason::ProbeError, summary)
            .advise("Use a pid_file, or probe as the job's user."));
    }
    Ok(Liveness::gone(format!("no process matches '{pattern}'")))
}

/// Our own process and its ancestors may well mention the pattern, and are never the job.
struct Lineage {
    processes: Vec<ProcessEntry>,
    /// The subshells of the shell that started us are known by its command line.
    command_lines: Vec<Vec<String>>,
}

impl Lineage {
    fn of(table: &dyn ProcessTable, pid: Pid) -> Self {
        let processes: Vec<_> =
            iter::successors(table.process(pid), |child| parent_of(table, child)).collect();
        let command_lines = processes
            .iter()
            .filter_map(|process| table.command_line(process.pid).ok())
            .collect();
        Self {
            processes,
            command_lines,
        }
    }

    /// The processes that our output is piped to count too.
    fn includes(&self, process: &ProcessEntry) -> bool {
        self.processes
            .iter()
            .any(|ours| ours.pid == process.pid || follows_in_pipeline(process, ours))
    }
}

/// On macOS the ancestors end in pid 0, which is its own parent.
fn parent_of(table: &dyn ProcessTable, child: &ProcessEntry) -> Option<ProcessEntry> {
    let parent = table.process(child.parent)?;
    (parent.pid != child.pid).then_some(parent)
}

/// In `probe-runner run inbox | tee inbox.log`, the shell forks `tee` right after us, into the same group.
fn follows_in_pipeline(process: &ProcessEntry, earlier: &ProcessEntry) -> bool {
    let Some((started, earlier_started)) = process.started.zip(earlier.started) else {
        return false;
    };
    process.parent == earlier.parent
        && process.group == earlier.group
        && process.pid > earlier.pid
        && started.abs_diff(earlier_started) <= PIPELINE_START
}

fn runs_us(command_line: &[String]) -> bool {
    let command = match command_line {
        [_shell, option, script @ ..] if option == "-c" => script.first(),
        words => words.first(),
    };
    command.is_some_and(|command| command.split_whitespace().any(names_our_program))
}

fn names_our_program(path: &str) -> bool {
    path.rsplit('/').next() == Some("probe-runner")
}

pub fn in_pid_file(path: &Path) -> Result<Liveness, Failure> {
    let text = match files::read_text(path, LARGEST_PID_FILE) {
        Ok(text) => text,
        Err(error) if error.kind() == ErrorKind::NotFound => {
            return Ok(Liveness::gone(format!("no pid file at {}", path.display())));
        }
        Err(error) => return Err(unreadable_pid_file(path, error)),
    };
    let Some(pid) = pid_in(&text) else {
        return Err(unreadable_pid_file(path, "it does not start with a number"));
    };
    let file_age = age_of_file(path).unwrap_or_default();
    let is_as_old_as_the_file = |started| sys::age_of(started) + CLOCK_SLACK >= file_age;
    if is_running(pid, is_as_old_as_the_file) {
        return Ok(Liveness::alive(format!("process {pid} is alive")));
    }
    Ok(Liveness::gone(format!(
        "process {pid} is gone, or its pid now belongs to a newer process"
    )))
}

fn unreadable_pid_file(path: &Path, cause: impl Display) -> Failure {
    let name = path.display();
    Failure::config(format!("cannot read a pid from {name}: {cause}"))
}

/// The pid is the first word, or the field `pid` of a JSON object.
fn pid_in(text: &str) -> Option<Pid> {
    let first_word = text.split_whitespace().next()?;
    let number = first_word.parse().ok().or_else(|| pid_in_json(text))?;
    (number > 0).then_some(Pid::from_raw(number))
}

fn pid_in_json(text: &str) -> Option<i32> {
    let object: Value = serde_json::from_str(text).ok()?;
    i32::try_from(object["pid"].as_i64()?).ok()
}

fn age_of_file(path: &Path) -> Option<Duration> {
    let modified = path.metadata().ok()?.modified().ok()?;
    modified.elapsed().ok()
}

#[cfg(test)]
mod tests {
    use warden::sys::fake_xnu::{FakeXnu, LAUNCHD};

    use super::*;

    fn mac() -> FakeXnu {
        let table = FakeXnu::booted();
        table.fork(LAUNCHD, 100, "/bin/sh -c check collector");
        table.fork(100, 101, "probe-runner __probe");
        table
    }

    fn is_alive(table: &FakeXnu) -> Result<bool, Reason> {
        let found = matching_in(table, Pid::from_raw(101), &Regex::new("collector").unwrap());
        found
            .map(|liveness| liveness.alive)
            .map_err(|failure| failure.reason)
    }

    #[test]
    fn there_is_a_verdict_though_pid_0_is_its_own_parent() {
        let table = mac();
        assert_eq!(is_alive(&table), Ok(false));
        table.fork(LAUNCHD, 200, "python3 collector.py");
        assert_eq!(is_alive(&table), Ok(true));
    }

    #[test]
    fn a_process_whose_arguments_are_withheld_could_be_the_job() {
        let table = mac();
        table.fork(LAUNCHD, 200, "python3 collector.py");
        table.setuid(200);
        assert_eq!(is_alive(&table), Err(Reason::ProbeError));
        table.fork(LAUNCHD, 201, "python3 collector.py");
        assert_eq!(is_alive(&table), Ok(true));
    }
}
