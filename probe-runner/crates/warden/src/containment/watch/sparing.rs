//! Some of a task's processes may be left running on purpose.

use nix::libc::SIGKILL;

use crate::containment::protocol::{LeftoverPolicy, TaskFacts};

/// This is who is spared, as things stand.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Sparing {
    Nobody,
    DaemonsAndTheirHelpers,
    /// Those that a signal for the task does not reach are spared.
    OutOfReach,
    Everyone,
}

/// It says whether anybody still waits for the task's outcome.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Supervision {
    Present,
    /// The supervisor went while the task was running, which is the order to kill.
    Abandoned,
}

impl Sparing {
    pub fn decide(policy: LeftoverPolicy, facts: &TaskFacts, supervision: Supervision) -> Self {
        match policy {
            LeftoverPolicy::Kill => Self::Nobody,
            LeftoverPolicy::KeepDaemons => {
                let has_ended_by_itself = facts.exit.is_some() && !facts.was_cut_short();
                if has_ended_by_itself {
                    Self::DaemonsAndTheirHelpers
                } else {
                    Self::Nobody
                }
            }
            LeftoverPolicy::Keep => match (supervision, facts.last_signal) {
                (Supervision::Abandoned, _) => Self::Nobody,
                // As under GNU, only a KILL that the job itself needs takes its group with it.
                (Supervision::Present, Some(SIGKILL)) => Self::OutOfReach,
                (Supervision::Present, _) => Self::Everyone,
            },
        }
    }
}

#[cfg(test)]
mod tests {
    use LeftoverPolicy::{Keep, KeepDaemons, Kill};
    use Supervision::{Abandoned, Present};

    use super::*;
    use crate::sys::Exit;

    #[test]
    fn who_is_spared_follows_from_the_policy_and_how_the_task_ended() {
        let running = TaskFacts::default();
        let exited = TaskFacts {
            exit: Some(Exit::Exited(0)),
            ..TaskFacts::default()
        };
        let timed_out = TaskFacts {
            timed_out: true,
            ..exited.clone()
        };
        let killed = TaskFacts {
            last_signal: Some(SIGKILL),
            ..timed_out.clone()
        };
        for (policy, facts, supervision, wanted) in [
            (Kill, &exited, Present, Sparing::Nobody),
            (KeepDaemons, &running, Present, Sparing::Nobody),
            (
                KeepDaemons,
                &exited,
                Present,
                Sparing::DaemonsAndTheirHelpers,
            ),
            (KeepDaemons, &timed_out, Present, Sparing::Nobody),
            (Keep, &timed_out, Present, Sparing::Everyone),
            (Keep, &killed, Present, Sparing::OutOfReach),
            (Keep, &exited, Abandoned, Sparing::Nobody),
        ] {
            let decided = Sparing::decide(policy, facts, supervision);
            assert_eq!(decided, wanted, "{policy:?}, {supervision:?}, {facts:?}");
        }
    }
}
