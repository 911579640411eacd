//! After a marked `docker exec`, a second task sweeps the container, and what it did counts for the first.

use std::time::Duration;

use model::record::Cleanup;
use nix::libc::SIGKILL;

use crate::containment::container::sweep::{SPARE_DAEMONS, Swept};
use crate::containment::protocol::{LeftoverPolicy, SWEEP_LIMIT, Task};
use crate::containment::watch::Watched;
use crate::sys::Exit;

/// This is how the task ended that is to be swept up after.
#[derive(Clone, Copy, PartialEq)]
pub enum SweepAfter {
    OwnEnd,
    /// It timed out, was stopped, or lost its supervisor.
    Cut,
}

/// Gives the task that sweeps up after `task`, if one is needed.
pub fn sweep_task(task: &Task, after: SweepAfter) -> Option<Task> {
    let mut launch = task.sweep.as_ref()?.launch.clone();
    if after == SweepAfter::OwnEnd {
        match task.leftovers {
            LeftoverPolicy::Keep => return None,
            LeftoverPolicy::KeepDaemons => launch.arguments.push(SPARE_DAEMONS.into()),
            LeftoverPolicy::Kill => {}
        }
    }
    Some(Task {
        signal: SIGKILL,
        ..Task::new(launch, SWEEP_LIMIT, Duration::ZERO)
    })
}

/// Adds what the sweep did, as its exit tells, to the facts of the task that it followed.
pub fn note_sweep(watched: &mut Watched, after: SweepAfter, sweeps_exit: Option<Exit>) {
    let facts = &mut watched.facts;
    let swept = match sweeps_exit {
        Some(Exit::Exited(code)) => Swept::from_exit_code(code.into()),
        Some(Exit::Signalled(_)) | None => None,
    };
    let Some(swept) = swept else {
        facts.cleanup = Cleanup::Unconfirmed;
        return;
    };
    if swept.killed_some {
        facts
            .leftovers
            .killed_names
            .add("its processes in the container");
        if after == SweepAfter::OwnEnd {
            facts.leftovers.killed += 1;
        }
    } else if watched.has_ended_marked_client {
        // The command was still running, so it has shed its mark or has yet to start.
        facts.cleanup = Cleanup::Unconfirmed;
    }
    if swept.left_daemons {
        facts.leftovers.left_running += 1;
        facts
            .leftovers
            .left_running_names
            .add("a daemon in the container");
    }
}
