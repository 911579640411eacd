//! A warden runs one task after another, until its supervisor goes.

use std::io;
use std::os::fd::{AsFd, AsRawFd};
use std::os::unix::net::UnixStream;
use std::time::Instant;

use nix::errno::Errno;
use nix::unistd::setpgid;

use super::connection::Connection;
use super::start::start_leader;
use super::sweeping::{SweepAfter, note_sweep, sweep_task};
use crate::containment::protocol::{FromWarden, Task, ToWarden};
use crate::containment::tree::{ProcessTree, TreeRoot};
use crate::containment::watch::{Host, StartedTask, Watch, Watched};
use crate::sys::{self, HelperProcess, Kernel, Pid, Placement, ProcessTable};

/// A warden that was made by exec has this first argument, and its socket as stdin.
pub const WARDEN_ROLE: &str = "__warden";
/// A job's warden must keep stdin for the job, so its second argument is the number of its socket.
pub const JOB_WARDEN_ROLE: &str = "__job-warden";

/// It says what a new warden does with the descriptors that our caller gave us.
#[derive(Clone, Copy, PartialEq)]
pub enum CallersDescriptors {
    Close,
    /// Its first task is a job, which inherits them. It closes them as soon as that has started.
    KeepForJob,
}

/// This is the entry point for `WARDEN_ROLE`.
pub fn main(helper: &HelperProcess) -> io::Result<()> {
    let socket = io::stdin().as_fd().try_clone_to_owned()?;
    serve(helper, socket.into(), CallersDescriptors::Close)
}

/// This is the entry point for `JOB_WARDEN_ROLE`.
pub fn main_for_job(helper: &HelperProcess) -> io::Result<()> {
    let argument = std::env::args_os().nth(2).unwrap_or_default();
    let number = argument
        .to_string_lossy()
        .parse()
        .map_err(io::Error::other)?;
    let socket = helper.take_inherited(number)?;
    serve(helper, socket.into(), CallersDescriptors::KeepForJob)
}

/// Serves tasks until the supervisor goes.
pub fn serve(
    helper: &HelperProcess,
    socket: UnixStream,
    descriptors: CallersDescriptors,
) -> io::Result<()> {
    sys::block_all_signals();
    // A group of its own keeps it alive when the caller's is killed.
    setpgid(Pid::from_raw(0), Pid::from_raw(0))?;
    if descriptors == CallersDescriptors::Close {
        helper.close_all_except(vec![socket.as_raw_fd()])?;
    }
    let mut warden = Warden {
        helper,
        connection: Connection::open(socket)?,
        is_adopting: sys::adopt_orphans(),
    };
    while !warden.connection.has_lost_supervisor() {
        if let Some(ToWarden::Start(task)) = warden.connection.receive(None) {
            warden.serve_task(&task);
        }
    }
    Ok(())
}

struct Warden<'a> {
    helper: &'a HelperProcess,
    connection: Connection,
    is_adopting: bool,
}

impl Warden<'_> {
    fn serve_task(&mut self, task: &Task) {
        let last_message = match self.run(task, Vec::new()) {
            Ok(mut watched) => {
                self.sweep_container(task, &mut watched);
                FromWarden::Ended(watched.facts)
            }
            Err(errno) => FromWarden::NotStarted {
                errno: errno as i32,
            },
        };
        self.connection.report(&last_message);
        self.connection.wake_supervisor();
    }

    /// Starts a task and watches it to its end. `strangers` are children that an earlier task left on purpose.
    fn run(&mut self, task: &Task, strangers: Vec<Pid>) -> Result<Watched, Errno> {
        let started = Instant::now();
        let root = self.start(task)?;
        let tree = if self.is_adopting {
            ProcessTree::adopting(&Kernel, Pid::this(), Some(root), strangers)
        } else {
            self.connection.report(&FromWarden::Started {
                leader: root.leader.as_raw(),
                group: root.group.as_raw(),
            });
            ProcessTree::remembering(&Kernel, Pid::this(), root)
        };
        let started_task = StartedTask {
            task,
            root,
            tree,
            started,
        };
        Ok(Watch::new(&mut self.connection, started_task).run())
    }

    /// Starts the leader, and then closes our copies of all that it got, so that they close when it ends.
    fn start(&mut self, task: &Task) -> Result<TreeRoot, Errno> {
        let streams = self.connection.take_received_descriptors();
        let root = start_leader(self.helper, task, &streams);
        drop(streams);
        let is_job = task.launch.placement != Placement::Session;
        if is_job {
            let _ = self.helper.close_all_except(self.connection.descriptors());
        }
        root
    }

    fn sweep_container(&mut self, task: &Task, watched: &mut Watched) {
        let after = if watched.facts.was_cut_short() || self.connection.has_lost_supervisor() {
            SweepAfter::Cut
        } else {
            SweepAfter::OwnEnd
        };
        let Some(sweep) = sweep_task(task, after) else {
            return;
        };
        let left_running = Kernel.children(Pid::this());
        let sweeps_exit = match self.run(&sweep, left_running) {
            Ok(watched_sweep) => watched_sweep.facts.exit,
            Err(_) => None,
        };
        note_sweep(watched, after, sweeps_exit);
    }
}
