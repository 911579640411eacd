//! A watch spends its time waiting for processes to end, and obeys the supervisor meanwhile.

use std::time::{Duration, Instant};

use super::host::Host;
use super::knowledge::Watch;
use crate::containment::protocol::{Intent, SignalOrder};

/// Where orphans cannot be adopted, two looks for descendants are at least and at most this far apart.
const SHORTEST_BETWEEN_LOOKS: Duration = Duration::from_millis(1);
const LONGEST_BETWEEN_LOOKS: Duration = Duration::from_millis(100);
/// Nothing tells us when a process starts a session, or when one that is not our child ends.
const BETWEEN_LOOKS_AFTER_THE_LEADER: Duration = Duration::from_millis(5);

/// This is why a wait ended.
pub enum Waited {
    /// What we waited for has ended.
    Gone,
    /// The time that the wait was given has come.
    TimeUp,
    /// The grace is over, or the supervisor has gone.
    MustKill,
}

impl<H: Host> Watch<'_, H> {
    pub(super) fn await_leader(&mut self, until: Option<Instant>) -> Waited {
        while !self.must_kill() {
            self.sleep(until);
            self.reap();
            if self.has_leader_exited() {
                return Waited::Gone;
            }
            if self.has_passed(until) {
                return Waited::TimeUp;
            }
        }
        Waited::MustKill
    }

    pub(super) fn await_leftovers(&mut self, until: Option<Instant>) -> Waited {
        while !self.have_all_gone() {
            if self.must_kill() {
                return Waited::MustKill;
            }
            if self.has_passed(until) {
                return Waited::TimeUp;
            }
            self.sleep(until);
        }
        Waited::Gone
    }

    /// Sleeps until something happens or is due.
    fn sleep(&mut self, until: Option<Instant>) {
        if !self.tree.is_adopting() && !self.has_leader_exited() {
            self.tree.remember_descendants();
        }
        let next_look = self
            .pause_before_next_look()
            .map(|pause| self.host.now() + pause);
        let wake_at = [until, self.kill_at, next_look].into_iter().flatten().min();
        if let Some(order) = self.host.wait(wake_at) {
            self.obey(order);
        }
    }

    /// Gives `None` if whatever matters will wake us.
    fn pause_before_next_look(&self) -> Option<Duration> {
        if self.has_leader_exited() {
            let must_look = self.spares_some() || !self.tree.is_adopting();
            return must_look.then_some(BETWEEN_LOOKS_AFTER_THE_LEADER);
        }
        if self.tree.is_adopting() {
            return None;
        }
        // Most daemons detach as their starter begins, so the early looks are close together.
        let age = self.host.now() - self.started;
        Some((age / 4).clamp(SHORTEST_BETWEEN_LOOKS, LONGEST_BETWEEN_LOOKS))
    }

    fn obey(&mut self, order: SignalOrder) {
        // A leader that exited just before the order came was not stopped by it.
        self.reap();
        if !self.has_leader_exited() && order.intent != Intent::Inform {
            self.facts.was_stopped = true;
        }
        self.carry_out(order, self.host.now());
    }
}
