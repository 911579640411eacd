//! A warden sleeps on two things: the socket to its supervisor, and the ends of its children.

use std::io::{self, Write};
use std::os::fd::{AsFd, AsRawFd, OwnedFd, RawFd};
use std::os::unix::net::UnixStream;
use std::time::Instant;

use nix::libc::SIGCONT;
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use nix::unistd::getppid;

use crate::containment::protocol::{FromWarden, JsonLines, SignalOrder, ToWarden, json_line};
use crate::containment::watch::Host;
use crate::sys::{self, ChildEvents, Pid, Reaped, SignalTarget};

const LONGEST_READ: usize = 8192;

/// It connects a warden to its supervisor and its children, and so is the real host of a watch.
pub struct Connection {
    socket: UnixStream,
    supervisor: Pid,
    has_lost_supervisor: bool,
    children: ChildEvents,
    messages: JsonLines,
    /// These came with the order to start a task.
    received: Vec<OwnedFd>,
}

impl Connection {
    pub fn open(socket: UnixStream) -> io::Result<Self> {
        Ok(Self {
            socket,
            supervisor: getppid(),
            has_lost_supervisor: false,
            children: ChildEvents::open()?,
            messages: JsonLines::default(),
            received: Vec::new(),
        })
    }

    /// Lists the descriptors that it needs to stay open.
    pub fn descriptors(&self) -> Vec<RawFd> {
        let mut descriptors = self.children.descriptors();
        descriptors.push(self.socket.as_raw_fd());
        descriptors
    }

    pub fn take_received_descriptors(&mut self) -> Vec<OwnedFd> {
        std::mem::take(&mut self.received)
    }

    /// Sleeps until a message comes, a child ends, the supervisor goes or the time is reached.
    pub fn receive(&mut self, until: Option<Instant>) -> Option<ToWarden> {
        if let Some(message) = self.messages.pop() {
            return Some(message);
        }
        let mut watched = [
            PollFd::new(self.children.as_fd(), PollFlags::POLLIN),
            PollFd::new(self.socket.as_fd(), PollFlags::POLLIN),
        ];
        // A closed socket would wake us without end.
        let count = if self.has_lost_supervisor { 1 } else { 2 };
        let _ = poll(&mut watched[..count], poll_timeout(until));
        let [has_child_ended, is_socket_ready] =
            watched.map(|watched| watched.any().unwrap_or(true));
        if has_child_ended {
            self.children.clear();
        }
        if is_socket_ready {
            self.read_socket();
        }
        self.messages.pop()
    }

    /// Messages are few and short, so the socket's buffer always has room.
    pub fn report(&mut self, message: &FromWarden) {
        let _ = self.socket.write_all(&json_line(message));
    }

    /// Continues the supervisor, which the task may have stopped. Once it has gone, its pid may be a stranger's.
    pub fn wake_supervisor(&self) {
        if getppid() == self.supervisor {
            SignalTarget::Process(self.supervisor).send(SIGCONT);
        }
    }

    fn read_socket(&mut self) {
        let mut bytes = [0; LONGEST_READ];
        match sys::receive_with_descriptors(&self.socket, &mut bytes, &mut self.received) {
            Ok(0) | Err(_) => self.has_lost_supervisor = true,
            Ok(count) => self.messages.push(&bytes[..count]),
        }
    }
}

impl Host for Connection {
    fn now(&self) -> Instant {
        Instant::now()
    }

    fn wait(&mut self, until: Option<Instant>) -> Option<SignalOrder> {
        match self.receive(until)? {
            ToWarden::Signal(order) => Some(order),
            ToWarden::Start(_) => None,
        }
    }

    fn has_lost_supervisor(&self) -> bool {
        self.has_lost_supervisor
    }

    fn reap(&mut self) -> Reaped {
        sys::reap_any()
    }

    fn send(&mut self, target: SignalTarget, signal: i32) {
        target.send(signal);
    }

    fn report_signal(&mut self, signal: i32) {
        self.report(&FromWarden::Signalled(signal));
    }

    fn is_fed_by_pipe(&self, pid: Pid) -> bool {
        sys::is_fed_by_pipe(pid, self.supervisor)
    }
}

fn poll_timeout(until: Option<Instant>) -> PollTimeout {
    let Some(until) = until else {
        return PollTimeout::NONE;
    };
    let left = until.saturating_duration_since(Instant::now());
    // The kernel lets a timer run a thousandth late, so we aim short and come back for the rest.
    let aim = left.saturating_sub(left / 500);
    let millis = aim.as_micros().div_ceil(1000);
    millis.try_into().unwrap_or(PollTimeout::MAX)
}
