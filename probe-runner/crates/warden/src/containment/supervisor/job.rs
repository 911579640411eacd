//! A job runs as it would under GNU `timeout`: it keeps the caller's session, descriptors and output.

use std::cell::{Cell, RefCell};
use std::ffi::OsString;
use std::io::{self, PipeReader};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use futures_util::StreamExt;
use model::expect::{Checker, Expect};
use model::record::Cleanup;
use nix::libc::{SIGALRM, SIGINT, SIGQUIT, SIGTERM};
use nix::unistd::{getpgrp, getpid};

use super::interrupts::{Interrupt, Interrupts};
use super::listener::Listener;
use super::wardens::{TaskReport, Wardens};
use crate::containment::outcome::{Ending, Fault, Outcome};
use crate::discard;
use crate::relay::{Relays, SharedChecker};
use crate::sys::{Exit, Launch, Placement};
use crate::task::{DEFAULT_KILL_AFTER, Intent, LeftoverPolicy, Reach, Stop, Task};
use crate::timer::sleep_until;

/// A slow reader gets this long past the deadline to take output for which its pipe has no room.
const READER_GRACE: Duration = Duration::from_secs(1);
const SHORTEST_READER_GRACE: Duration = Duration::from_millis(50);

/// This is a command to run in the caller's place, with the options of `timeout`.
pub struct Job {
    /// This is a program and its arguments, and must not be empty.
    pub command: Vec<OsString>,
    pub timeout: Option<Duration>,
    /// This is sent when the time is up.
    pub signal: i32,
    /// This is `-k` as it was given: `None` means the default, and zero means never.
    pub kill_after: Option<Duration>,
    /// The job stays in the caller's process group, and only its leader is signalled.
    pub foreground: bool,
    pub leftovers: LeftoverPolicy,
    pub expect: Expect,
}

/// This is what became of a job and of its output.
pub struct JobOutcome {
    pub outcome: Outcome,
    /// Some of the output never reached the caller.
    pub has_dropped_output: bool,
    /// It has been fed the output, if the job's `expect` reads any.
    pub checker: Option<Checker>,
}

impl Job {
    fn task(&self) -> Task {
        Task {
            launch: Launch::new(self.command.clone(), self.placement()),
            streams: Vec::new(),
            timeout: self.timeout,
            signal: self.signal,
            kill_after: self.grace_after_deadline(),
            reach: self.reach(),
            leftovers: self.leftovers,
            sweep: None,
        }
    }

    fn placement(&self) -> Placement {
        // A shell gave the terminal to our group, so only a member of it can read there and hear Ctrl-C and Ctrl-Z.
        let leads_terminal_job = getpgrp() == getpid() && std::fs::File::open("/dev/tty").is_ok();
        if self.foreground || leads_terminal_job {
            Placement::Join(getpgrp().as_raw())
        } else {
            Placement::Group
        }
    }

    fn reach(&self) -> Reach {
        if self.foreground {
            return Reach::Leader;
        }
        match self.leftovers {
            LeftoverPolicy::Keep => Reach::Group,
            LeftoverPolicy::Kill | LeftoverPolicy::KeepDaemons => Reach::Everyone,
        }
    }

    /// Gives the time from the deadline's signal to KILL, or `None` if KILL never comes.
    fn grace_after_deadline(&self) -> Option<Duration> {
        match self.kill_after {
            None => Some(DEFAULT_KILL_AFTER),
            Some(Duration::ZERO) => None,
            Some(grace) => Some(grace),
        }
    }

    /// Says what a signal to us means for the job.
    fn stop_for(&self, signal: i32) -> Stop {
        // As under GNU, this brings the deadline forward.
        if signal == SIGALRM {
            return Stop {
                signal: self.signal,
                kill_after: self.grace_after_deadline(),
                intent: Intent::End,
            };
        }
        let intent = match signal {
            SIGINT | SIGQUIT | SIGTERM => Intent::Request,
            _ => Intent::Notice,
        };
        Stop {
            signal,
            // The caller may be giving the job time to drain, so only `-k` starts the timer for KILL.
            kill_after: self.kill_after.filter(|grace| !grace.is_zero()),
            intent,
        }
    }

    /// Says how long the reader may take over the last output, after the deadline or an interrupt.
    fn reader_grace(&self, outcome: &Outcome) -> Duration {
        let grace = self.grace_after_deadline();
        // Under GNU, a job that outlives its signal could wait for the reader until it got KILL.
        let has_outlived_a_signal =
            outcome.last_signal.is_some() && matches!(outcome.exit, Some(Exit::Exited(_)));
        if has_outlived_a_signal {
            grace.unwrap_or(DEFAULT_KILL_AFTER)
        } else {
            grace.unwrap_or(READER_GRACE).min(READER_GRACE)
        }
    }

    fn shared_checker(&self) -> Option<SharedChecker> {
        if !self.expect.reads_output() {
            return None;
        }
        Some(Arc::new(Mutex::new(Some(Checker::new(
            self.expect.clone(),
        )))))
    }
}

/// This is how the wait for the reader of a job's last output ended.
enum Handover {
    /// The caller has all the output. Survivors may still write to these pipes.
    Finished(io::Result<Vec<PipeReader>>),
    /// We stopped waiting for this reason, and the rest is dropped.
    GivenUp(Ending),
}

impl Wardens {
    /// Runs a job to its end, and passes on to it the signals that we get meanwhile. The wardens must have been
    /// started for a job, and they run only one.
    pub async fn run_job(
        &self,
        job: &Job,
        interrupts: &Interrupts,
        listener: &mut impl Listener,
    ) -> JobOutcome {
        let checker = job.shared_checker();
        let followed = self
            .follow_job(job, checker.as_ref(), interrupts, listener)
            .await;
        let mut ended = followed.unwrap_or_else(|error| JobOutcome {
            outcome: Outcome::without_process(Ending::Fault(Fault::JobNotSetUp(error))),
            has_dropped_output: false,
            checker: None,
        });
        ended.checker = checker.and_then(|shared| shared.lock().ok()?.take());
        ended
    }

    async fn follow_job(
        &self,
        job: &Job,
        checker: Option<&SharedChecker>,
        interrupts: &Interrupts,
        listener: &mut impl Listener,
    ) -> io::Result<JobOutcome> {
        let started = Instant::now();
        let (relays, ends) = Relays::start(job.leftovers != LeftoverPolicy::Keep, checker)?;
        let (numbers, ends) = ends
            .into_iter()
            .map(|end| (end.numbers, end.pipe.into()))
            .unzip();
        let mut task = job.task().reaching_into_docker();
        task.streams = numbers;
        let was_alarmed = Cell::new(false);
        let stops = interrupts.signals_to_pass_on()?.map(|signal| {
            if signal == SIGALRM {
                was_alarmed.set(true);
            }
            job.stop_for(signal)
        });
        let mut report = self
            .supervise(task, ends, stops, &RefCell::new(listener))
            .await;
        if report.was_stopped && was_alarmed.get() {
            report.outcome.add_ending(Ending::Deadline);
        }
        let mut outcome = weigh_last_interrupt(report, interrupts);

        let deadline = job.timeout.map(|timeout| started + timeout);
        let handover =
            hand_over_output(relays, deadline, job.reader_grace(&outcome), interrupts).await;
        let has_dropped_output = matches!(handover, Handover::GivenUp(_));
        match handover {
            Handover::GivenUp(ending) => outcome.add_ending(ending),
            Handover::Finished(pipes) => {
                if let Err(error) =
                    pipes.and_then(|pipes| self.discard_later_output(&pipes, &mut outcome))
                {
                    outcome.add_ending(Ending::Fault(Fault::OutputNotWritten(error)));
                }
            }
        }
        Ok(JobOutcome {
            outcome,
            has_dropped_output,
            checker: None,
        })
    }

    /// Gives a reader to each pipe that a survivor still holds.
    fn discard_later_output(&self, pipes: &[PipeReader], outcome: &mut Outcome) -> io::Result<()> {
        for pipe in pipes {
            if !discard::is_needed(pipe) {
                continue;
            }
            // Where orphans cannot be adopted, this is the only sign of one that got away.
            if !self.is_adopting() && outcome.leftovers.left_running == 0 {
                outcome.cleanup = Cleanup::Unconfirmed;
            }
            self.spare(discard::start(pipe)?);
        }
        Ok(())
    }
}

/// Decides whether the last signal that we got has stopped the job. One that the job took and outlived was no request
/// to stop.
fn weigh_last_interrupt(report: TaskReport, interrupts: &Interrupts) -> Outcome {
    let mut outcome = report.outcome;
    // A terminal signals the job directly, which may end it before our own copy of the signal is passed on.
    if let Some(Interrupt::Signal(signal)) = interrupts.last()
        && outcome.exit == Some(Exit::Signalled(signal))
    {
        outcome.add_ending(Ending::Stopped);
    } else if !report.was_stopped {
        interrupts.forget();
    }
    outcome
}

/// Waits, within the promised bound, until the caller has all that the job wrote.
async fn hand_over_output(
    relays: Relays,
    deadline: Option<Instant>,
    reader_grace: Duration,
    interrupts: &Interrupts,
) -> Handover {
    let earliest = Instant::now() + SHORTEST_READER_GRACE;
    let give_up_at = deadline.map(|deadline| earliest.max(deadline + reader_grace));
    let interrupted = async {
        interrupts.any().await;
        tokio::time::sleep(reader_grace).await;
    };
    tokio::select! {
        biased;
        pipes = relays.finish() => Handover::Finished(pipes),
        () = sleep_until(give_up_at) => Handover::GivenUp(Ending::Deadline),
        () = interrupted => Handover::GivenUp(Ending::Stopped),
    }
}
