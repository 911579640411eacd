//! The supervisor keeps a pool of wardens, and knows which of its children are no part of any task.

use std::cell::RefCell;
use std::convert::Infallible;
use std::io;

use model::record::Cleanup;
use nix::libc::SIGKILL;
use tokio::signal::unix::{SignalKind, signal};

use super::backstop;
use super::demand::{Demand, TooFewOpenFiles};
use super::handle::{BusyWarden, IdleWarden};
use crate::containment::tree::{ProcessTree, TreeRoot};
use crate::containment::warden_process::CallersDescriptors;
use crate::sys::{self, Kernel, Pid, Placement, ProcessTable, Reaped, SignalTarget, SingleThread};

/// These are the processes that watch our tasks. Dropping this ends and reaps them.
pub struct Wardens {
    slots: usize,
    is_adopting: bool,
    idle: RefCell<Vec<IdleWarden>>,
    /// This one has kept the caller's descriptors, for a job.
    for_job: RefCell<Option<IdleWarden>>,
    /// These are all the wardens that have not been reaped, idle or not.
    unreaped: RefCell<Vec<Pid>>,
    /// These are children that we had before any warden, as after `exec` in a shell with background jobs, and those
    /// that are meant to outlive us.
    spared: RefCell<Vec<Pid>>,
}

impl Wardens {
    /// Starts the wardens that `demand` calls for. It should come before any runtime or database exists, since a
    /// forked warden gets a copy of all that we hold. Once there is a second thread it forks none, and each warden
    /// then costs an exec.
    pub fn start(demand: Demand) -> Result<Self, TooFewOpenFiles> {
        let slots = demand.slots()?;
        let is_adopting = sys::adopt_orphans();
        let mut spared = Vec::new();
        if is_adopting && sys::reap_any() != Reaped::NoChildren {
            spared = Kernel.children(Pid::this());
        }
        let wardens = Self {
            slots,
            is_adopting,
            idle: RefCell::default(),
            for_job: RefCell::default(),
            unreaped: RefCell::default(),
            spared: RefCell::new(spared),
        };
        let single_thread = SingleThread::check();
        // The job's warden comes first, so that it inherits no other warden's socket.
        if demand.job {
            wardens.start_for_job(single_thread.as_ref());
        }
        if let Some(single_thread) = &single_thread {
            wardens.fork_idle(single_thread, slots.min(demand.probes));
        }
        Ok(wardens)
    }

    /// Says how many probes may run at once. It is at least one, and the limit on open files may hold it below the
    /// demand.
    pub fn slots(&self) -> usize {
        self.slots
    }

    /// Collects the children that end, for as long as it is polled. As a container's first process we inherit every
    /// orphan there, and nobody else would.
    pub async fn reap_orphans(&self) -> Infallible {
        if let Ok(mut child_changed) = signal(SignalKind::child()) {
            // The first look is for a child that ended before we listened.
            loop {
                while let Reaped::Child(pid, _) = sys::reap_any() {
                    self.forget(pid);
                    self.idle.borrow_mut().retain(|warden| warden.pid != pid);
                }
                if child_changed.recv().await.is_none() {
                    break;
                }
            }
        }
        std::future::pending().await
    }

    /// Lets idle wardens exit while the supervisor finishes its own work. A later task gets a new one.
    pub fn dismiss(&self) {
        for warden in self.idle.take() {
            SignalTarget::Process(warden.pid).send(SIGKILL);
        }
    }

    pub(super) fn is_adopting(&self) -> bool {
        self.is_adopting
    }

    /// Gives a warden for a task with this placement. Only a job stays in the caller's session.
    pub(super) fn take(&self, placement: Placement) -> io::Result<BusyWarden> {
        let warden = match placement {
            Placement::Session => self.take_idle_or_exec()?,
            Placement::Group | Placement::Join(_) => {
                self.for_job.take().ok_or_else(out_of_processes)?
            }
        };
        warden.into_busy()
    }

    /// Keeps a warden that has no child left for another task.
    pub(super) fn put_back(&self, warden: BusyWarden) {
        self.idle.borrow_mut().push(warden.into_idle());
    }

    /// Lets a warden go that still has children, which it would count against its next task.
    pub(super) fn retire(&self, warden: BusyWarden) {
        // Its children become ours as soon as its socket closes.
        self.spared.borrow_mut().extend(Kernel.children(warden.pid));
        drop(warden);
    }

    /// Keeps the backstop from killing a child that is meant to outlive us.
    pub(super) fn spare(&self, child: Pid) {
        self.spared.borrow_mut().push(child);
    }

    /// Kills a warden that has failed, and whatever it was watching.
    pub(super) fn take_over(&self, warden: Pid, root: Option<TreeRoot>) -> Cleanup {
        if self.unreaped.borrow().contains(&warden) {
            SignalTarget::Process(warden).send(SIGKILL);
        }
        self.forget(warden);
        let tree = if self.is_adopting {
            let mut strangers = self.spared.borrow().clone();
            strangers.extend(self.unreaped.borrow().iter());
            ProcessTree::adopting(&Kernel, Pid::this(), root, strangers)
        } else if let Some(root) = root {
            ProcessTree::remembering(&Kernel, Pid::this(), root)
        } else {
            return Cleanup::Unconfirmed;
        };
        backstop::kill_in_place_of(warden, tree)
    }

    /// A failure shows when the job is run, where the error has a run to belong to.
    fn start_for_job(&self, single_thread: Option<&SingleThread>) {
        let started = match single_thread {
            Some(single_thread) => IdleWarden::fork(single_thread, CallersDescriptors::KeepForJob),
            None => IdleWarden::exec_for_job(),
        };
        if let Ok(warden) = started {
            self.unreaped.borrow_mut().push(warden.pid);
            self.for_job.replace(Some(warden));
        }
    }

    /// A failure only means that the warden is made later, by exec, where the error has a run to belong to.
    fn fork_idle(&self, single_thread: &SingleThread, count: usize) {
        for _ in 0..count {
            let Ok(warden) = IdleWarden::fork(single_thread, CallersDescriptors::Close) else {
                return;
            };
            self.unreaped.borrow_mut().push(warden.pid);
            self.idle.borrow_mut().push(warden);
        }
    }

    fn take_idle_or_exec(&self) -> io::Result<IdleWarden> {
        while let Some(warden) = self.idle.borrow_mut().pop() {
            if sys::reap(warden.pid) == Reaped::NoneEnded {
                return Ok(warden);
            }
            self.forget(warden.pid);
        }
        let warden = IdleWarden::exec()?;
        self.unreaped.borrow_mut().push(warden.pid);
        Ok(warden)
    }

    /// The pid of a child that was reaped is free, and must not be signalled again.
    fn forget(&self, reaped: Pid) {
        self.unreaped.borrow_mut().retain(|pid| *pid != reaped);
    }
}

impl Drop for Wardens {
    /// No task is running by now. Reaping leaves no zombie in a container that has no init.
    fn drop(&mut self) {
        let unreaped = self.unreaped.take();
        for &pid in &unreaped {
            SignalTarget::Process(pid).send(SIGKILL);
        }
        for pid in unreaped {
            let _ = nix::sys::wait::waitpid(pid, None);
        }
    }
}

fn out_of_processes() -> io::Error {
    io::Error::other("no more processes may be made; see `ulimit -u`")
}
