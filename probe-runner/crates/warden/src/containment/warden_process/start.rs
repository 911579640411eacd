//! A task's leader starts with its descriptors in place, in the group or session that it asked for.

use std::os::fd::{AsFd, OwnedFd};

use nix::errno::Errno;

use crate::containment::protocol::Task;
use crate::containment::tree::TreeRoot;
use crate::sys::{EmptyGroup, HelperProcess, Launch, Placement, Redirection};

/// Starts the leader. `streams` are the descriptors that came with the task.
pub fn start_leader(
    helper: &HelperProcess,
    task: &Task,
    streams: &[OwnedFd],
) -> Result<TreeRoot, Errno> {
    let redirections = redirections(task, streams);
    if task.launch.placement != Placement::Group {
        let leader = task.launch.spawn(helper, &redirections, task.signal)?;
        return Ok(TreeRoot {
            leader,
            group: leader,
        });
    }
    let group = EmptyGroup::create()?;
    let launch = Launch {
        placement: Placement::Join(group.id.as_raw()),
        ..task.launch.clone()
    };
    let leader = launch.spawn(helper, &redirections, task.signal)?;
    Ok(TreeRoot {
        leader,
        group: group.id,
    })
}

fn redirections<'a>(task: &Task, streams: &'a [OwnedFd]) -> Vec<Redirection<'a>> {
    let mut redirections = Vec::new();
    for (numbers, stream) in task.stream_numbers.iter().zip(streams) {
        let descriptor = stream.as_fd();
        for &number in numbers {
            redirections.push(Redirection { number, descriptor });
        }
    }
    redirections
}
