//! Each place that a job's output leads to may need a relay, which runs in a thread of its own.

use std::fs::{self, File};
use std::io::{self, IsTerminal, PipeWriter};
use std::os::fd::RawFd;
use std::os::unix::fs::FileTypeExt;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::join_all;
use model::expect::Stream;
use nix::libc::{STDERR_FILENO, STDIN_FILENO, STDOUT_FILENO};
use nix::sys::socket::{setsockopt, sockopt};
use tokio::sync::oneshot;

use super::copier::{Copier, Destination, LARGEST_PIPE};
use super::drain::JobPipe;
use super::tap::{StreamTap, Tap};
use crate::containment::protocol::TaskStreams;
use crate::sys::{self, InheritedWriter};

/// A reader that keeps up has taken the last output by then.
const PROMPT_READER: Duration = Duration::from_millis(5);

/// It says what a job gets in place of a pipe or socket that our caller gave us.
#[derive(Clone, Copy, PartialEq)]
pub enum CallersPipes {
    /// It gets a pipe of ours.
    Relayed,
    /// It gets the very same one, which a survivor can then hold open.
    Inherited,
}

#[derive(Default)]
pub struct Relays {
    /// Closing these tells each relay that the job is over.
    job_alive: Vec<PipeWriter>,
    results: Vec<oneshot::Receiver<io::Result<Option<JobPipe>>>>,
    destinations: Vec<Arc<File>>,
}

impl Relays {
    /// Starts a relay for each of the caller's pipes, and for stdout and stderr if the tap needs them.
    /// It also gives what the job gets in their place.
    pub fn start(pipes: CallersPipes, tap: &Tap) -> io::Result<(Self, TaskStreams)> {
        let mut relays = Self::default();
        let mut streams = TaskStreams::default();
        let mut writers = sys::inherited_writers();
        if !tap.checks {
            tap.follow_logs(&writers);
        }
        writers.retain(|writer| needs_relay(writer, pipes, tap));
        while !writers.is_empty() && relays.results.len() < sys::MOST_DESCRIPTORS {
            let first = writers.remove(0);
            // One relay serves all descriptors that lead to the same place, which keeps their order.
            let mut numbers = vec![first.number];
            for other in writers.extract_if(.., |other| other.leads_to(&first.metadata)) {
                numbers.push(other.number);
            }
            let stream_tap = stream_tap(&first, &numbers, tap);
            streams.add(numbers, relays.add(first, stream_tap)?);
        }
        Ok((relays, streams))
    }

    /// Resolves when all that the job wrote is the caller's. It gives the pipes that survivors may still write to.
    pub async fn finish(self) -> io::Result<Vec<JobPipe>> {
        drop(self.job_alive);
        let mut all_finished = pin!(join_all(self.results));
        let results =
            if let Ok(results) = tokio::time::timeout(PROMPT_READER, &mut all_finished).await {
                results
            } else {
                make_room_for_a_late_reader(&self.destinations);
                all_finished.await
            };
        let mut pipes = Vec::new();
        for result in results.into_iter().flatten() {
            if let Some(pipe) = result? {
                pipes.push(pipe);
            }
        }
        Ok(pipes)
    }

    /// Starts one relay, and gives the job's end of it.
    fn add(&mut self, callers: InheritedWriter, tap: Option<StreamTap>) -> io::Result<PipeWriter> {
        let (from_job, jobs_end) = io::pipe()?;
        let (job_over, job_alive) = io::pipe()?;
        sys::set_nonblocking(&from_job)?;
        // A pipe with a name is on a disk, and may get another reader.
        let is_unnamed_pipe = sys::are_on_one_device(&callers.metadata, &from_job)?;
        let destination = Destination {
            file: Arc::new(callers.file),
            can_lose_its_reader: is_unnamed_pipe || callers.metadata.file_type().is_socket(),
            is_regular_file: callers.metadata.is_file(),
        };
        self.destinations.push(Arc::clone(&destination.file));
        let copier = Copier::new(from_job, destination, job_over, tap);
        let (sender, result) = oneshot::channel();
        std::thread::Builder::new().spawn(move || {
            // Nobody listens if the reader was too slow.
            let _ = sender.send(copier.run());
        })?;
        self.job_alive.push(job_alive);
        self.results.push(result);
        Ok(jobs_end)
    }
}

fn needs_relay(writer: &InheritedWriter, pipes: CallersPipes, tap: &Tap) -> bool {
    let is_relayed_pipe =
        pipes == CallersPipes::Relayed && sys::is_pipe_or_socket(&writer.metadata);
    let is_thrown_away = || fs::metadata("/dev/null").is_ok_and(|null| writer.leads_to(&null));
    match writer.number {
        STDIN_FILENO => false,
        STDOUT_FILENO | STDERR_FILENO => {
            is_relayed_pipe || tap.checks || (tap.keeps_tails && is_thrown_away())
        }
        // The job may mean to read from a readable one too, and a pipe of ours could not stand in for that.
        _ => is_relayed_pipe && !writer.is_readable,
    }
}

/// `numbers` are all the descriptors that the relay serves.
fn stream_tap(writer: &InheritedWriter, numbers: &[RawFd], tap: &Tap) -> Option<StreamTap> {
    let stream = match writer.number {
        STDOUT_FILENO => Stream::Stdout,
        STDERR_FILENO => Stream::Stderr,
        _ => return None,
    };
    let tail = if numbers.contains(&STDERR_FILENO) {
        Stream::Stderr
    } else {
        Stream::Stdout
    };
    let is_kept = tap.keeps_tails && !writer.file.is_terminal();
    (tap.checks || is_kept).then(|| StreamTap {
        tap: tap.clone(),
        stream,
        tail: is_kept.then_some(tail),
    })
}

/// Each destination is a pipe or a socket or neither, so both ways are tried.
fn make_room_for_a_late_reader(destinations: &[Arc<File>]) {
    for destination in destinations {
        sys::grow_pipe(destination, LARGEST_PIPE);
        let _ = setsockopt(destination, sockopt::SndBuf, &LARGEST_PIPE);
    }
}
