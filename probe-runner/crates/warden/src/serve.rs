//! The process that owns a task's deadline. It has one thread, holds nothing of the caller's, and takes the closing
//! of its socket as the order to kill, so that a stopped, blocked or dead supervisor changes nothing.

use std::io::{self, Write};
use std::os::fd::{AsFd, AsRawFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::time::{Duration, Instant};

use nix::errno::Errno;
use nix::libc::{SIGCONT, SIGKILL};
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use nix::unistd::{getppid, setpgid};

use crate::container::sweep::{SPARE_DAEMONS, Swept};
use crate::family::Head;
use crate::sys::{
    self, ChildEvents, EmptyGroup, Exit, Kernel, Launch, Pid, Placement, ProcessTable,
};
use crate::task::{
    self, JsonLines, LeftoverPolicy, Order, Outcome, Report, SWEEP_LIMIT, Sweep, Task,
};
use crate::watch::{Ending, Watch};

pub(super) struct Warden {
    socket: UnixStream,
    pub supervisor: Pid,
    children: ChildEvents,
    pub adopting: bool,
    inbox: JsonLines,
    descriptors: Vec<OwnedFd>,
    /// The supervisor has gone.
    pub abandoned: bool,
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
        inbox: JsonLines::default(),
        descriptors: Vec::new(),
        abandoned: false,
    };
    while !warden.abandoned {
        let Some(Order::Start(task)) = warden.wait(None) else {
            continue;
        };
        let mut ending = warden.supervise(&task, Vec::new());
        if let Some(sweep) = task.sweep.filter(|_| ending.outcome.not_started.is_none()) {
            warden.sweep(sweep, task.leftovers, &mut ending);
        }
        warden.report(&Report::Ended(ending.outcome));
        if getppid() == warden.supervisor {
            sys::send_signal(warden.supervisor.as_raw(), SIGCONT);
        }
    }
    Ok(())
}

impl Warden {
    /// `spared` are children that an earlier task left on purpose.
    fn supervise(&mut self, task: &Task, spared: Vec<Pid>) -> Ending {
        let started = Instant::now();
        let given = std::mem::take(&mut self.descriptors);
        let spawned = spawn(task, &given);
        drop(given);
        if task.launch.placement != Placement::Session {
            let _ = sys::close_all_except(&[
                self.socket.as_raw_fd(),
                self.children.as_fd().as_raw_fd(),
                self.children.writer(),
            ]);
        }
        let head = match spawned {
            Ok(head) => head,
            Err(errno) => {
                let outcome = Outcome {
                    not_started: Some(errno as i32),
                    clean: true,
                    ..Outcome::default()
                };
                return Ending {
                    outcome,
                    has_cut_off_marked_client: false,
                };
            }
        };
        if !self.adopting {
            self.report(&Report::Started {
                leader: head.leader.as_raw(),
                group: head.group.as_raw(),
            });
        }
        Watch::new(self, task, head, started, spared).run()
    }

    fn sweep(
        &mut self,
        Sweep { mut launch, .. }: Sweep,
        leftovers: LeftoverPolicy,
        ending: &mut Ending,
    ) {
        let outcome = &mut ending.outcome;
        let ended_by_itself = !outcome.was_cut_short() && !self.abandoned;
        match leftovers {
            LeftoverPolicy::Keep if ended_by_itself => return,
            LeftoverPolicy::KeepDaemons if ended_by_itself => {
                launch.arguments.push(SPARE_DAEMONS.into())
            }
            _ => {}
        }
        let task = Task {
            signal: SIGKILL,
            ..Task::new(launch, SWEEP_LIMIT, Duration::ZERO)
        };
        let swept = match self
            .supervise(&task, Kernel.children(Pid::this()))
            .outcome
            .end
        {
            Some(Exit::Exited(code)) => Swept::from_exit_code(code.into()),
            _ => None,
        };
        let Some(Swept {
            killed_some,
            left_daemons,
        }) = swept
        else {
            outcome.clean = false;
            return;
        };
        if killed_some {
            outcome.leaked += u32::from(ended_by_itself);
            outcome.killed.add("its processes in the container");
        } else if ending.has_cut_off_marked_client {
            // The command was still running, so it has shed its mark or has yet to start.
            outcome.clean = false;
        }
        if left_daemons {
            outcome.kept += 1;
            outcome.kept_names.add("a daemon in the container");
        }
    }

    /// Sleeps until an order comes, a child ends, the supervisor goes or the time is reached.
    pub fn wait(&mut self, until: Option<Instant>) -> Option<Order> {
        if let Some(order) = self.inbox.pop() {
            return Some(order);
        }
        // The kernel lets a timer run a thousandth late, so aim short and come back for the rest.
        let left = until.map(|until| until.saturating_duration_since(Instant::now()));
        let millis = left.map(|left| (left - left / 500).as_micros().div_ceil(1000));
        let timeout = millis.map_or(PollTimeout::NONE, |millis| {
            millis.try_into().unwrap_or(PollTimeout::MAX)
        });
        let mut watched = [self.children.as_fd(), self.socket.as_fd()]
            .map(|fd| PollFd::new(fd, PollFlags::POLLIN));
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
    pub fn report(&mut self, report: &Report) {
        let _ = self.socket.write_all(&task::encode(report));
    }
}

fn spawn(task: &Task, given: &[OwnedFd]) -> Result<Head, Errno> {
    let mut descriptors = Vec::new();
    for (numbers, descriptor) in task.streams.iter().zip(given) {
        descriptors.extend(numbers.iter().map(|number| (*number, descriptor.as_fd())));
    }
    if task.launch.placement != Placement::Group {
        return task
            .launch
            .spawn(&descriptors, task.signal)
            .map(|leader| Head {
                leader,
                group: leader,
            });
    }
    let group = EmptyGroup::create()?;
    let launch = Launch {
        placement: Placement::Join(group.id.as_raw()),
        ..task.launch.clone()
    };
    Ok(Head {
        leader: launch.spawn(&descriptors, task.signal)?,
        group: group.id,
    })
}

/// The entry point of a warden that was made by exec.
pub fn main() -> std::io::Result<()> {
    serve(std::io::stdin().as_fd().try_clone_to_owned()?.into(), false)
}
