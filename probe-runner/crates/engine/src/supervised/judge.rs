//! What became of a process is judged in the same way for a probe and a job.

use std::io;
use std::time::Duration;

use model::expect::{Checker, Expect};
use model::finding::Finding;
use model::observation::Observation;
use model::phase::Phase;
use model::reason::Reason;
use model::record::Process;
use model::text::human;
use nix::errno::Errno;
use warden::{Ending, Exit, Outcome, sys};

/// A process is run on these terms.
pub struct Terms<'a> {
    /// This names the program, for when it cannot be started.
    pub program: &'a str,
    pub timeout: Duration,
    pub expect: &'a Expect,
}

impl Terms<'_> {
    /// Judges a process that has no finding of its own, by how it ended.
    pub fn judge(&self, outcome: &Outcome, phase: Option<&Phase>) -> Option<Finding> {
        self.cut_short(outcome, phase)
            .or_else(|| Some(judge_exit(outcome.exit?, self.expect)))
    }

    /// Says why it did not come to its own end, if it did not.
    pub fn cut_short(&self, outcome: &Outcome, phase: Option<&Phase>) -> Option<Finding> {
        let doing = phase.unwrap_or(&Phase::Running);
        let finding = match &outcome.ending {
            Ending::ByItself => return None,
            Ending::NotStarted(errno) => not_started(self.program, *errno),
            Ending::Fault(fault) => Finding::new(Reason::ProbeError, fault.to_string()),
            Ending::DeadlineWhileUnread => Finding::new(
                Reason::Interrupted,
                "probe-runner was stopped or held up, so the probe spent its time waiting to write its output",
            ),
            Ending::Deadline => Finding::new(
                Reason::Deadline,
                format!("still {doing} after {}", human::duration(self.timeout)),
            ),
            Ending::Stopped => {
                Finding::new(Reason::Interrupted, format!("interrupted while {doing}"))
            }
        };
        Some(finding)
    }
}

fn not_started(program: &str, errno: Errno) -> Finding {
    let summary = format!("cannot start {program}: {}", io::Error::from(errno));
    match errno {
        Errno::EAGAIN | Errno::ENOMEM | Errno::EMFILE | Errno::ENFILE => Finding::new(Reason::ProbeError, summary)
            .advise("The machine is short of processes, memory or descriptors: see `ulimit -a`."),
        _ => Finding::new(Reason::Config, summary)
            .advise("Check the program's path and the working directory. Under cron, PATH is only /usr/bin:/bin."),
    }
}

pub fn judge_exit(exit: Exit, expect: &Expect) -> Finding {
    let code = match exit {
        Exit::Exited(code) => code,
        Exit::Signalled(signal) => {
            return Finding::new(
                Reason::Signal,
                format!("killed by signal {}", sys::signal_name(signal)),
            );
        }
    };
    let expected = &expect.exit_code.0;
    if expect.accepts_exit(code) {
        Finding::new(Reason::Ok, format!("exit code {code}"))
    } else if expected.is_empty() {
        Finding::new(Reason::ExitCode, format!("exit code {code}"))
    } else {
        Finding::new(
            Reason::ExitCode,
            format!("exit code {code}, expected {expected:?}"),
        )
    }
}

/// Output matters only for work that claims to have succeeded.
pub fn judge_output(finding: Finding, checker: Checker) -> Finding {
    if !finding.reason.succeeded() {
        return finding;
    }
    match checker.finish() {
        Some(unmet) => Finding {
            summary: format!("{}, but {}", finding.summary, unmet.summary),
            ..unmet
        },
        None => finding,
    }
}

/// Adds what became of the task's processes.
pub fn note_processes(seen: &mut Observation, outcome: &Outcome) {
    seen.process = process_of(outcome);
    seen.left_running = outcome.leftovers.left_running;
    seen.details.killed = outcome.leftovers.killed_names.list();
    seen.details.left_running = outcome.leftovers.left_running_names.list();
}

fn process_of(outcome: &Outcome) -> Option<Process> {
    let (exit_code, signal) = match outcome.exit {
        Some(Exit::Exited(code)) => (Some(code), outcome.last_signal),
        Some(Exit::Signalled(signal)) => (None, Some(signal)),
        // With neither an exit nor a signal, nothing was started.
        None => (None, Some(outcome.last_signal?)),
    };
    Some(Process {
        exit_code,
        signal: signal.map(sys::signal_name),
        leaked: outcome.leftovers.killed,
        cleanup: outcome.cleanup,
    })
}
