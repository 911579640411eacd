//! The third signal: is the job's process there?

use std::io::ErrorKind;
use std::path::Path;
use std::time::Duration;

use model::finding::Failure;
use model::reason::Reason;
use regex::bytes::Regex;
use warden::files;
use warden::liveness::is_running;
use warden::sys::{self, Kernel, Pid, ProcessEntry, ProcessTable};

/// Allows for a clock that was adjusted since the pid file was written.
const CLOCK_SLACK: Duration = Duration::from_secs(60);

/// How long a shell may take to start a pipeline, in the hundredths of a second of `Process::started`.
const PIPELINE_START: u64 = 25;

pub struct Liveness {
    pub alive: bool,
    pub evidence: String,
}

/// Command lines are not quoted in the evidence, since they may hold secrets.
pub fn matching(pattern: &Regex) -> Result<Liveness, Failure> {
    matching_in(&Kernel, Pid::this(), pattern)
}

fn matching_in(table: &dyn ProcessTable, own: Pid, pattern: &Regex) -> Result<Liveness, Failure> {
    let lineage = lineage(table, own);
    // By command line, so that the subshells of the shell that started us are left out with it.
    let ours: Vec<_> = lineage
        .iter()
        .filter_map(|process| table.command_line(process.pid).ok())
        .collect();
    // A system that hides other users' processes hides the first one too.
    let mut is_partial = table.process(Pid::from_raw(1)).is_none();
    for pid in table.pids().into_iter().filter(|pid| pid.as_raw() > 0) {
        let Some(process) = table.process(pid).filter(|process| !process.zombie) else {
            continue;
        };
        if lineage
            .iter()
            .any(|ancestor| ancestor.pid == pid || follows_in_pipeline(&process, ancestor))
        {
            continue;
        }
        let Ok(line) = table.command_line(pid) else {
            is_partial = true;
            continue;
        };
        if !line.is_empty()
            && pattern.is_match(line.join(" ").as_bytes())
            && !ours.contains(&line)
            && !runs_us(&line)
        {
            return Ok(Liveness {
                alive: true,
                evidence: format!("process {pid} matches '{pattern}'"),
            });
        }
    }
    if is_partial {
        let summary =
            format!("no process that we may see matches '{pattern}', and other users' are hidden");
        return Err(Failure::new(Reason::ProbeError, summary)
            .advise("Use a pid_file, or probe as the job's user."));
    }
    Ok(Liveness {
        alive: false,
        evidence: format!("no process matches '{pattern}'"),
    })
}

/// A process and its ancestors. On macOS they end in pid 0, which is its own parent.
fn lineage(table: &dyn ProcessTable, pid: Pid) -> Vec<ProcessEntry> {
    let parent_of = |process: &ProcessEntry| {
        table
            .process(process.parent)
            .filter(|parent| parent.pid != process.pid)
    };
    std::iter::successors(table.process(pid), parent_of).collect()
}

fn runs_us(line: &[String]) -> bool {
    let program = if line.get(1).is_some_and(|option| option == "-c") {
        line.get(2)
    } else {
        line.first()
    };
    program.is_some_and(|text| {
        text.split_whitespace()
            .any(|word| word.rsplit('/').next() == Some("probe-runner"))
    })
}

/// As `tee inbox.log` does in `probe-runner run inbox | tee inbox.log`: the shell forks it next, into the same group.
fn follows_in_pipeline(process: &ProcessEntry, earlier: &ProcessEntry) -> bool {
    (process.parent, process.group) == (earlier.parent, earlier.group)
        && process.pid > earlier.pid
        && process
            .started
            .zip(earlier.started)
            .is_some_and(|(own, other)| own.abs_diff(other) <= PIPELINE_START)
}

pub fn in_pid_file(path: &Path) -> Result<Liveness, Failure> {
    let gone = |evidence| {
        Ok(Liveness {
            alive: false,
            evidence,
        })
    };
    let bad = |cause: &dyn std::fmt::Display| {
        Failure::config(format!(
            "cannot read a pid from {}: {cause}",
            path.display()
        ))
    };
    let text = match files::read_text(path, 64 << 10) {
        Err(error) if error.kind() == ErrorKind::NotFound => {
            return gone(format!("no pid file at {}", path.display()));
        }
        text => text.map_err(|error| bad(&error))?,
    };
    let in_json = || {
        serde_json::from_str::<serde_json::Value>(&text).ok()?["pid"]
            .as_i64()?
            .try_into()
            .ok()
    };
    let pid = text
        .split_whitespace()
        .next()
        .and_then(|word| word.parse().ok())
        .or_else(in_json)
        .filter(|pid| *pid > 0);
    let pid = Pid::from_raw(pid.ok_or_else(|| bad(&"it does not start with a number"))?);
    let file_age = path
        .metadata()
        .ok()
        .and_then(|metadata| metadata.modified().ok()?.elapsed().ok())
        .unwrap_or_default();
    if !is_running(pid, |started| {
        sys::age_of(started) + CLOCK_SLACK >= file_age
    }) {
        return gone(format!(
            "process {pid} is gone, or its pid now belongs to a newer process"
        ));
    }
    Ok(Liveness {
        alive: true,
        evidence: format!("process {pid} is alive"),
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use warden::sys::fake_xnu::{FakeXnu, LAUNCHD};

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
            .map_err(|finding| finding.reason)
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
