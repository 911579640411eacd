//! Large requests degrade first. So stalls turn away, and are cleared by, only requests of at least half their size.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::sample::Sample;
use crate::reason::Reason;
use crate::time::{self, Millis};

/// After this long any request counts again, or a breaker would never close if no large one came back.
const REMEMBERED_FOR: Duration = time::DAY;

/// A breaker's latest failures were stalls.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Stalls {
    smallest_chars: u64,
    last_at: Millis,
    /// This many much smaller requests have failed in a row since.
    #[serde(default)]
    pub(super) small_failures: u32,
}

impl Stalls {
    /// Gives the stalls as they stand after one more failure. A failure of another kind ends them.
    pub(super) fn after(earlier: Option<Self>, failure: &Sample) -> Option<Self> {
        if failure.reason != Reason::Deadline {
            return None;
        }
        let mut smallest_chars = failure.prompt_chars?;
        if let Some(earlier) = earlier
            && earlier.are_remembered(failure.at)
        {
            smallest_chars = smallest_chars.min(earlier.smallest_chars);
        }
        Some(Self {
            smallest_chars,
            last_at: failure.at,
            small_failures: 0,
        })
    }

    /// Says whether a request is too small for these stalls to say anything about it, or it about them.
    pub(super) fn are_much_larger_than(self, chars: u64, now: Millis) -> bool {
        self.are_remembered(now) && chars.saturating_mul(2) < self.smallest_chars
    }

    fn are_remembered(self, now: Millis) -> bool {
        time::distance(self.last_at, now) < REMEMBERED_FOR
    }
}
