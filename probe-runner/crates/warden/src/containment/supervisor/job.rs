//! A job runs as it would under GNU `timeout`: it keeps the caller's session, descriptors and output.

use std::cell::{Cell, RefCell};
use std::io;
use std::time::{Duration, Instant};

use futures_util::StreamExt;

use model::record::Cleanup;
use nix::libc::SIGALRM;

use super::interrupts::{Interrupt, Interrupts};
use super::job_options::Job;
use super::listener::Listener;
use super::supervise::Supervised;
use super::wardens::Wardens;
use crate::containment::outcome::{Ending, Fault, Outcome};
use crate::containment::protocol::TaskStreams;
use crate::containment::relay::drain::JobPipe;
use crate::containment::relay::{Relays, Tap, Tapped};
use crate::services::timer::sleep_until;
use crate::sys::Exit;

/// A reader gets this long for the last output, however late the job ended.
const SHORTEST_READER_GRACE: Duration = Duration::from_millis(50);

/// This is what became of a job and of its output.
pub struct JobOutcome {
    pub outcome: Outcome,
    /// Some of the output never reached the caller.
    pub has_dropped_output: bool,
    pub tapped: Tapped,
}

/// This is how the wait for the reader of a job's last output ended.
enum Handover {
    /// The caller has all the output. Survivors may still write to these pipes.
    Finished(io::Result<Vec<JobPipe>>),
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
        let tap = job.tap();
        let followed = self.follow_job(job, &tap, interrupts, listener).await;
        let mut ended = followed.unwrap_or_else(|error| JobOutcome {
            outcome: Outcome::without_process(Ending::Fault(Fault::JobNotSetUp(error))),
            has_dropped_output: false,
            tapped: Tapped::default(),
        });
        ended.tapped = tap.take();
        ended
    }

    async fn follow_job(
        &self,
        job: &Job,
        tap: &Tap,
        interrupts: &Interrupts,
        listener: &mut impl Listener,
    ) -> io::Result<JobOutcome> {
        let started = Instant::now();
        let (relays, streams) = Relays::start(job.callers_pipes(), tap)?;
        let supervised = self
            .supervise_job(job, streams, interrupts, listener)
            .await?;
        let mut outcome = weigh_last_interrupt(supervised, interrupts);

        let deadline = job.timeout.map(|timeout| started + timeout);
        let handover =
            hand_over_output(relays, deadline, job.reader_grace(&outcome), interrupts).await;
        let has_dropped_output = matches!(handover, Handover::GivenUp(_));
        match handover {
            Handover::GivenUp(ending) => outcome.add_ending(ending),
            Handover::Finished(pipes) => {
                if let Err(error) = self.drain_later_output(pipes, &mut outcome) {
                    outcome.add_ending(Ending::Fault(Fault::OutputNotWritten(error)));
                }
            }
        }
        Ok(JobOutcome {
            outcome,
            has_dropped_output,
            tapped: Tapped::default(),
        })
    }

    async fn supervise_job(
        &self,
        job: &Job,
        streams: TaskStreams,
        interrupts: &Interrupts,
        listener: &mut impl Listener,
    ) -> io::Result<Supervised> {
        let task = job.task();
        let was_alarmed = Cell::new(false);
        let orders = interrupts.signals_to_pass_on()?.map(|signal| {
            if signal == SIGALRM {
                was_alarmed.set(true);
            }
            job.order_for(signal)
        });
        let listener = RefCell::new(listener);
        let mut supervised = self.supervise(task, streams, orders, &listener).await;
        // The warden took that for a stop like any other, but it was the deadline, brought forward.
        if supervised.was_stopped && was_alarmed.get() {
            supervised.outcome.add_ending(Ending::Deadline);
        }
        Ok(supervised)
    }

    /// Gives a reader to each pipe that a survivor still holds.
    fn drain_later_output(
        &self,
        pipes: io::Result<Vec<JobPipe>>,
        outcome: &mut Outcome,
    ) -> io::Result<()> {
        for pipe in &pipes? {
            if !pipe.test_for_writer() {
                continue;
            }
            // Where orphans cannot be adopted, this is the only sign of one that got away.
            if !self.is_adopting() && outcome.leftovers.left_running == 0 {
                outcome.cleanup = Cleanup::Unconfirmed;
            }
            self.spare(pipe.start_drain()?);
        }
        Ok(())
    }
}

/// Decides whether the last signal that we got has stopped the job. One that the job took and outlived was no request
/// to stop.
fn weigh_last_interrupt(supervised: Supervised, interrupts: &Interrupts) -> Outcome {
    let mut outcome = supervised.outcome;
    // A terminal signals the job directly, which may end it before our own copy of the signal is passed on.
    if let Some(Interrupt::Signal(signal)) = interrupts.last()
        && outcome.exit == Some(Exit::Signalled(signal))
    {
        outcome.add_ending(Ending::Stopped);
    } else if !supervised.was_stopped {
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
