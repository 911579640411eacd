//! This is what a watch knows of its task, and how it sorts the task's processes.

use std::time::Instant;

use super::host::Host;
use super::sparing::{Sparing, Supervision};
use crate::containment::protocol::{Reach, Task, TaskFacts};
use crate::containment::tree::{ProcessTree, TreeRoot};
use crate::sys::{Placement, ProcessEntry, Reaped};

/// This is a task whose leader has just been started.
pub struct StartedTask<'a> {
    pub task: &'a Task,
    pub root: TreeRoot,
    pub tree: ProcessTree<'a>,
    pub started: Instant,
}

pub struct Watch<'a, H> {
    pub(super) host: &'a mut H,
    pub(super) task: &'a Task,
    pub(super) root: TreeRoot,
    pub(super) tree: ProcessTree<'a>,
    pub(super) started: Instant,
    pub(super) facts: TaskFacts,
    pub(super) kill_at: Option<Instant>,
    /// This is the last signal that was meant to end the task.
    pub(super) stop_signal: Option<SentSignal>,
    /// This is the last signal that was meant only to inform it.
    pub(super) informing_signal: Option<i32>,
    pub(super) ended_clients: EndedClients,
    /// The task started after the supervisor had gone, to clean up after it, and so may run to its end.
    is_cleaning_up: bool,
}

#[derive(Clone, Copy)]
pub struct SentSignal {
    pub signal: i32,
    pub reach: Reach,
}

/// It says which kinds of container client we ended while their commands were still running.
#[derive(Default)]
pub struct EndedClients {
    pub marked: bool,
    pub unmarked: bool,
}

/// These are the members of the tree, sorted by their fate.
pub struct Fates {
    pub spared: Vec<ProcessEntry>,
    pub to_end: Vec<ProcessEntry>,
}

#[derive(PartialEq)]
pub enum Children {
    Remain,
    AllReaped,
}

impl<'a, H: Host> Watch<'a, H> {
    pub fn new(host: &'a mut H, started: StartedTask<'a>) -> Self {
        Self {
            is_cleaning_up: host.has_lost_supervisor(),
            host,
            task: started.task,
            root: started.root,
            tree: started.tree,
            started: started.started,
            facts: TaskFacts::default(),
            kill_at: None,
            stop_signal: None,
            informing_signal: None,
            ended_clients: EndedClients::default(),
        }
    }

    pub(super) fn deadline(&self) -> Option<Instant> {
        Some(self.started + self.task.timeout?)
    }

    pub(super) fn has_passed(&self, time: Option<Instant>) -> bool {
        time.is_some_and(|time| self.host.now() >= time)
    }

    /// Brings KILL forward to `time`, unless it is due sooner.
    pub(super) fn kill_by(&mut self, time: Instant) {
        self.kill_at = Some(self.kill_at.map_or(time, |due| due.min(time)));
    }

    pub(super) fn must_kill(&self) -> bool {
        self.supervision() == Supervision::Abandoned || self.has_passed(self.kill_at)
    }

    pub(super) fn has_leader_exited(&self) -> bool {
        self.facts.exit.is_some()
    }

    /// Collects every child that has ended.
    pub(super) fn reap(&mut self) -> Children {
        loop {
            match self.host.reap() {
                Reaped::Child(pid, exit) => {
                    // A later process may get the leader's pid.
                    if pid == self.root.leader && !self.has_leader_exited() {
                        self.facts.exit = Some(exit);
                    }
                }
                Reaped::NoneEnded => return Children::Remain,
                Reaped::NoChildren => return Children::AllReaped,
            }
        }
    }

    /// Takes a look, and says whether all that is not spared has gone.
    pub(super) fn have_all_gone(&mut self) -> bool {
        let children = self.reap();
        if !self.tree.is_adopting() {
            return self.has_leader_exited()
                && self.fates().to_end.iter().all(|process| process.zombie);
        }
        if children == Children::AllReaped {
            return true;
        }
        let may_have_only_others = self.spares_some() || self.tree.has_strangers();
        // A zombie counts, since it may have left a child that this look missed.
        may_have_only_others && self.has_leader_exited() && self.fates().to_end.is_empty()
    }

    pub(super) fn spares_some(&self) -> bool {
        self.sparing() != Sparing::Nobody
    }

    /// Takes a look, and sorts what it finds.
    pub(super) fn fates(&mut self) -> Fates {
        let members = self.tree.members();
        let (spared, to_end) = match self.sparing() {
            Sparing::Nobody => (Vec::new(), members),
            Sparing::Everyone => (members, Vec::new()),
            Sparing::OutOfReach => members
                .into_iter()
                .partition(|member| !self.reaches(self.task.reach, member)),
            Sparing::DaemonsAndTheirHelpers => return self.fates_sparing_daemons(members),
        };
        Fates { spared, to_end }
    }

    /// A daemon may talk through a helper that it started before it left the session, as ssh's master does through its
    /// `ProxyJump`.
    fn fates_sparing_daemons(&self, members: Vec<ProcessEntry>) -> Fates {
        let has_daemon = members
            .iter()
            .any(|member| !member.zombie && self.is_daemon(member));
        let is_helper = |member: &ProcessEntry| has_daemon && self.host.is_fed_by_pipe(member.pid);
        let (spared, to_end) = members
            .into_iter()
            .partition(|member| self.is_daemon(member) || is_helper(member));
        Fates { spared, to_end }
    }

    /// A daemon is in a session of its own: neither the leader's nor our caller's.
    pub(super) fn is_daemon(&self, process: &ProcessEntry) -> bool {
        process.session != self.root.leader && Some(process.session) != self.tree.watchers_session()
    }

    pub(super) fn reaches(&self, reach: Reach, process: &ProcessEntry) -> bool {
        let is_leader = process.pid == self.root.leader;
        match reach {
            Reach::Leader => is_leader,
            Reach::Group => {
                let is_in_own_group =
                    process.group == self.root.leader || process.group == self.root.group;
                let is_in_joined_group =
                    self.task.launch.placement == Placement::Join(process.group.as_raw());
                is_leader || is_in_own_group || is_in_joined_group
            }
            Reach::Everyone => true,
        }
    }

    fn sparing(&self) -> Sparing {
        Sparing::decide(self.task.leftovers, &self.facts, self.supervision())
    }

    fn supervision(&self) -> Supervision {
        if self.host.has_lost_supervisor() && !self.is_cleaning_up {
            Supervision::Abandoned
        } else {
            Supervision::Present
        }
    }
}
