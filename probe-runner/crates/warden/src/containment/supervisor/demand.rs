//! The limit on open files decides how many probes may run at once.

use nix::sys::resource::{Resource, getrlimit};

/// A probe with its control request uses this many descriptors at most.
const DESCRIPTORS_PER_SLOT: u64 = 12;
/// The supervisor needs this many for itself.
const DESCRIPTORS_SPARE: u64 = 32;

/// This is what the supervisor means to run.
#[derive(Clone, Copy, Debug)]
pub struct Demand {
    /// This many probes may run at once.
    pub probes: usize,
    /// A job will run, and inherit the caller's descriptors.
    pub job: bool,
}

/// The limit on open files leaves no room for any task.
#[derive(Debug, PartialEq, thiserror::Error)]
#[error(
    "the limit on open files is {limit}; raise it to {DESCRIPTORS_SPARE} or more with `ulimit -n`"
)]
pub struct TooFewOpenFiles {
    limit: u64,
}

impl Demand {
    pub(super) fn slots(self) -> Result<usize, TooFewOpenFiles> {
        let limit = getrlimit(Resource::RLIMIT_NOFILE).map_or(u64::MAX, |(soft, _)| soft);
        self.slots_within(limit)
    }

    fn slots_within(self, limit: u64) -> Result<usize, TooFewOpenFiles> {
        let Some(for_probes) = limit.checked_sub(DESCRIPTORS_SPARE) else {
            return Err(TooFewOpenFiles { limit });
        };
        let room = (for_probes / DESCRIPTORS_PER_SLOT) as usize;
        Ok(self.probes.min(room).max(1))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_limit_on_open_files_bounds_the_slots_but_leaves_one() {
        for (probes, limit, slots) in [
            (8, 1024, Ok(8)),
            (100, 256, Ok(18)),
            (8, 32, Ok(1)),
            (0, 1024, Ok(1)),
            (8, 31, Err(TooFewOpenFiles { limit: 31 })),
        ] {
            let demand = Demand { probes, job: false };
            assert_eq!(demand.slots_within(limit), slots, "{probes} within {limit}");
        }
    }
}
