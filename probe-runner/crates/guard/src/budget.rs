//! The requests and the replies that are in flight share one limit on memory.

use std::cell::Cell;

pub const MIB: usize = 1 << 20;
const LIMIT: usize = 512 * MIB;

#[derive(Default)]
pub struct Budget {
    used: Cell<usize>,
}

/// Its bytes count against the budget until it is dropped.
pub struct Share<'a> {
    budget: &'a Budget,
    bytes: usize,
}

#[derive(Debug, thiserror::Error)]
#[error("the requests and replies in flight have reached the limit of {} MiB", LIMIT / MIB)]
pub struct OverBudget;

impl Budget {
    pub fn share(&self) -> Share<'_> {
        Share {
            budget: self,
            bytes: 0,
        }
    }
}

impl Share<'_> {
    pub fn grow_to(&mut self, length: usize) -> Result<(), OverBudget> {
        let more = length.saturating_sub(self.bytes);
        let used = self.budget.used.get() + more;
        if used > LIMIT {
            return Err(OverBudget);
        }
        self.budget.used.set(used);
        self.bytes += more;
        Ok(())
    }
}

impl Drop for Share<'_> {
    fn drop(&mut self) {
        self.budget.used.update(|used| used - self.bytes);
    }
}
