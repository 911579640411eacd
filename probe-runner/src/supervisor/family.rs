//! Finding and signalling everything that a task started.

use std::collections::{BTreeSet, HashMap, HashSet};

use nix::libc::SIGKILL;
use nix::unistd::{getpid, getsid};
use probes::sys::{self, Pid, Placement, Process};

pub enum Family {
    /// Orphans become our children, so the family is all our descendants apart from those below `spared`.
    Adopted { spared: Vec<Pid> },
    /// Orphans go elsewhere, so the family is the leader's session or group and every descendant seen so far.
    Watched { leader: Pid, seen: HashSet<(Pid, u64)>, joined: Option<Joined> },
}

/// The caller's group, which a terminal job shares, and when the job started. Its newer orphans are the job's.
pub struct Joined {
    group: Pid,
    since: u64,
}

impl Family {
    pub fn of(leader: Pid, placement: Placement, adopting: bool) -> Self {
        match adopting {
            true => Self::Adopted { spared: Vec::new() },
            false => {
                let started = sys::process(leader).map(|process| process.started);
                let since = started.or_else(|| Some(sys::process(getpid())?.started)).unwrap_or(u64::MAX);
                let joined = if let Placement::Join(group) = placement {
                    Some(Joined { group: Pid::from_raw(group), since })
                } else {
                    None
                };
                Self::Watched { leader, seen: started.map(|started| (leader, started)).into_iter().collect(), joined }
            }
        }
    }

    /// Zombies are included: each still holds the id of its group.
    pub fn members(&mut self) -> Vec<Process> {
        match self {
            Self::Adopted { spared } => {
                let mut waiting = own_children(spared);
                let mut members = Vec::new();
                while let Some(pid) = waiting.pop() {
                    members.extend(sys::process(pid));
                    waiting.extend(sys::children(pid));
                }
                members
            }
            Self::Watched { leader, seen, joined } => {
                let is_orphan = |process: &Process| {
                    getsid(Some(process.parent)) != Ok(process.session) || process.parent.as_raw() == 1
                };
                let (mut members, others): (Vec<_>, Vec<_>) = sys::processes().into_iter().partition(|process| {
                    [process.group, process.session].contains(leader)
                        || seen.contains(&(process.pid, process.started))
                        || joined.as_ref().is_some_and(|joined| {
                            process.group == joined.group
                                && process.pid != joined.group
                                && process.started >= joined.since
                                && is_orphan(process)
                        })
                });
                let mut children: HashMap<Pid, Vec<Process>> = HashMap::new();
                others.into_iter().for_each(|process| children.entry(process.parent).or_default().push(process));
                let mut next = 0;
                while let Some(member) = members.get(next) {
                    members.extend(children.remove(&member.pid).unwrap_or_default());
                    next += 1;
                }
                *seen = members.iter().map(|process| (process.pid, process.started)).collect();
                members
            }
        }
    }

    pub fn living(&mut self) -> usize {
        self.members().iter().filter(|process| !process.zombie).count()
    }

    /// Sends each signal once to each member. Where a whole group is the family's, the group gets it, because no
    /// fork can slip past a group signal.
    pub fn signal(&mut self, signals: &[i32], leader: Option<Pid>) {
        let members = self.members();
        let own_session = getsid(None).ok();
        let founders: HashSet<Pid> = members.iter().map(|process| process.pid).chain(leader).collect();
        let target = |process: &Process| match Some(process.session) != own_session || founders.contains(&process.group)
        {
            true => -process.group.as_raw(),
            false => process.pid.as_raw(),
        };
        let targets: BTreeSet<i32> = members.iter().map(target).collect();
        signals.iter().for_each(|signal| targets.iter().for_each(|target| sys::send_signal(*target, *signal)));
    }

    pub fn kill(&mut self, leader: Option<Pid>) {
        // Before the slower walk, to catch a process that keeps forking into new sessions.
        if let Self::Adopted { spared } = self {
            own_children(spared).into_iter().rev().for_each(|child| sys::send_signal(child.as_raw(), SIGKILL));
        }
        self.signal(&[SIGKILL], leader);
    }
}

fn own_children(spared: &[Pid]) -> Vec<Pid> {
    sys::children(getpid()).into_iter().filter(|child| !spared.contains(child)).collect()
}
