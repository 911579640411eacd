//! The process that owns a task's deadline. It has one thread, holds nothing of the caller's, and takes the closing
//! of its socket as the order to kill, so that a stopped, blocked or dead supervisor changes nothing.

use std::io::{self, Write};
use std::os::fd::{AsFd, AsRawFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::time::{Duration, Instant};

use nix::libc::{SIGCONT, SIGINT, SIGKILL, SIGQUIT, SIGTERM};
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use nix::unistd::{getppid, setpgid};
use probes::sys::{self, ChildEvents, End, Pid, Placement, Reaped};

use super::family::Family;
use super::task::{
    self, DEFAULT_KILL_AFTER, Inbox, Order, Outcome, REAP_LIMIT, Reach, Report, SWEEP_LIMIT, Stop, Task,
};

/// A process that ends this soon after its leader, such as a `tee` that is flushing, has not leaked.
const SETTLE: Duration = Duration::from_millis(100);
/// The longest that leftovers get between TERM and KILL.
const LEFTOVER_GRACE: Duration = Duration::from_secs(1);
/// Where orphans cannot be adopted, how often to look for descendants: while the leader runs, and after.
const LOOK_EVERY: [Duration; 2] = [Duration::from_millis(100), Duration::from_millis(10)];

struct Warden {
    socket: UnixStream,
    supervisor: Pid,
    children: ChildEvents,
    adopting: bool,
    inbox: Inbox,
    descriptors: Vec<OwnedFd>,
    abandoned: bool,
}

/// Serves tasks until the supervisor goes. With `lend_descriptors`, the first task inherits the caller's.
pub fn serve(socket: UnixStream, lend_descriptors: bool) -> io::Result<()> {
    sys::block_all_signals();
    setpgid(Pid::from_raw(0), Pid::from_raw(0))?;
    if !lend_descriptors {
        sys::close_all_except(&[socket.as_raw_fd()])?;
    }
    let mut warden = Warden {
        socket,
        supervisor: getppid(),
        children: ChildEvents::open()?,
        adopting: sys::adopt_orphans(),
        inbox: Inbox::default(),
        descriptors: Vec::new(),
        abandoned: false,
    };
    while !warden.abandoned {
        let Some(Order::Start(task)) = warden.wait(None) else { continue };
        let mut outcome = warden.supervise(&task);
        let ended_by_itself = outcome.sent.is_none();
        if let Some(sweep) = task.sweep.filter(|_| outcome.not_started.is_none()) {
            let swept = warden.supervise(&Task { signal: SIGKILL, ..Task::new(sweep, SWEEP_LIMIT, Duration::ZERO) });
            let found_some = swept.end == Some(End::Exited(probes::docker::SWEPT_SOME));
            outcome.leaked += u32::from(found_some && ended_by_itself);
            outcome.clean &= found_some || swept.end == Some(End::Exited(0));
        }
        warden.report(&Report::Ended(outcome));
        if getppid() == warden.supervisor {
            sys::send_signal(warden.supervisor.as_raw(), SIGCONT);
        }
    }
    Ok(())
}

impl Warden {
    fn supervise(&mut self, task: &Task) -> Outcome {
        let started = Instant::now();
        let given = std::mem::take(&mut self.descriptors);
        let mut numbers = given.iter().map(AsRawFd::as_raw_fd);
        let spawned = task.launch.spawn(task.streams.map(|sent| sent.then(|| numbers.next()).flatten()), task.signal);
        drop(given);
        if task.launch.placement != Placement::Session {
            let _ = sys::close_all_except(&[
                self.socket.as_raw_fd(),
                self.children.as_fd().as_raw_fd(),
                self.children.writer(),
            ]);
        }
        let leader = match spawned {
            Ok(leader) => leader,
            Err(errno) => return Outcome { not_started: Some(errno as i32), clean: true, ..Outcome::default() },
        };
        if !self.adopting {
            self.report(&Report::Started { leader: leader.as_raw() });
        }
        let deadline = task.timeout.map(|timeout| started + timeout);
        let family = Family::of(leader, task.launch.placement, self.adopting);
        Watch {
            orphaned: self.abandoned,
            warden: self,
            task,
            leader,
            family,
            deadline,
            kill_at: None,
            outcome: Outcome::default(),
        }
        .run()
    }

    /// Sleeps until an order comes, a child ends, the supervisor goes or the time is reached.
    fn wait(&mut self, until: Option<Instant>) -> Option<Order> {
        if let Some(order) = self.inbox.pop() {
            return Some(order);
        }
        // The kernel lets a timer run a thousandth late, so aim short and come back for the rest.
        let left = until.map(|until| until.saturating_duration_since(Instant::now()));
        let millis = left.map(|left| (left - left / 500).as_micros().div_ceil(1000));
        let timeout = millis.map_or(PollTimeout::NONE, |millis| millis.try_into().unwrap_or(PollTimeout::MAX));
        let mut watched = [self.children.as_fd(), self.socket.as_fd()].map(|fd| PollFd::new(fd, PollFlags::POLLIN));
        let _ = poll(&mut watched[..if self.abandoned { 1 } else { 2 }], timeout);
        let [child_ended, has_order] = watched.map(|fd| fd.any().unwrap_or(true));
        if child_ended {
            self.children.clear();
        }
        if has_order {
            let mut bytes = [0; 8192];
            match sys::receive_with_descriptors(&self.socket, &mut bytes, &mut self.descriptors) {
                Ok(count @ 1..) => self.inbox.push(&bytes[..count]),
                _ => self.abandoned = true,
            }
        }
        self.inbox.pop()
    }

    /// Reports are few and short, so the socket's buffer always has room.
    fn report(&mut self, report: &Report) {
        let _ = self.socket.write_all(&task::encode(report));
    }
}

/// One task, from its start to the last look.
struct Watch<'a> {
    warden: &'a mut Warden,
    task: &'a Task,
    leader: Pid,
    family: Family,
    deadline: Option<Instant>,
    kill_at: Option<Instant>,
    /// Started after the supervisor had gone, to clean up after it.
    orphaned: bool,
    outcome: Outcome,
}

impl Watch<'_> {
    fn run(mut self) -> Outcome {
        self.await_leader();
        if self.outcome.end.is_some() && self.is_gone() {
            return Outcome { clean: true, ..self.outcome };
        }
        if self.outcome.end.is_some() && self.task.keep_leftovers {
            return Outcome { leaked: self.family.living() as u32, ..self.outcome };
        }
        if self.outcome.end.is_some() {
            self.await_leftovers();
        } else {
            self.note_sent(SIGKILL);
        }
        Outcome { clean: self.kill_everyone(), ..self.outcome }
    }

    /// Returns when the leader has ended, or it is time for KILL.
    fn await_leader(&mut self) {
        while !self.must_kill() {
            let deadline = self.deadline.filter(|_| !self.outcome.timed_out);
            self.wait(deadline);
            self.reap();
            if self.outcome.end.is_some() {
                return;
            }
            if let Some(deadline) = deadline.filter(|deadline| Instant::now() >= *deadline) {
                self.outcome.timed_out = true;
                self.stop(Stop { signal: self.task.signal, kill_after: self.task.kill_after }, deadline);
            }
        }
    }

    fn await_leftovers(&mut self) {
        // Those who were told to stop along with their leader keep the grace that the user chose.
        let were_told = self.outcome.sent.is_some() && self.task.reach == Reach::Everyone;
        if were_told {
            self.kill_at.get_or_insert(Instant::now() + DEFAULT_KILL_AFTER);
        } else {
            let grace = self.task.kill_after.map_or(LEFTOVER_GRACE, |grace| grace.min(LEFTOVER_GRACE));
            self.kill_by(Some(Instant::now() + SETTLE + grace));
            self.kill_by(self.deadline.zip(self.task.kill_after).map(|(deadline, grace)| deadline + grace));
        }
        // A shell's background jobs ignore the terminal's signals.
        if !were_told || matches!(self.outcome.sent, Some(SIGINT | SIGQUIT)) {
            if self.await_gone(Some(Instant::now() + SETTLE)) {
                return;
            }
            self.count_leftovers();
            self.family.signal(&[SIGTERM, SIGCONT], Some(self.leader));
        }
        if !self.await_gone(None) {
            self.count_leftovers();
        }
    }

    /// At least one: a chain of short-lived processes can slip between looks.
    fn count_leftovers(&mut self) {
        self.outcome.leaked = self.outcome.leaked.max(self.family.living() as u32).max(1);
    }

    fn await_gone(&mut self, until: Option<Instant>) -> bool {
        while !self.is_gone() {
            if self.must_kill() || until.is_some_and(|until| Instant::now() >= until) {
                return false;
            }
            self.wait(until);
        }
        true
    }

    fn kill_everyone(&mut self) -> bool {
        let give_up = Instant::now() + REAP_LIMIT;
        while !self.is_gone() {
            if Instant::now() >= give_up {
                return false;
            }
            self.family.kill(Some(self.leader));
            self.warden.wait(Some(Instant::now() + Duration::from_millis(2)));
        }
        true
    }

    fn must_kill(&self) -> bool {
        (self.warden.abandoned && !self.orphaned) || self.kill_at.is_some_and(|time| Instant::now() >= time)
    }

    fn kill_by(&mut self, time: Option<Instant>) {
        self.kill_at = self.kill_at.into_iter().chain(time).min();
    }

    fn wait(&mut self, until: Option<Instant>) {
        let look = (!self.warden.adopting).then(|| {
            self.family.members();
            Instant::now() + LOOK_EVERY[usize::from(self.outcome.end.is_some())]
        });
        if let Some(Order::Stop(stop)) = self.warden.wait([until, self.kill_at, look].into_iter().flatten().min()) {
            self.reap();
            self.outcome.stopped |= self.outcome.end.is_none();
            self.stop(stop, Instant::now());
        }
    }

    fn stop(&mut self, Stop { signal, kill_after }: Stop, from: Instant) {
        // A stopped process does not act on a signal until it is continued.
        let signals = [signal, SIGCONT];
        let leader = self.leader.as_raw();
        let send_to = |target| signals.iter().for_each(|signal| sys::send_signal(target, *signal));
        match (self.task.reach, self.task.launch.placement) {
            (Reach::Leader, _) if self.outcome.end.is_none() => send_to(leader),
            (Reach::Group, Placement::Group) if self.outcome.end.is_none() => send_to(-leader),
            _ => self.family.signal(&signals, Some(self.leader)),
        }
        if self.outcome.end.is_none() {
            self.note_sent(signal);
        }
        self.kill_by(kill_after.map(|grace| from + grace));
    }

    fn note_sent(&mut self, signal: i32) {
        if self.outcome.sent.replace(signal) != Some(signal) {
            self.warden.report(&Report::Signalled(signal));
        }
    }

    /// Collects every child that has ended. False when there is no child at all.
    fn reap(&mut self) -> bool {
        loop {
            match sys::reap(None) {
                Reaped::Child(pid, end) if pid == self.leader => self.outcome.end = self.outcome.end.or(Some(end)),
                Reaped::Child(..) => {}
                Reaped::NoneEnded => return true,
                Reaped::NoChildren => return false,
            }
        }
    }

    fn is_gone(&mut self) -> bool {
        !self.reap() && (self.warden.adopting || self.family.living() == 0)
    }
}
