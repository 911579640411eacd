//! The store keeps its own age, and marks which rows it had at which age.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::claims::{Claims, RetentionRequest};
use crate::time::{self, DAY, HOUR, Millis};

const LONGEST_STEP: Duration = DAY;
/// The time of storing is remembered to one part in this many of the retention.
const MARKS: Millis = 64;

/// This holds the last row of each table that is pruned.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Positions {
    pub record: i64,
    pub request: i64,
    pub breaker_event: i64,
}

/// Rows may go if they are both within `through` and dated `before`.
#[derive(Debug, PartialEq)]
pub struct Expired {
    pub through: Positions,
    pub before: Millis,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Ageing {
    claims: Claims,
    present: Reading,
    /// Deleting goes by the reading before the present one, which the present one has confirmed.
    confirmed: Reading,
    marks: Vec<Mark>,
    /// The last pruning left some rows for the next.
    pub is_behind: bool,
    /// Since the last advance, a run that reads no configuration otherwise has read it to make its claim.
    pub has_heard_unread: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
struct Reading {
    age: Millis,
    clock: Option<Millis>,
}

/// By this age, these rows had been stored.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Mark {
    age: Millis,
    positions: Positions,
}

impl Ageing {
    pub fn claim(&mut self, request: RetentionRequest) {
        self.claims.add(request, self.present.age);
    }

    /// Says whether enough time has passed to `advance`.
    pub fn is_due(&self, now: Millis) -> bool {
        let interval = time::duration(self.mark_spacing()).min(HOUR);
        self.present
            .clock
            .is_none_or(|last| time::distance(last, now) >= interval)
    }

    pub fn advance(&mut self, now: Millis, positions: Positions) {
        self.read_clock(now);
        self.mark(positions);
        // The last expired mark stands for all before it.
        if let Some(last) = self.last_expired_mark() {
            self.marks.drain(..last);
        }
    }

    pub fn expired(&self) -> Option<Expired> {
        let mark = &self.marks[self.last_expired_mark()?];
        Some(Expired {
            through: mark.positions,
            before: self.confirmed.clock? - self.retention(),
        })
    }

    fn read_clock(&mut self, now: Millis) {
        let earlier = self.present;
        let elapsed = now - earlier.clock.unwrap_or(now);
        let longest = time::millis(LONGEST_STEP);
        // A clock that is set right again takes back what its jump had added.
        self.present = Reading {
            age: earlier.age + elapsed.clamp(-longest, longest),
            clock: Some(now),
        };
        self.confirmed = if elapsed < 0 { self.present } else { earlier };
    }

    fn mark(&mut self, positions: Positions) {
        let age = self.present.age;
        let spacing = self.mark_spacing();
        if self
            .marks
            .last()
            .is_none_or(|last| last.age + spacing <= age)
        {
            self.marks.push(Mark { age, positions });
        }
    }

    fn last_expired_mark(&self) -> Option<usize> {
        let retention = self.retention();
        self.marks
            .iter()
            .rposition(|mark| mark.age + retention <= self.confirmed.age)
    }

    fn mark_spacing(&self) -> Millis {
        self.retention() / MARKS
    }

    fn retention(&self) -> Millis {
        self.claims.longest_at(self.confirmed.age)
    }
}
