//! If a task kills or stops its warden, the supervisor kills the task itself.

use std::time::{Duration, Instant};

use model::record::Cleanup;

use crate::containment::tree::ProcessTree;
use crate::sys::{self, Pid, SignalTarget};

/// The backstop keeps killing for this long, before it says that something survived.
const BACKSTOP_LIMIT: Duration = Duration::from_millis(50);
const BETWEEN_KILLS: Duration = Duration::from_millis(1);

/// Kills what a warden was watching, and reaps that warden, which has had KILL already.
pub fn kill_in_place_of(warden: Pid, mut tree: ProcessTree) -> Cleanup {
    let give_up_at = Instant::now() + BACKSTOP_LIMIT;
    loop {
        tree.kill_all(SignalTarget::send);
        std::thread::sleep(BETWEEN_KILLS);
        let members = tree.members();
        for member in &members {
            sys::reap(member.pid);
        }
        sys::reap(warden);
        let have_all_gone = if tree.is_adopting() {
            // An adopted zombie may have left a child that this look missed.
            members.is_empty()
        } else {
            members.iter().all(|member| member.zombie)
        };
        if have_all_gone {
            return Cleanup::Confirmed;
        }
        if Instant::now() >= give_up_at {
            return Cleanup::Unconfirmed;
        }
    }
}
