//! Finding and signalling everything that a task started.

use std::collections::{BTreeSet, HashSet};

use crate::sys::{self, Kernel, Pid, ProcessEntry, ProcessTable};

/// The process that a task starts with, and a process group that is the task's alone if it exists at all.
#[derive(Clone, Copy)]
pub struct Head {
    pub leader: Pid,
    pub group: Pid,
}

pub struct Family<'a> {
    table: &'a dyn ProcessTable,
    /// The process that watches it, whose session holds strangers too.
    watcher: Pid,
    /// The ids that its own groups and sessions may have, even when no member has them as its pid.
    ids: Vec<Pid>,
    tracking: Tracking,
}

enum Tracking {
    /// Orphans become the watcher's children, so the family is all its descendants apart from those below `spared`.
    Adopting { spared: Vec<Pid> },
    /// Orphans go elsewhere, so the family is the leader's group and session, and every descendant seen so far.
    Watching { seen: Vec<ProcessEntry> },
}

impl Family<'static> {
    pub fn adopted(head: Option<Head>, spared: Vec<Pid>) -> Self {
        let ids = head
            .into_iter()
            .flat_map(|head| [head.leader, head.group])
            .collect();
        Self {
            table: &Kernel,
            watcher: Pid::this(),
            ids,
            tracking: Tracking::Adopting { spared },
        }
    }

    pub fn watched(head: Head) -> Self {
        Self::watched_in(&Kernel, Pid::this(), head)
    }
}

impl<'a> Family<'a> {
    fn watched_in(table: &'a dyn ProcessTable, watcher: Pid, Head { leader, group }: Head) -> Self {
        let seen = table.process(leader).into_iter().collect();
        Self {
            table,
            watcher,
            ids: vec![leader, group],
            tracking: Tracking::Watching { seen },
        }
    }

    /// Notes new descendants, so that they are known after their parents have gone. This is cheap enough to repeat.
    pub fn glance(&mut self) {
        self.look(Vec::new());
    }

    /// Zombies are included: each still holds the id of its group.
    pub fn members(&mut self) -> Vec<ProcessEntry> {
        let Tracking::Watching { seen } = &self.tracking else {
            return self.look(Vec::new());
        };
        // No kernel lists a session, so only this asks about every process.
        let mut sessions: HashSet<Pid> = seen
            .iter()
            .map(|process| process.session)
            .chain(self.ids.iter().copied())
            .collect();
        sessions.retain(|session| Some(*session) != self.table.session_of(self.watcher));
        let mut in_sessions = self.table.pids();
        in_sessions.retain(|pid| {
            self.table
                .session_of(*pid)
                .is_some_and(|session| sessions.contains(&session))
        });
        self.look(in_sessions)
    }

    fn look(&mut self, mut waiting: Vec<Pid>) -> Vec<ProcessEntry> {
        let table = self.table;
        let own_session = table.session_of(self.watcher);
        let mut groups = HashSet::new();
        match &self.tracking {
            Tracking::Adopting { .. } => waiting.extend(self.adopted_children()),
            Tracking::Watching { seen } => {
                waiting.extend(
                    seen.iter()
                        .filter(|earlier| is_still(earlier, table))
                        .map(|earlier| earlier.pid),
                );
                groups.extend(self.ids.iter().copied());
                waiting.extend(groups.iter().flat_map(|group| table.in_group(*group)));
            }
        }
        let is_watching = matches!(self.tracking, Tracking::Watching { .. });
        let mut visited = HashSet::new();
        let mut members = Vec::new();
        while let Some(pid) = waiting.pop() {
            if !visited.insert(pid) {
                continue;
            }
            waiting.extend(table.children(pid));
            let Some(process) = table.process(pid) else {
                continue;
            };
            // A group that a member merely joined, such as the caller's, holds strangers.
            let is_own_group = process.group == pid || Some(process.session) != own_session;
            if is_watching && is_own_group && groups.insert(process.group) {
                waiting.extend(table.in_group(process.group));
            }
            members.push(process);
        }
        if let Tracking::Watching { seen } = &mut self.tracking {
            seen.clone_from(&members);
        }
        members
    }

    /// Sends each signal once to each of these members. Where a whole group is the family's, the group gets it,
    /// because no fork can slip past a group signal.
    pub fn signal(&self, members: &[ProcessEntry], signals: &[i32]) {
        let own_session = self.table.session_of(self.watcher);
        let founders: HashSet<Pid> = members
            .iter()
            .map(|process| process.pid)
            .chain(self.ids.iter().copied())
            .collect();
        let target = |process: &ProcessEntry| {
            let is_own_group =
                Some(process.session) != own_session || founders.contains(&process.group);
            if is_own_group {
                -process.group.as_raw()
            } else {
                process.pid.as_raw()
            }
        };
        let targets: BTreeSet<i32> = members.iter().map(target).collect();
        for signal in signals {
            for target in &targets {
                sys::send_signal(*target, *signal);
            }
        }
    }

    pub fn kill_all(&mut self) {
        // This comes before the slower walk, to catch a process that keeps forking into new sessions.
        for child in self.adopted_children().into_iter().rev() {
            sys::send_signal(child.as_raw(), libc::SIGKILL);
        }
        let members = self.members();
        self.signal(&members, &[libc::SIGKILL]);
    }

    fn adopted_children(&self) -> Vec<Pid> {
        let Tracking::Adopting { spared } = &self.tracking else {
            return Vec::new();
        };
        self.table
            .children(self.watcher)
            .into_iter()
            .filter(|child| !spared.contains(child))
            .collect()
    }
}

/// A process that has become another user's no longer shows its start time.
fn is_still(earlier: &ProcessEntry, table: &dyn ProcessTable) -> bool {
    table
        .process(earlier.pid)
        .is_some_and(|now| now.started.is_none() || now.started == earlier.started)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::sys::fake_xnu::{FakeXnu, LAUNCHD};

    const SHELL: i32 = 100;
    const WARDEN: i32 = 101;
    const LEADER: i32 = 102;

    /// The leader starts in the shell's group, as under `--foreground`.
    fn mac() -> FakeXnu {
        let table = FakeXnu::booted();
        table.fork(LAUNCHD, SHELL, "zsh");
        table.setsid(SHELL);
        table.fork(SHELL, WARDEN, "probe-runner");
        table.fork(WARDEN, LEADER, "job");
        table.setpgid(WARDEN, WARDEN);
        table
    }

    fn watch(table: &FakeXnu) -> Family<'_> {
        let leader = Pid::from_raw(LEADER);
        Family::watched_in(
            table,
            Pid::from_raw(WARDEN),
            Head {
                leader,
                group: leader,
            },
        )
    }

    fn pids(family: &mut Family) -> BTreeSet<i32> {
        family
            .members()
            .iter()
            .map(|process| process.pid.as_raw())
            .collect()
    }

    #[test]
    fn an_unrelated_orphan_in_the_callers_group_is_not_ours() {
        let table = mac();
        let mut family = watch(&table);
        table.fork(LEADER, 200, "our child");
        family.glance();
        table.fork(SHELL, 300, "subshell");
        table.fork(300, 301, "their orphan");
        table.exit(300);
        table.exit(LEADER);
        assert_eq!(pids(&mut family), [200].into());
    }

    #[test]
    fn the_group_the_session_and_a_seen_daemons_workers_are_found_without_their_parents() {
        let table = mac();
        table.setsid(LEADER);
        let mut family = watch(&table);
        table.fork(LEADER, 200, "daemon");
        table.setsid(200);
        family.glance();
        table.fork(200, 201, "worker");
        table.exit(200);
        table.fork(LEADER, 202, "in the group");
        table.fork(LEADER, 203, "in a group of its own");
        table.setpgid(203, 203);
        table.exit(LEADER);
        assert_eq!(pids(&mut family), [201, 202, 203].into());
    }

    #[test]
    fn a_reused_pid_is_a_stranger_and_a_change_of_user_is_not() {
        let table = mac();
        let mut family = watch(&table);
        table.fork(LEADER, 200, "short-lived");
        table.fork(LEADER, 201, "sudo");
        family.glance();
        table.exit(200);
        table.fork(SHELL, 200, "stranger");
        table.setuid(201);
        table.exit(LEADER);
        assert_eq!(pids(&mut family), [201].into());
    }

    #[test]
    fn a_look_reads_only_the_family() {
        let table = mac();
        table.setsid(LEADER);
        (1000..1600).for_each(|pid| table.fork(LAUNCHD, pid, "bystander"));
        let mut family = watch(&table);
        family.glance();
        assert_eq!(pids(&mut family), [LEADER].into());
        assert!(table.reads.get() < 10, "{}", table.reads.get());
    }
}
