//! A process tree finds everything that a task started, and works out how to signal all of it and no stranger.

#[cfg(test)]
mod tests;

use std::collections::HashSet;

use nix::libc::SIGKILL;

use crate::sys::{Pid, ProcessEntry, ProcessTable, SignalTarget};

/// A task's processes grow from here.
#[derive(Clone, Copy)]
pub struct TreeRoot {
    /// This is the process that the task starts with.
    pub leader: Pid,
    /// This process group is the task's alone, if it exists at all.
    pub group: Pid,
}

pub struct ProcessTree<'a> {
    table: &'a dyn ProcessTable,
    /// This process watches the tree. Its session holds strangers too.
    watcher: Pid,
    /// The tree's own groups and sessions may have these ids, even when no member has them as its pid.
    root_ids: Vec<Pid>,
    tracking: Tracking,
}

enum Tracking {
    /// Orphans become the watcher's children, so the tree is all its descendants apart from those below `strangers`.
    Adopting { strangers: Vec<Pid> },
    /// Orphans go elsewhere, so the tree is the leader's group and session, and every descendant seen so far.
    Remembering { seen: Vec<ProcessEntry> },
}

impl<'a> ProcessTree<'a> {
    /// Follows a tree whose `watcher` adopts orphans. `strangers` are children of the watcher that are no part of it.
    pub fn adopting(
        table: &'a dyn ProcessTable,
        watcher: Pid,
        root: Option<TreeRoot>,
        strangers: Vec<Pid>,
    ) -> Self {
        let root_ids = match root {
            Some(root) => vec![root.leader, root.group],
            None => Vec::new(),
        };
        Self {
            table,
            watcher,
            root_ids,
            tracking: Tracking::Adopting { strangers },
        }
    }

    /// Follows a tree whose `watcher` cannot adopt orphans.
    pub fn remembering(table: &'a dyn ProcessTable, watcher: Pid, root: TreeRoot) -> Self {
        let seen = table.process(root.leader).into_iter().collect();
        Self {
            table,
            watcher,
            root_ids: vec![root.leader, root.group],
            tracking: Tracking::Remembering { seen },
        }
    }

    pub fn is_adopting(&self) -> bool {
        matches!(self.tracking, Tracking::Adopting { .. })
    }

    /// Says whether the watcher has children that are no part of the tree.
    pub fn has_strangers(&self) -> bool {
        matches!(&self.tracking, Tracking::Adopting { strangers } if !strangers.is_empty())
    }

    pub fn watchers_session(&self) -> Option<Pid> {
        self.table.session_of(self.watcher)
    }

    /// Gives no words if they are withheld from us.
    pub fn command_line(&self, member: Pid) -> Vec<String> {
        self.table.command_line(member).unwrap_or_default()
    }

    /// Notes new descendants, so that they are known after their parents have gone. This is cheap enough to repeat.
    pub fn remember_descendants(&mut self) {
        self.walk(Vec::new());
    }

    /// Lists zombies too, since each still holds the id of its group.
    pub fn members(&mut self) -> Vec<ProcessEntry> {
        let starting_points = match &self.tracking {
            Tracking::Adopting { .. } => Vec::new(),
            Tracking::Remembering { seen } => self.pids_in_sessions_of(seen),
        };
        self.walk(starting_points)
    }

    /// Gives targets that reach each of these members once. Where a whole group is the tree's, the group is the target,
    /// because no fork can slip past a group signal.
    pub fn targets(&self, members: &[ProcessEntry]) -> Vec<SignalTarget> {
        let watchers_session = self.watchers_session();
        let mut founders: HashSet<Pid> = members.iter().map(|member| member.pid).collect();
        founders.extend(&self.root_ids);
        let mut targets = Vec::new();
        for member in members {
            let is_own_group =
                Some(member.session) != watchers_session || founders.contains(&member.group);
            if is_own_group {
                targets.push(SignalTarget::Group(member.group));
            } else {
                targets.push(SignalTarget::Process(member.pid));
            }
        }
        targets.sort_unstable_by_key(|target| target.as_raw());
        targets.dedup();
        targets
    }

    /// Sends KILL to every member, through `send`.
    pub fn kill_all(&mut self, mut send: impl FnMut(SignalTarget, i32)) {
        // This comes before the slower walk, to catch a process that keeps forking into new sessions.
        for child in self.adopted_children().into_iter().rev() {
            send(SignalTarget::Process(child), SIGKILL);
        }
        let members = self.members();
        for target in self.targets(&members) {
            send(target, SIGKILL);
        }
    }

    /// No kernel lists a session, so only this asks about every process.
    fn pids_in_sessions_of(&self, seen: &[ProcessEntry]) -> Vec<Pid> {
        let mut sessions: HashSet<Pid> = seen.iter().map(|process| process.session).collect();
        sessions.extend(&self.root_ids);
        if let Some(watchers_session) = self.watchers_session() {
            sessions.remove(&watchers_session);
        }
        let mut pids = self.table.pids();
        pids.retain(|pid| {
            self.table
                .session_of(*pid)
                .is_some_and(|session| sessions.contains(&session))
        });
        pids
    }

    /// Finds the known members, those in `pending`, and all their descendants.
    fn walk(&mut self, mut pending: Vec<Pid>) -> Vec<ProcessEntry> {
        let watchers_session = self.watchers_session();
        let mut listed_groups: HashSet<Pid> = self.root_ids.iter().copied().collect();
        pending.extend(self.known_members(&listed_groups));
        let mut visited = HashSet::new();
        let mut members = Vec::new();
        while let Some(pid) = pending.pop() {
            if !visited.insert(pid) {
                continue;
            }
            pending.extend(self.table.children(pid));
            let Some(process) = self.table.process(pid) else {
                continue;
            };
            // A group that a member merely joined, such as the caller's, holds strangers.
            let is_own_group = process.group == pid || Some(process.session) != watchers_session;
            if !self.is_adopting() && is_own_group && !listed_groups.contains(&process.group) {
                listed_groups.insert(process.group);
                pending.extend(self.table.in_group(process.group));
            }
            members.push(process);
        }
        if let Tracking::Remembering { seen } = &mut self.tracking {
            seen.clone_from(&members);
        }
        members
    }

    fn known_members(&self, root_groups: &HashSet<Pid>) -> Vec<Pid> {
        let Tracking::Remembering { seen } = &self.tracking else {
            return self.adopted_children();
        };
        let still_there = seen.iter().filter(|earlier| self.is_still_there(earlier));
        let mut known: Vec<Pid> = still_there.map(|earlier| earlier.pid).collect();
        for group in root_groups {
            known.extend(self.table.in_group(*group));
        }
        known
    }

    fn adopted_children(&self) -> Vec<Pid> {
        let Tracking::Adopting { strangers } = &self.tracking else {
            return Vec::new();
        };
        let mut children = self.table.children(self.watcher);
        children.retain(|child| !strangers.contains(child));
        children
    }

    /// Tells a process from a later one with its pid. One that has become another user's no longer shows when it
    /// started.
    fn is_still_there(&self, earlier: &ProcessEntry) -> bool {
        let Some(now) = self.table.process(earlier.pid) else {
            return false;
        };
        now.started.is_none() || now.started == earlier.started
    }
}
