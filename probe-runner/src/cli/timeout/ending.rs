//! We end as GNU `timeout` would, and say what the job's own output would not.

use engine::workflows::timeout::Ended;
use model::reason::Reason;
use model::record::{Cleanup, Record};
use model::text::human;
use nix::errno::Errno;
use nix::libc::SIGKILL;
use warden::{Ending, Exit, JobOutcome, Outcome, sys};

use crate::output::say;

const MISSED_EXPECTATION: u8 = 1;
const TIMED_OUT: u8 = 124;
pub const OWN_FAILURE: u8 = 125;
const CANNOT_RUN: u8 = 126;
const NOT_FOUND: u8 = 127;

#[derive(Clone, Copy, PartialEq)]
pub enum AtDeadline {
    Exit124,
    PreserveStatus,
}

pub fn explain(ended: &Ended) {
    let record = &ended.record;
    let Some(job) = &ended.outcome else {
        say(format_args!(
            "{} was not started ({}): {}",
            record.probe, record.reason, record.summary
        ));
        return;
    };
    let is_our_doing = matches!(job.outcome.ending, Ending::NotStarted(_) | Ending::Fault(_));
    if is_our_doing || job.has_dropped_output || has_falsely_succeeded(record, job) {
        say(&record.summary);
    } else if record.watch.is_some() && matches!(job.outcome.ending, Ending::Deadline) {
        // Cron mails only what is printed, and a job that hangs prints nothing.
        say(format_args!(
            "{} was stopped at its deadline: {}",
            record.probe, record.summary
        ));
    }
    tell_what_was_killed(&job.outcome);
}

/// Gives our exit code, or dies of the signal that the job died of.
pub fn end_as_job_did(ended: &Ended, at_deadline: AtDeadline) -> u8 {
    match own_exit(ended, at_deadline) {
        Exit::Exited(code) => code.cast_unsigned() as u8,
        Exit::Signalled(signal) => {
            sys::die_by(signal);
            // Some signals do not end a process by default.
            code_for_signal(signal)
        }
    }
}

fn own_exit(ended: &Ended, at_deadline: AtDeadline) -> Exit {
    let Some(job) = &ended.outcome else {
        return exit_with(OWN_FAILURE);
    };
    let exit = job.outcome.exit.unwrap_or(Exit::Signalled(SIGKILL));
    let has_lost_output = exit == Exit::Exited(0) && job.has_dropped_output;
    let code = match job.outcome.ending {
        Ending::NotStarted(Errno::ENOENT) => NOT_FOUND,
        Ending::NotStarted(Errno::EAGAIN | Errno::ENOMEM) | Ending::Fault(_) => OWN_FAILURE,
        Ending::NotStarted(_) => CANNOT_RUN,
        Ending::Deadline | Ending::DeadlineWhileUnread if has_lost_output => TIMED_OUT,
        Ending::Deadline | Ending::DeadlineWhileUnread => {
            return exit_after_deadline(exit, at_deadline);
        }
        Ending::Stopped | Ending::ByItself if has_lost_output => OWN_FAILURE,
        Ending::Stopped | Ending::ByItself if has_falsely_succeeded(&ended.record, job) => {
            MISSED_EXPECTATION
        }
        Ending::Stopped | Ending::ByItself => return exit,
    };
    exit_with(code)
}

/// A shell reports this code for a command that died of the signal.
fn code_for_signal(signal: i32) -> u8 {
    128 + signal.cast_unsigned() as u8
}

fn exit_after_deadline(exit: Exit, at_deadline: AtDeadline) -> Exit {
    match (exit, at_deadline) {
        (Exit::Signalled(SIGKILL), _) => exit_with(code_for_signal(SIGKILL)),
        (_, AtDeadline::Exit124) => exit_with(TIMED_OUT),
        (Exit::Signalled(signal), AtDeadline::PreserveStatus) => exit_with(code_for_signal(signal)),
        (Exit::Exited(_), AtDeadline::PreserveStatus) => exit,
    }
}

fn exit_with(code: u8) -> Exit {
    Exit::Exited(code.into())
}

fn has_falsely_succeeded(record: &Record, job: &JobOutcome) -> bool {
    job.outcome.exit == Some(Exit::Exited(0))
        && matches!(record.reason, Reason::Expectation | Reason::ExitCode)
}

/// The job's own process group goes without saying at a deadline, as it does under GNU.
fn tell_what_was_killed(outcome: &Outcome) {
    let leftovers = &outcome.leftovers;
    if leftovers.killed > 0 {
        let count = human::plural(leftovers.killed as usize, "leftover process");
        let names = leftovers
            .killed_names
            .list()
            .map_or_default(|names| format!(": {names}"));
        say(format_args!(
            "killed {count}{names} (--keep-leftovers leaves them)"
        ));
    } else if let Some(names) = leftovers.killed_daemon_names.list() {
        say(format_args!(
            "also killed the daemons that it had started: {names}"
        ));
    }
    let has_run = outcome.exit.is_some() || outcome.last_signal.is_some();
    if has_run && outcome.cleanup == Cleanup::Unconfirmed {
        say("cleanup unconfirmed: some of the command's processes may still be running");
    }
}
