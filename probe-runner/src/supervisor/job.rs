//! A job under `timeout`: one attempt that keeps the caller's session, descriptors and output.

use std::cell::Cell;
use std::ffi::OsString;
use std::io;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use futures_util::StreamExt;
use model::expect::{Checker, Expect};
use model::finding::Finding;
use model::observation::Observation;
use model::policy::verdict;
use model::reason::Reason;
use model::record::{Cleanup, Record, Role};
use nix::libc::{SIGALRM, SIGINT, SIGQUIT, SIGTERM};
use nix::unistd::{getpgrp, getpid};
use warden::relay::{Relays, SharedChecker};
use warden::sys::{End, Launch, Placement};
use warden::task::{DEFAULT_KILL_AFTER, Intent, Reach, Stop, Task};
use warden::timer::sleep_until;
use warden::{discard, interrupts};

use super::attempt::{cut_short, judge_exit, judge_output, note_names, process_of};
use super::{Run, Supervisor};

pub use warden::task::{Leftovers, Outcome};

/// How long past the deadline a slow reader gets to take output for which its pipe has no room.
const READER_GRACE: Duration = Duration::from_secs(1);
const SHORTEST_READER_GRACE: Duration = Duration::from_millis(50);

pub struct Job {
    pub command: Vec<OsString>,
    pub timeout: Option<Duration>,
    pub signal: i32,
    /// As given: `None` for the default, zero for never.
    pub kill_after: Option<Duration>,
    pub foreground: bool,
    pub leftovers: Leftovers,
    pub expect: Expect,
}

impl Job {
    fn task(&self) -> Task {
        // A shell gave the terminal to our group, so only a member of it can read there and hear Ctrl-C and Ctrl-Z.
        let leads_terminal_job = getpgrp() == getpid() && std::fs::File::open("/dev/tty").is_ok();
        let placement = if self.foreground || leads_terminal_job {
            Placement::Join(getpgrp().as_raw())
        } else {
            Placement::Group
        };
        Task {
            launch: Launch::new(self.command.clone(), placement),
            streams: Vec::new(),
            timeout: self.timeout,
            signal: self.signal,
            kill_after: Some(self.kill_after.unwrap_or(DEFAULT_KILL_AFTER))
                .filter(|grace| !grace.is_zero()),
            reach: match (self.foreground, self.leftovers) {
                (true, _) => Reach::Leader,
                (false, Leftovers::Keep) => Reach::Group,
                (false, _) => Reach::Everyone,
            },
            leftovers: self.leftovers,
            sweep: None,
        }
    }

    /// What a signal to us means for the job. The caller may be giving it time to drain, so only the deadline, or
    /// `-k`, starts the timer for KILL.
    fn stop_for(&self, signal: i32, deadline_grace: Option<Duration>) -> Stop {
        let kill_after = self.kill_after.filter(|grace| !grace.is_zero());
        match signal {
            // As under GNU, this brings the deadline forward.
            SIGALRM => Stop {
                signal: self.signal,
                kill_after: deadline_grace,
                intent: Intent::End,
            },
            SIGINT | SIGQUIT | SIGTERM => Stop {
                signal,
                kill_after,
                intent: Intent::Request,
            },
            _ => Stop {
                signal,
                kill_after,
                intent: Intent::Notice,
            },
        }
    }
}

impl Supervisor {
    pub async fn run_job(
        &self,
        run: Run<'_>,
        job: &Job,
        signalled: impl Fn(i32),
    ) -> (Record, Outcome) {
        let slot = run.open_attempt(Role::Main, job.timeout, None);
        let started = Instant::now();
        let checker = job
            .expect
            .reads_output()
            .then(|| Arc::new(Mutex::new(Some(Checker::new(job.expect.clone())))));
        let outcome = self
            .follow_job(job, checker.as_ref(), signalled)
            .await
            .unwrap_or_else(|error| Outcome {
                fault: Some(format!("cannot set up the job: {error}")),
                ..Outcome::default()
            });

        let phase = (outcome.dropped_output && outcome.sent.is_none())
            .then_some(&model::phase::Phase::WaitingForReader);
        let program = job.command[0].to_string_lossy();
        let mut finding = cut_short(&outcome, &program, job.timeout.unwrap_or_default(), phase)
            .or(outcome.end.map(|end| judge_exit(end, &job.expect)))
            .unwrap_or_else(|| Finding::new(Reason::ProbeError, "the job's exit status was lost"));
        if let Some(checker) = checker.and_then(|shared| shared.lock().ok()?.take()) {
            finding = judge_output(finding, checker);
        }
        if outcome.dropped_output {
            finding.summary += "; the output that its reader had not taken was dropped";
        }
        let mut seen = Observation {
            process: process_of(&outcome),
            ..finding.into()
        };
        note_names(&mut seen.details, &outcome);
        run.close_attempt(slot, started.elapsed(), &seen);
        let tried = model::policy::tried::Tried {
            target: 0,
            seen,
            took: started.elapsed(),
            timeout: Duration::ZERO,
            index_in_record: Some(slot),
        };
        let mut seen = verdict::combine(&verdict::Subject::default(), vec![tried], None);
        if let Some(process) = seen.process.as_mut().filter(|_| outcome.kept > 0) {
            process.leaked += outcome.kept;
            process.cleanup = Cleanup::Unconfirmed;
            seen.finding.summary += &format!(
                "; left running: {}",
                outcome.kept_names.list().unwrap_or_default()
            );
        }
        (run.finish(seen), outcome)
    }

    async fn follow_job(
        &self,
        job: &Job,
        checker: Option<&SharedChecker>,
        signalled: impl Fn(i32),
    ) -> io::Result<Outcome> {
        let started = Instant::now();
        let (relays, ends) = Relays::start(job.leftovers != Leftovers::Keep, checker)?;
        let (numbers, ends) = ends
            .into_iter()
            .map(|end| (end.numbers, end.pipe.into()))
            .unzip();
        let task = Task {
            streams: numbers,
            ..job.task().reaching_into_docker()
        };
        let grace = task.kill_after;
        let was_alarmed = Cell::new(false);
        let stops = interrupts::to_pass_on()?.map(|signal| {
            was_alarmed.update(|earlier| earlier || signal == SIGALRM);
            job.stop_for(signal, grace)
        });
        let heard = |signal: Option<i32>| signal.map_or_else(|| self.store.warm_up(), &signalled);
        let mut outcome = self.wardens.supervise(task, ends, stops, heard).await;
        outcome.timed_out |= outcome.stopped && was_alarmed.get();
        // A terminal signals the job directly, which may end it before our own copy of the signal is passed on.
        outcome.stopped |= self
            .interrupts
            .last()
            .is_some_and(|signal| outcome.end == Some(End::Signalled(signal)));
        if !outcome.stopped {
            self.interrupts.forget();
        }
        self.hand_over_output(
            relays,
            job.timeout.map(|timeout| started + timeout),
            grace,
            &mut outcome,
        )
        .await;
        Ok(outcome)
    }

    /// Waits, within the promised bound, until the caller has all that the job wrote.
    async fn hand_over_output(
        &self,
        relays: Relays,
        deadline: Option<Instant>,
        grace: Option<Duration>,
        outcome: &mut Outcome,
    ) {
        // Under GNU, a job that outlives its signal could wait for the reader until it got KILL.
        let has_outlived_a_signal =
            outcome.sent.is_some() && matches!(outcome.end, Some(End::Exited(_)));
        let reader_grace = match grace {
            _ if has_outlived_a_signal => grace.unwrap_or(DEFAULT_KILL_AFTER),
            grace => grace.unwrap_or(READER_GRACE).min(READER_GRACE),
        };
        let give_up = deadline
            .map(|deadline| (deadline + reader_grace).max(Instant::now() + SHORTEST_READER_GRACE));
        let interrupted = async {
            self.interrupts.any().await;
            tokio::time::sleep(reader_grace).await;
        };
        let finished = tokio::select! {
            biased;
            finished = relays.finish() => finished,
            () = sleep_until(give_up) => {
                outcome.timed_out = true;
                outcome.dropped_output = true;
                return;
            }
            () = interrupted => {
                outcome.stopped = true;
                outcome.dropped_output = true;
                return;
            }
        };
        let discarded = finished.and_then(|sources| {
            for source in sources.iter().filter(|source| discard::is_needed(source)) {
                // Where orphans cannot be adopted, this is the only sign of one that got away.
                outcome.clean &= self.wardens.is_adopting() || outcome.kept > 0;
                self.wardens.spare(discard::start(source)?);
            }
            Ok(())
        });
        if let Err(error) = discarded {
            outcome
                .fault
                .get_or_insert(format!("cannot write the job's output: {error}"));
        }
    }
}
