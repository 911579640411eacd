//! A watch is a state machine, which the crate's documentation draws. `advance` holds every transition.

use std::time::{Duration, Instant};

use model::record::Cleanup;
use nix::libc::{SIGKILL, SIGTERM};

use super::host::Host;
use super::knowledge::{Children, Watch};
use super::waiting::Waited;
use crate::containment::container::client::mentions_exec;
use crate::containment::protocol::{
    DEFAULT_KILL_AFTER, Intent, REAP_LIMIT, Reach, SignalOrder, TaskFacts,
};
use crate::sys::{Exit, ProcessEntry};

/// A process that ends this soon after its leader, such as a `tee` that is flushing, has not leaked.
const SETTLE: Duration = Duration::from_millis(100);
/// Leftovers get this long at most between TERM and KILL.
const LEFTOVER_GRACE: Duration = Duration::from_secs(1);
const BETWEEN_KILLS: Duration = Duration::from_millis(2);
/// A shell exits with this plus the number of the signal that ended its command.
const SHELL_STATUS_BASE: i32 = 128;

#[derive(Clone, Copy)]
enum State {
    /// The leader is running, and its deadline has yet to come.
    Running,
    /// The leader has had the deadline's signal, and is in its grace.
    Signalled,
    /// The leader has exited, and may have left others behind.
    LeaderExited,
    /// Those others may still end by themselves.
    Settling {
        until: Instant,
    },
    /// They have been told to stop, and are in their grace.
    LeftoversSignalled,
    /// Whatever is still there gets KILL. Every watch passes through here, since this takes the last look.
    Killing,
    Done(Cleanup),
}

/// This is what a finished watch gives back.
pub struct Watched {
    pub facts: TaskFacts,
    /// We ended a marked `docker exec` whose command was still running.
    pub has_ended_marked_client: bool,
}

impl<H: Host> Watch<'_, H> {
    pub fn run(mut self) -> Watched {
        let mut state = State::Running;
        loop {
            state = self.advance(state);
            if let State::Done(cleanup) = state {
                return self.conclude(cleanup);
            }
        }
    }

    fn advance(&mut self, state: State) -> State {
        match state {
            State::Running => match self.await_leader(self.deadline()) {
                Waited::Gone => State::LeaderExited,
                Waited::TimeUp => {
                    self.signal_at_deadline();
                    State::Signalled
                }
                Waited::MustKill => {
                    self.give_up_on_leader();
                    State::Killing
                }
            },
            State::Signalled => match self.await_leader(None) {
                Waited::Gone => State::LeaderExited,
                Waited::TimeUp | Waited::MustKill => {
                    self.give_up_on_leader();
                    State::Killing
                }
            },
            State::LeaderExited => {
                self.note_death_by_informing_signal();
                if self.have_all_gone() {
                    return State::Killing;
                }
                let until = self.host.now() + SETTLE;
                self.schedule_kill_of_leftovers(until);
                State::Settling { until }
            }
            State::Settling { until } => match self.await_leftovers(Some(until)) {
                Waited::Gone => State::Killing,
                Waited::TimeUp | Waited::MustKill => {
                    self.signal_leftovers();
                    State::LeftoversSignalled
                }
            },
            State::LeftoversSignalled => match self.await_leftovers(None) {
                Waited::Gone => State::Killing,
                Waited::TimeUp | Waited::MustKill => {
                    self.give_up_on_leftovers();
                    State::Killing
                }
            },
            State::Killing => State::Done(self.kill_until_gone()),
            State::Done(_) => state,
        }
    }

    fn signal_at_deadline(&mut self) {
        self.facts.timed_out = true;
        let order = SignalOrder {
            signal: self.task.signal,
            kill_after: self.task.kill_after,
            intent: Intent::End,
        };
        // The grace counts from the deadline itself, so that waking late does not delay KILL.
        if let Some(deadline) = self.deadline() {
            self.carry_out(order, deadline);
        }
    }

    fn give_up_on_leader(&mut self) {
        if !self.facts.timed_out {
            self.facts.was_stopped = true;
        }
        self.note_signal_to_leader(SIGKILL);
    }

    fn note_death_by_informing_signal(&mut self) {
        let Some(signal) = self.informing_signal else {
            return;
        };
        let deaths = [
            Exit::Signalled(signal),
            Exit::Exited(SHELL_STATUS_BASE + signal),
        ];
        if self.facts.exit.is_some_and(|exit| deaths.contains(&exit)) {
            self.facts.was_stopped = true;
        }
    }

    fn schedule_kill_of_leftovers(&mut self, settled_at: Instant) {
        let were_signalled_with_leader = self
            .stop_signal
            .is_some_and(|sent| sent.reach != Reach::Leader);
        if !were_signalled_with_leader {
            let grace = self.task.kill_after.unwrap_or(LEFTOVER_GRACE);
            self.kill_by(settled_at + grace.min(LEFTOVER_GRACE));
        } else if self.kill_at.is_none() {
            // They keep the grace that the user chose, and get this one only if there was none.
            self.kill_by(self.host.now() + DEFAULT_KILL_AFTER);
        }
        if let Some(time_to_kill) = self.task.time_to_kill() {
            self.kill_by(self.started + time_to_kill);
        }
    }

    fn signal_leftovers(&mut self) {
        let mut leftovers = self.fates().to_end;
        leftovers.retain(|process| !self.is_already_stopping(process));
        if self.stop_signal.is_none() || !leftovers.is_empty() {
            self.count_as_killed(&leftovers);
            self.end(&leftovers, SIGTERM);
        }
    }

    fn give_up_on_leftovers(&mut self) {
        let leftovers = self.fates().to_end;
        self.count_as_killed(&leftovers);
    }

    /// It counts at least one, since a chain of short-lived processes can slip between looks.
    fn count_as_killed(&mut self, leftovers: &[ProcessEntry]) {
        let living = leftovers.iter().filter(|process| !process.zombie).count() as u32;
        self.facts.leftovers.killed = self.facts.leftovers.killed.max(living).max(1);
    }

    fn kill_until_gone(&mut self) -> Cleanup {
        let give_up_at = self.host.now() + REAP_LIMIT;
        let mut has_named_victims = false;
        while !self.have_all_gone() {
            if self.host.now() >= give_up_at {
                return Cleanup::Unconfirmed;
            }
            if has_named_victims && !self.spares_some() {
                self.tree
                    .kill_all(|target, signal| self.host.send(target, signal));
            } else {
                let victims = self.fates().to_end;
                self.end(&victims, SIGKILL);
                has_named_victims = true;
            }
            // No order could add anything to KILL.
            self.host.wait(Some(self.host.now() + BETWEEN_KILLS));
        }
        Cleanup::Confirmed
    }

    fn conclude(mut self, cleanup: Cleanup) -> Watched {
        self.facts.cleanup = if self.may_have_left_work_in_a_container() {
            Cleanup::Unconfirmed
        } else {
            cleanup
        };
        self.note_left_running();
        Watched {
            facts: self.facts,
            has_ended_marked_client: self.ended_clients.marked,
        }
    }

    fn may_have_left_work_in_a_container(&self) -> bool {
        if self.ended_clients.unmarked {
            return true;
        }
        // A script may have killed its own `docker exec` before we ever saw it.
        self.facts.was_cut_short()
            && self.task.sweep.is_none()
            && mentions_exec(&self.task.launch.arguments)
    }

    fn note_left_running(&mut self) {
        if !self.spares_some() {
            return;
        }
        if self.tree.is_adopting() && self.reap() == Children::AllReaped {
            return;
        }
        for process in self.fates().spared {
            if !process.zombie {
                self.facts.leftovers.left_running += 1;
                self.facts.leftovers.left_running_names.add(&process.name);
            }
        }
    }
}
