//! A job under `timeout`: one attempt that keeps the caller's session, descriptors and output.

use std::ffi::OsString;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use futures_util::StreamExt;
use nix::libc::{SIGALRM, SIGINT, SIGQUIT};
use nix::unistd::{getpgrp, getpid};
use probes::expect::{Checker, Expect};
use probes::sys::{End, Launch, Placement};
use probes::{Finding, Reason};

use super::attempt::{cut_short, judge_exit, judge_output, process_of};
use super::relay::Relays;
pub use super::task::Outcome;
use super::task::{DEFAULT_KILL_AFTER, Reach, Stop, Task};
use super::{Observation, Run, Supervisor, sleep_until};
use crate::policy::verdict;
use crate::record::{Record, Role};

/// How long past the deadline, at most, a slow reader gets to take the job's last output.
const READER_GRACE: Duration = Duration::from_secs(1);
const SHORTEST_READER_GRACE: Duration = Duration::from_millis(50);

pub struct Job {
    pub command: Vec<OsString>,
    pub timeout: Option<Duration>,
    pub signal: i32,
    /// As given: `None` for the default, zero for never.
    pub kill_after: Option<Duration>,
    pub foreground: bool,
    pub keep_leftovers: bool,
    pub expect: Expect,
}

impl Job {
    fn task(&self) -> Task {
        // A shell gave the terminal to our group, so only a member of it can read there and hear Ctrl-C and Ctrl-Z.
        let leads_terminal_job = getpgrp() == getpid() && std::fs::File::open("/dev/tty").is_ok();
        let placement =
            if self.foreground || leads_terminal_job { Placement::Join(getpgrp().as_raw()) } else { Placement::Group };
        Task {
            launch: Launch::new(self.command.clone(), placement),
            streams: [false; 3],
            timeout: self.timeout,
            signal: self.signal,
            kill_after: Some(self.kill_after.unwrap_or(DEFAULT_KILL_AFTER)).filter(|grace| !grace.is_zero()),
            reach: match (self.foreground, self.keep_leftovers) {
                (true, _) => Reach::Leader,
                (false, true) => Reach::Group,
                (false, false) => Reach::Everyone,
            },
            keep_leftovers: self.keep_leftovers,
            sweep: None,
        }
    }
}

impl Supervisor {
    pub async fn run_job(&self, run: Run<'_>, job: &Job, signalled: impl Fn(i32)) -> (Record, Outcome) {
        let (slot, started) = (run.open_attempt(Role::Main, job.timeout, None), Instant::now());
        let checker = job.expect.reads_output().then(|| Arc::new(Mutex::new(Some(Checker::new(job.expect.clone())))));
        let mut task = if job.keep_leftovers { job.task() } else { job.task().reaching_into_docker() };
        let (relays, ends) = match Relays::start(!job.keep_leftovers, checker.as_ref()) {
            Ok(started) => started,
            Err(error) => {
                let fault = format!("cannot relay the job's output: {error}");
                return (
                    run.refuse(Finding::new(Reason::ProbeError, &fault)),
                    Outcome { fault: Some(fault), ..Outcome::default() },
                );
            }
        };
        task.streams = [false, ends[0].is_some(), ends[1].is_some()];
        let (grace, at_terminal) = (task.kill_after, matches!(task.launch.placement, Placement::Join(_)));
        let stops = self.interrupts.each().map(|signal| {
            // An editor or a REPL carries on after Ctrl-C.
            let may_carry_on = at_terminal && matches!(signal, SIGINT | SIGQUIT) && job.kill_after.is_none();
            Stop {
                signal: if signal == SIGALRM { job.signal } else { signal },
                kill_after: grace.filter(|_| !may_carry_on),
            }
        });
        let heard = |signal: Option<i32>| signal.map_or_else(|| self.store.warm_up(), &signalled);
        let mut outcome = self.wardens.supervise(task, ends.into_iter().flatten().collect(), stops, heard).await;

        let reader_grace = grace.unwrap_or(READER_GRACE).min(READER_GRACE);
        let give_up =
            job.timeout.map(|timeout| (started + timeout + reader_grace).max(Instant::now() + SHORTEST_READER_GRACE));
        let interrupted = async {
            self.interrupts.any().await;
            tokio::time::sleep(reader_grace).await;
        };
        let stalled = tokio::select! {
            biased;
            lost = relays.finish() => {
                outcome.fault = outcome.fault.take().or(lost.map(|error| format!("cannot write the job's output: {error}")));
                false
            }
            () = sleep_until(give_up) => !std::mem::replace(&mut outcome.timed_out, true),
            () = interrupted => !std::mem::replace(&mut outcome.stopped, true),
        };
        // As under GNU, ALRM brings the deadline forward.
        outcome.timed_out |= outcome.stopped && self.interrupts.last() == Some(SIGALRM);
        // A terminal signals the job directly, which may end it before our own copy of the signal is passed on.
        outcome.stopped |= self.interrupts.last().is_some_and(|signal| outcome.end == Some(End::Signalled(signal)));

        let phase = stalled.then_some("waiting for its output to be read");
        let program = job.command[0].to_string_lossy();
        let mut finding = cut_short(&outcome, &program, job.timeout.unwrap_or_default(), phase)
            .or(outcome.end.map(|end| judge_exit(end, &job.expect)))
            .unwrap_or_else(|| Finding::new(Reason::ProbeError, "the job's exit status was lost"));
        if let Some(checker) = checker.and_then(|shared| shared.lock().ok()?.take()) {
            finding = judge_output(finding, checker);
        }
        let mut seen = Observation { process: process_of(&outcome), ..finding.into() };
        run.close_attempt(slot, started.elapsed(), &seen);
        if !job.keep_leftovers {
            let leaks = verdict::leak_warning(seen.process.as_ref());
            verdict::add_warnings(&mut seen, leaks.into_iter().collect());
        }
        (run.finish(seen), outcome)
    }
}
