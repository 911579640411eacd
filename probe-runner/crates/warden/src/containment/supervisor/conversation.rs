//! The supervisor hands a warden one task, passes orders on, and listens until the task ends or the warden fails.

use std::cell::RefCell;
use std::io;
use std::os::fd::OwnedFd;
use std::pin::pin;
use std::time::{Duration, Instant};

use futures_util::{Stream, StreamExt};
use nix::errno::Errno;
use nix::libc::SIGCONT;
use tokio::io::{AsyncReadExt, AsyncWriteExt, Interest};
use tokio::signal::unix::{SignalKind, signal};

use super::handle::BusyWarden;
use super::listener::Listener;
use crate::containment::protocol::{
    FromWarden, JsonLines, REAP_LIMIT, SWEEP_LIMIT, SignalOrder, Task, TaskFacts, ToWarden,
    json_line,
};
use crate::containment::tree::TreeRoot;
use crate::services::timer::sleep_until;
use crate::sys::{self, Pid, SignalTarget};

/// The backstop waits this much longer than the moment by which a warden must have reported.
const BACKSTOP_DELAY: Duration = Duration::from_millis(30);
const LONGEST_READ: usize = 512;

/// This is a warden's last word on a task.
pub enum LastWord {
    NotStarted(Errno),
    Ended(TaskFacts),
}

#[derive(Debug, thiserror::Error)]
pub enum WardenFailure {
    #[error("it was killed")]
    Killed,
    #[error("it did not answer in time")]
    Overdue,
    #[error(transparent)]
    Io(#[from] io::Error),
}

pub struct Conversation {
    pub warden: BusyWarden,
    /// Only a warden that cannot adopt orphans tells us this.
    pub root: Option<TreeRoot>,
    /// A warden may take this long from KILL to its last word.
    time_to_report: Duration,
    overdue_at: Option<Instant>,
    messages: JsonLines,
}

impl Conversation {
    pub fn new(warden: BusyWarden, task: &Task) -> Self {
        let mut time_to_report = REAP_LIMIT + BACKSTOP_DELAY;
        if task.sweep.is_some() {
            time_to_report += SWEEP_LIMIT;
        }
        Self {
            warden,
            root: None,
            time_to_report,
            overdue_at: None,
            messages: JsonLines::default(),
        }
    }

    pub async fn run(
        &mut self,
        task: Task,
        mut streams: Vec<OwnedFd>,
        orders: impl Stream<Item = SignalOrder>,
        listener: &RefCell<&mut impl Listener>,
    ) -> Result<LastWord, WardenFailure> {
        let mut child_changed = signal(SignalKind::child())?;
        let time_to_kill = task.time_to_kill();
        self.send(&ToWarden::Start(Box::new(task)), &streams)
            .await?;
        // macOS may discard a socket whose only reference is in flight, so there it is held until the task starts.
        if !sys::IS_MACOS {
            streams.clear();
        }
        self.expect_kill_within(time_to_kill);
        listener.borrow_mut().handed_over();
        let mut orders = pin!(orders.fuse());
        let mut bytes = [0; LONGEST_READ];
        loop {
            tokio::select! {
                biased;
                count = self.warden.socket.read(&mut bytes) => match count? {
                    0 => return Err(WardenFailure::Killed),
                    count => self.messages.push(&bytes[..count]),
                },
                () = sleep_until(self.overdue_at) => return Err(WardenFailure::Overdue),
                Some(order) = orders.next() => self.pass_on(order).await,
                // Its task may have stopped it.
                _ = child_changed.recv() => self.wake_warden(),
            }
            while let Some(message) = self.messages.pop() {
                streams.clear();
                if let Some(last_word) = self.hear(message, *listener.borrow_mut()) {
                    return Ok(last_word);
                }
            }
        }
    }

    fn hear(&mut self, message: FromWarden, listener: &mut impl Listener) -> Option<LastWord> {
        match message {
            FromWarden::Started { leader, group } => {
                self.root = Some(TreeRoot {
                    leader: Pid::from_raw(leader),
                    group: Pid::from_raw(group),
                });
                None
            }
            FromWarden::Signalled(signal) => {
                listener.signal_sent(signal);
                None
            }
            FromWarden::NotStarted { errno } => Some(LastWord::NotStarted(Errno::from_raw(errno))),
            FromWarden::Ended(facts) => Some(LastWord::Ended(facts)),
        }
    }

    async fn pass_on(&mut self, order: SignalOrder) {
        // If this fails the warden has gone, which the next read shows.
        let _ = self.send(&ToWarden::Signal(order), &[]).await;
        self.expect_kill_within(order.kill_after);
    }

    /// Brings forward the moment at which the warden is overdue. `None` means that KILL never comes.
    fn expect_kill_within(&mut self, time_to_kill: Option<Duration>) {
        let Some(time_to_kill) = time_to_kill else {
            return;
        };
        let due = Instant::now() + time_to_kill + self.time_to_report;
        self.overdue_at = Some(self.overdue_at.map_or(due, |earlier| earlier.min(due)));
    }

    async fn send(&mut self, message: &ToWarden, streams: &[OwnedFd]) -> io::Result<()> {
        let line = json_line(message);
        let socket = &self.warden.socket;
        let write_once = || sys::send_with_descriptors(socket, &line, streams);
        let sent = socket.async_io(Interest::WRITABLE, write_once).await?;
        if sent < line.len() {
            // The rest needs a warden that is reading.
            self.wake_warden();
        }
        self.warden.socket.write_all(&line[sent..]).await
    }

    fn wake_warden(&self) {
        SignalTarget::Process(self.warden.pid).send(SIGCONT);
    }
}
