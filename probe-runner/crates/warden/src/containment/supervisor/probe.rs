//! A probe runs in a session of its own, and all that it writes comes to us.

use std::cell::RefCell;
use std::convert::Infallible;
use std::io;
use std::os::fd::RawFd;
use std::os::unix::net::UnixStream;
use std::time::{Duration, Instant};

use futures_util::StreamExt;
use model::expect::Stream;
use model::record::Cleanup;
use nix::libc::{SIGTERM, STDERR_FILENO, STDIN_FILENO, STDOUT_FILENO};
use tokio::io::AsyncWriteExt;

use super::absence::Absence;
use super::listener::Listener;
use super::pipe::{ReadEnd, WriteEnd};
use super::wardens::Wardens;
use crate::containment::outcome::{Ending, Fault, Outcome};
use crate::containment::protocol::{Intent, SignalOrder, Task, TaskStreams};
use crate::sys::Launch;

/// This is a program to run as a probe. Nothing that it starts may outlive it.
pub struct ProbeTask {
    pub launch: Launch,
    /// With this, stdin is a socket on which the probe may also reply. Without it, stdin is `/dev/null`.
    pub stdin: Option<Vec<u8>>,
    pub timeout: Duration,
    /// This is the time from TERM to KILL.
    pub kill_after: Duration,
}

impl Wardens {
    /// Runs a probe to its end. Each item of `graces` orders it early: TERM comes at once, and KILL after that long.
    pub async fn run_probe(
        &self,
        probe: ProbeTask,
        graces: impl futures_util::Stream<Item = Duration>,
        listener: &mut impl Listener,
    ) -> Outcome {
        let mut task = Task::new(probe.launch, probe.timeout, probe.kill_after);
        task.reach_into_container();
        let mut probe_ends = TaskStreams::default();
        let mut our_ends = match OurEnds::open(probe.stdin, &mut probe_ends) {
            Ok(our_ends) => our_ends,
            Err(error) => {
                return Outcome::without_process(Ending::Fault(Fault::ProbeNotSetUp(error)));
            }
        };
        let observers = Observers {
            listener: RefCell::new(listener),
            absence: Absence::until(Instant::now() + probe.timeout),
        };
        let orders = graces.map(|grace| SignalOrder {
            signal: SIGTERM,
            kill_after: Some(grace),
            intent: Intent::End,
        });
        let mut outcome = tokio::select! {
            biased;
            supervised = self.supervise(task, probe_ends, orders, &observers.listener) => supervised.outcome,
            never = our_ends.pump(&observers) => match never {},
        };
        // Where orphans cannot be adopted, an open pipe is the only sign of one that got away.
        if our_ends.drain(&observers) == WriteEnd::Open && !self.is_adopting() {
            outcome.cleanup = Cleanup::Unconfirmed;
        }
        if matches!(outcome.ending, Ending::Deadline)
            && observers.absence.may_have_blocked_the_probe()
        {
            outcome.ending = Ending::DeadlineWhileUnread;
        }
        outcome
    }
}

/// These two follow what a probe writes.
struct Observers<'a, L> {
    listener: RefCell<&'a mut L>,
    absence: Absence,
}

impl<L: Listener> Observers<'_, L> {
    fn output(&self, stream: Stream, bytes: &[u8]) {
        self.absence.note_output(bytes.len());
        self.listener.borrow_mut().output(stream, bytes);
    }

    fn reply(&self, bytes: &[u8]) {
        self.listener.borrow_mut().reply(bytes);
    }
}

/// These are our ends of a probe's standard streams.
struct OurEnds {
    stdin: Option<StdinSocket>,
    stdout: ReadEnd,
    stderr: ReadEnd,
}

impl OurEnds {
    fn open(input: Option<Vec<u8>>, probe_ends: &mut TaskStreams) -> io::Result<Self> {
        let stdin = match input {
            Some(input) => Some(StdinSocket::open(input, probe_ends)?),
            None => None,
        };
        Ok(Self {
            stdin,
            stdout: open_pipe(STDOUT_FILENO, probe_ends)?,
            stderr: open_pipe(STDERR_FILENO, probe_ends)?,
        })
    }

    /// Sends the input and passes on what comes, until the future is dropped.
    async fn pump(&mut self, observers: &Observers<'_, impl Listener>) -> Infallible {
        let converse = async {
            match &mut self.stdin {
                Some(stdin) => stdin.converse(observers).await,
                None => std::future::pending().await,
            }
        };
        // When both streams are ready their order is unknown, and stdout gets the last word.
        tokio::select! {
            biased;
            never = converse => never,
            never = observers.absence.watch() => never,
            never = self.stderr.pump(|bytes| observers.output(Stream::Stderr, bytes)) => never,
            never = self.stdout.pump(|bytes| observers.output(Stream::Stdout, bytes)) => never,
        }
    }

    /// Passes on what is left, and says whether stdout or stderr is still open.
    fn drain(&self, observers: &Observers<'_, impl Listener>) -> WriteEnd {
        if let Some(stdin) = &self.stdin {
            stdin.replies.drain(|bytes| observers.reply(bytes));
        }
        let stderr = self
            .stderr
            .drain(|bytes| observers.output(Stream::Stderr, bytes));
        let stdout = self
            .stdout
            .drain(|bytes| observers.output(Stream::Stdout, bytes));
        match stderr {
            WriteEnd::Open => WriteEnd::Open,
            WriteEnd::Closed => stdout,
        }
    }
}

fn open_pipe(number: RawFd, probe_ends: &mut TaskStreams) -> io::Result<ReadEnd> {
    let (reader, writer) = io::pipe()?;
    probe_ends.add(vec![number], writer);
    ReadEnd::new(reader)
}

struct StdinSocket {
    input: Vec<u8>,
    replies: ReadEnd,
    socket: tokio::net::UnixStream,
}

impl StdinSocket {
    fn open(input: Vec<u8>, probe_ends: &mut TaskStreams) -> io::Result<Self> {
        let (ours, theirs) = UnixStream::pair()?;
        probe_ends.add(vec![STDIN_FILENO], theirs);
        // This makes the socket non-blocking, through either of its descriptors.
        let replies = ReadEnd::new(ours.try_clone()?)?;
        let socket = tokio::net::UnixStream::from_std(ours)?;
        Ok(Self {
            input,
            replies,
            socket,
        })
    }

    async fn converse(&mut self, observers: &Observers<'_, impl Listener>) -> Infallible {
        // A probe that does not read its input is judged by how it ends.
        let _ = self.socket.write_all(&self.input).await;
        let _ = self.socket.shutdown().await;
        self.replies.pump(|bytes| observers.reply(bytes)).await
    }
}
