//! The supervisor's side of its wardens, and its backstop for a task that kills or stops one.

use std::cell::RefCell;
use std::io;
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use futures_util::{Stream, StreamExt};
use model::record::Cleanup;
use nix::errno::Errno;
use nix::libc::{SIGCONT, SIGKILL};
use nix::sys::resource::{Resource, getrlimit};
use nix::unistd::getpid;
use tokio::io::{AsyncReadExt, AsyncWriteExt, Interest};
use tokio::signal::unix::{SignalKind, signal};

use super::listener::Listener;
use crate::containment::outcome::{Ending, Fault, Leftovers, Outcome};
use crate::family::{Family, Head};
use crate::serve;
use crate::sys::{self, Kernel, Pid, Placement, ProcessTable};
use crate::task::{self, JsonLines, Order, REAP_LIMIT, Report, SWEEP_LIMIT, Stop, Task};

pub const WARDEN_ARGUMENT: &str = "__warden";
/// From the moment by which a warden must have reported to the backstop, and then for the backstop's own sweep.
const BACKSTOP: [Duration; 2] = [Duration::from_millis(30), Duration::from_millis(50)];

/// A probe with its control request uses this many descriptors at most.
const DESCRIPTORS_PER_SLOT: u64 = 12;
const DESCRIPTORS_SPARE: u64 = 32;

/// This is what the supervisor means to run.
#[derive(Clone, Copy, Debug)]
pub struct Demand {
    /// This many probes may run at once.
    pub probes: usize,
    /// A job will run, and inherit the caller's descriptors.
    pub job: bool,
}

/// The limit on open files leaves no room for any task.
#[derive(Debug, thiserror::Error)]
#[error(
    "the limit on open files is {limit}; raise it to {DESCRIPTORS_SPARE} or more with `ulimit -n`"
)]
pub struct TooFewOpenFiles {
    limit: u64,
}

pub(super) struct TaskReport {
    pub outcome: Outcome,
    pub was_stopped: bool,
}

impl From<task::Outcome> for TaskReport {
    fn from(reported: task::Outcome) -> Self {
        let mut outcome = Outcome {
            ending: Ending::ByItself,
            exit: reported.end,
            last_signal: reported.sent,
            leftovers: Leftovers {
                killed: reported.leaked,
                killed_names: reported.killed,
                killed_daemon_names: reported.killed_daemons,
                left_running: reported.kept,
                left_running_names: reported.kept_names,
            },
            cleanup: Cleanup::of(reported.clean),
        };
        if let Some(errno) = reported.not_started {
            outcome.add_ending(Ending::NotStarted(Errno::from_raw(errno)));
        }
        if reported.timed_out {
            outcome.add_ending(Ending::Deadline);
        }
        if reported.stopped {
            outcome.add_ending(Ending::Stopped);
        }
        Self {
            outcome,
            was_stopped: reported.stopped,
        }
    }
}

pub struct Wardens {
    slots: usize,
    adopting: bool,
    idle: RefCell<Vec<(Pid, Socket)>>,
    /// The one that kept the caller's descriptors, for a job.
    lender: RefCell<Option<(Pid, Socket)>>,
    /// Every warden that has not been reaped, idle or not.
    all: RefCell<Vec<Pid>>,
    /// Children that we had before any warden, as after `exec` in a shell with background jobs, and those that we
    /// started to outlive us.
    spared: RefCell<Vec<Pid>>,
}

enum Socket {
    /// Made before the runtime existed.
    Fresh(UnixStream),
    Registered(tokio::net::UnixStream),
}

impl Wardens {
    /// Must be called before any thread, runtime or database exists. A failure only means that the warden is made
    /// later, by exec, where the error has a run to belong to.
    pub fn start(demand: Demand) -> Result<Self, TooFewOpenFiles> {
        let limit = getrlimit(Resource::RLIMIT_NOFILE).map_or(u64::MAX, |(soft, _)| soft);
        let Some(for_probes) = limit.checked_sub(DESCRIPTORS_SPARE) else {
            return Err(TooFewOpenFiles { limit });
        };
        let room = (for_probes / DESCRIPTORS_PER_SLOT) as usize;
        let slots = demand.probes.min(room).max(1);
        Ok(Self::fork(slots, slots.min(demand.probes), demand.job))
    }

    /// Says how many probes may run at once. It is at least one, and the limit on open files may hold it below the
    /// demand.
    pub fn slots(&self) -> usize {
        self.slots
    }

    fn fork(slots: usize, count: usize, with_lender: bool) -> Self {
        let adopting = sys::adopt_orphans();
        let has_children = adopting && !matches!(sys::reap(None), sys::Reaped::NoChildren);
        let inherited = if has_children {
            Kernel.children(getpid())
        } else {
            Vec::new()
        };
        let fork_one = |lend_descriptors| -> io::Result<(Pid, Socket)> {
            let (ours, theirs) = UnixStream::pair()?;
            let mut ours = Some(ours);
            let pid = sys::fork_into(|| {
                ours = None;
                let _ = serve::serve(theirs, lend_descriptors);
            })?;
            Ok((pid, Socket::Fresh(ours.expect("only the child drops it"))))
        };
        // First, so that it inherits no other warden's socket.
        let lender = with_lender.then(|| fork_one(true).ok()).flatten();
        let idle: Vec<_> = (0..count).map_while(|_| fork_one(false).ok()).collect();
        let all = idle
            .iter()
            .chain(&lender)
            .map(|(pid, _)| *pid)
            .collect::<Vec<_>>()
            .into();
        Self {
            slots,
            adopting,
            all,
            idle: idle.into(),
            lender: lender.into(),
            spared: inherited.into(),
        }
    }

    /// Runs `task` with `streams` for those that it says come with it. Each item of `stops` is passed on.
    pub(super) async fn supervise(
        &self,
        task: Task,
        streams: Vec<OwnedFd>,
        stops: impl Stream<Item = Stop>,
        listener: &RefCell<&mut impl Listener>,
    ) -> TaskReport {
        let placement = task.launch.placement;
        let (pid, mut socket) = match self.take(placement) {
            Ok(warden) => warden,
            Err(error) => {
                let ending = Ending::Fault(Fault::WardenNotStarted(error));
                return TaskReport {
                    outcome: Outcome::without_process(ending),
                    was_stopped: false,
                };
            }
        };
        let mut link = Link {
            pid,
            socket: &mut socket,
            head: None,
            overdue_at: None,
            timed_out: false,
        };
        let deadline = task.timeout.map(|timeout| Instant::now() + timeout);
        match link.converse(task, streams, stops, listener).await {
            Ok(outcome) => {
                // One that still has a child would count it against its next task.
                if outcome.clean && outcome.kept == 0 {
                    self.idle
                        .borrow_mut()
                        .push((pid, Socket::Registered(socket)));
                } else {
                    // Its children are about to become ours.
                    self.spared.borrow_mut().extend(Kernel.children(pid));
                }
                outcome.into()
            }
            Err(error) => {
                let timed_out =
                    link.timed_out && deadline.is_some_and(|deadline| Instant::now() >= deadline);
                let ending = if timed_out {
                    Ending::Deadline
                } else {
                    Ending::Fault(Fault::WardenLost(error))
                };
                let outcome = Outcome {
                    last_signal: Some(SIGKILL),
                    cleanup: Cleanup::of(self.take_over(pid, link.head)),
                    ..Outcome::without_process(ending)
                };
                TaskReport {
                    outcome,
                    was_stopped: false,
                }
            }
        }
    }

    fn take(&self, placement: Placement) -> io::Result<(Pid, tokio::net::UnixStream)> {
        let mut idle = std::iter::from_fn(|| self.idle.borrow_mut().pop());
        let warden = match placement {
            Placement::Session => idle
                .find(|(pid, _)| self.is_alive(*pid))
                .map_or_else(|| self.exec(), Ok),
            _ => self
                .lender
                .take()
                .ok_or_else(|| io::Error::other("no more processes may be made; see `ulimit -u`")),
        };
        match warden? {
            (pid, Socket::Registered(socket)) => Ok((pid, socket)),
            (pid, Socket::Fresh(socket)) => {
                socket.set_nonblocking(true)?;
                Ok((pid, tokio::net::UnixStream::from_std(socket)?))
            }
        }
    }

    fn is_alive(&self, warden: Pid) -> bool {
        let alive = matches!(sys::reap(Some(warden)), sys::Reaped::NoneEnded);
        if !alive {
            self.all.borrow_mut().retain(|pid| *pid != warden);
        }
        alive
    }

    fn exec(&self) -> io::Result<(Pid, Socket)> {
        let (ours, theirs) = UnixStream::pair()?;
        let mut command = Command::new(sys::own_executable()?);
        command
            .arg0("probe-runner")
            .arg(WARDEN_ARGUMENT)
            .process_group(0);
        let child = command
            .stdin(OwnedFd::from(theirs))
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()?;
        let pid = Pid::from_raw(child.id() as i32);
        self.all.borrow_mut().push(pid);
        Ok((pid, Socket::Fresh(ours)))
    }

    /// Kills a warden and whatever it was watching. True if nothing is left.
    fn take_over(&self, warden: Pid, head: Option<Head>) -> bool {
        if self.all.borrow().contains(&warden) {
            sys::send_signal(warden.as_raw(), SIGKILL);
        }
        self.all.borrow_mut().retain(|pid| *pid != warden);
        let mut family = match head {
            _ if self.adopting => Family::adopted(
                head,
                [&self.spared.borrow()[..], &self.all.borrow()].concat(),
            ),
            Some(head) => Family::watched(head),
            None => return false,
        };
        let give_up = Instant::now() + BACKSTOP[1];
        loop {
            family.kill_all();
            std::thread::sleep(Duration::from_millis(1));
            let members = family.members();
            members
                .iter()
                .map(|member| member.pid)
                .chain([warden])
                .for_each(|pid| _ = sys::reap(Some(pid)));
            // An adopted zombie may have left a child that this look missed.
            if members.iter().all(|member| member.zombie && !self.adopting) {
                return true;
            }
            if Instant::now() >= give_up {
                return false;
            }
        }
    }

    pub(super) fn is_adopting(&self) -> bool {
        self.adopting
    }

    /// Keeps the backstop from killing a child that is meant to outlive us.
    pub(super) fn spare(&self, child: Pid) {
        self.spared.borrow_mut().push(child);
    }

    /// Collects the children that end, for as long as it is polled. As a container's first process we inherit every
    /// orphan there, and nobody else would.
    pub async fn reap_orphans(&self) -> std::convert::Infallible {
        if let Ok(mut child_changed) = signal(SignalKind::child()) {
            while child_changed.recv().await.is_some() {
                while let sys::Reaped::Child(pid, _) = sys::reap(None) {
                    // Its pid is free now, and must not be signalled again.
                    self.all.borrow_mut().retain(|warden| *warden != pid);
                    self.idle.borrow_mut().retain(|(warden, _)| *warden != pid);
                }
            }
        }
        std::future::pending().await
    }

    /// Lets idle wardens exit while the supervisor finishes its own work.
    pub fn dismiss(&self) {
        self.idle
            .borrow_mut()
            .drain(..)
            .for_each(|(pid, _)| sys::send_signal(pid.as_raw(), SIGKILL));
    }
}

impl Drop for Wardens {
    /// No task is running by now. Reaping leaves no zombie in a container that has no init.
    fn drop(&mut self) {
        self.all
            .get_mut()
            .iter()
            .for_each(|pid| sys::send_signal(pid.as_raw(), SIGKILL));
        self.all
            .get_mut()
            .iter()
            .for_each(|pid| _ = nix::sys::wait::waitpid(*pid, None));
    }
}

struct Link<'a> {
    pid: Pid,
    socket: &'a mut tokio::net::UnixStream,
    head: Option<Head>,
    overdue_at: Option<Instant>,
    timed_out: bool,
}

impl Link<'_> {
    async fn converse(
        &mut self,
        task: Task,
        mut streams: Vec<OwnedFd>,
        stops: impl Stream<Item = Stop>,
        listener: &RefCell<&mut impl Listener>,
    ) -> io::Result<task::Outcome> {
        let slack = REAP_LIMIT
            + BACKSTOP[0]
            + if task.sweep.is_some() {
                SWEEP_LIMIT
            } else {
                Duration::ZERO
            };
        let mut child_changed = signal(SignalKind::child())?;
        let limit = task
            .timeout
            .zip(task.kill_after)
            .map(|(timeout, grace)| timeout + grace);
        self.send(&Order::Start(Box::new(task)), &streams).await?;
        // macOS may discard a socket whose only reference is in flight, so there it is held until the task starts.
        streams.retain(|_| sys::IS_MACOS);
        self.overdue_at = limit.map(|limit| Instant::now() + limit + slack);
        listener.borrow_mut().handed_over();
        let (mut stops, mut inbox, mut bytes) =
            (std::pin::pin!(stops.fuse()), JsonLines::default(), [0; 512]);
        loop {
            tokio::select! {
                biased;
                count = self.socket.read(&mut bytes) => match count? {
                    0 => return Err(io::Error::other("it was killed")),
                    count => inbox.push(&bytes[..count]),
                },
                () = crate::timer::sleep_until(self.overdue_at) => {
                    self.timed_out = true;
                    return Err(io::Error::other("it did not answer in time"));
                }
                Some(stop) = stops.next() => {
                    // If this fails the warden has gone, which the next read shows.
                    let _ = self.send(&Order::Stop(stop), &[]).await;
                    let due = stop.kill_after.map(|grace| Instant::now() + grace + slack);
                    self.overdue_at = self.overdue_at.into_iter().chain(due).min();
                }
                // Its task may have stopped it.
                _ = child_changed.recv() => sys::send_signal(self.pid.as_raw(), SIGCONT),
            }
            while let Some(report) = inbox.pop() {
                streams.clear();
                match report {
                    Report::Started { leader, group } => {
                        self.head = Some(Head {
                            leader: Pid::from_raw(leader),
                            group: Pid::from_raw(group),
                        })
                    }
                    Report::Signalled(signal) => listener.borrow_mut().signal_sent(signal),
                    Report::Ended(outcome) => return Ok(outcome),
                }
            }
        }
    }

    async fn send(&mut self, order: &Order, streams: &[OwnedFd]) -> io::Result<()> {
        let (line, numbers) = (
            task::encode(order),
            streams.iter().map(AsRawFd::as_raw_fd).collect::<Vec<_>>(),
        );
        let socket = &*self.socket;
        let sent = socket
            .async_io(Interest::WRITABLE, || {
                sys::send_with_descriptors(socket, &line, &numbers)
            })
            .await?;
        if sent < line.len() {
            // The rest needs a warden that is reading.
            sys::send_signal(self.pid.as_raw(), SIGCONT);
        }
        self.socket.write_all(&line[sent..]).await
    }
}
