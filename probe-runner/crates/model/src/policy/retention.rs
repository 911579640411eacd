//! What may be deleted. No one process decides that, since its configuration or its clock may be wrong.
//!
//! - Each configuration claims a retention, and the longest claim holds.
//! - The store keeps its own age, to which one jump of the clock adds a day at most.
//! - A row goes only once it has been *stored* for the retention, by that age, so a restored backup stays.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::time::{self, DAY, HOUR, Millis};

pub const DEFAULT_RETENTION: Duration = DAY.saturating_mul(90);
const LONGEST_STEP: Duration = DAY;
/// A configuration that lowers its retention keeps the old one this long, so that a slip can be undone.
const SECOND_THOUGHTS: Duration = DAY.saturating_mul(7);
/// How finely the time of storing is remembered, as parts of the retention.
const MARKS: Millis = 64;

/// What one configuration asks for.
#[derive(Clone, Copy)]
pub struct RetentionRequest {
    /// It stands for the configuration's path.
    pub owner: u64,
    pub retention: Duration,
}

/// The last row of each table that is pruned.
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
    claims: Vec<Claim>,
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

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Claim {
    retention: Millis,
    /// With several owners it has none, since no one of them may withdraw it.
    owner: Option<u64>,
    until_age: Millis,
}

/// By this age, these rows had been stored.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Mark {
    age: Millis,
    positions: Positions,
}

impl Ageing {
    pub fn claim(&mut self, wish: RetentionRequest) {
        let retention = time::millis(wish.retention);
        let age = self.present.age;
        self.claims.retain(|claim| claim.until_age >= age);
        for earlier in self
            .claims
            .iter_mut()
            .filter(|claim| claim.owner == Some(wish.owner))
        {
            earlier.until_age = earlier.until_age.min(age + time::millis(SECOND_THOUGHTS));
        }
        match self
            .claims
            .iter_mut()
            .find(|claim| claim.retention == retention)
        {
            Some(same) => {
                same.owner = same.owner.filter(|owner| *owner == wish.owner);
                same.until_age = age + retention;
            }
            None => self.claims.push(Claim {
                retention,
                owner: Some(wish.owner),
                until_age: age + retention,
            }),
        }
    }

    /// Whether enough time has passed to `advance`.
    pub fn is_due(&self, now: Millis) -> bool {
        let interval = (self.retention() / MARKS).min(time::millis(HOUR));
        self.present
            .clock
            .is_none_or(|last| (now - last).abs() >= interval)
    }

    pub fn advance(&mut self, now: Millis, positions: Positions) {
        let longest = time::millis(LONGEST_STEP);
        // A clock that is set right again takes back what its jump had added.
        let step = self
            .present
            .clock
            .map_or(0, |last| (now - last).clamp(-longest, longest));
        let reading = Reading {
            age: self.present.age + step,
            clock: Some(now),
        };
        let earlier = std::mem::replace(&mut self.present, reading);
        self.confirmed = if step < 0 { reading } else { earlier };
        let spacing = self.retention() / MARKS;
        if self
            .marks
            .last()
            .is_none_or(|last| last.age + spacing <= reading.age)
        {
            self.marks.push(Mark {
                age: reading.age,
                positions,
            });
        }
        self.marks.drain(..self.last_expired_mark().unwrap_or(0));
    }

    pub fn expired(&self) -> Option<Expired> {
        let through = self.marks[self.last_expired_mark()?].positions;
        Some(Expired {
            through,
            before: self.confirmed.clock? - self.retention(),
        })
    }

    fn last_expired_mark(&self) -> Option<usize> {
        self.marks
            .iter()
            .rposition(|mark| mark.age + self.retention() <= self.confirmed.age)
    }

    fn retention(&self) -> Millis {
        let standing = self
            .claims
            .iter()
            .filter(|claim| claim.until_age >= self.confirmed.age);
        standing
            .map(|claim| claim.retention)
            .max()
            .unwrap_or(time::millis(DEFAULT_RETENTION))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const DAY_MS: Millis = 86_400_000;

    /// A store whose records are only their days.
    #[derive(Default)]
    struct Store {
        ageing: Ageing,
        records: Vec<(i64, i64)>,
        stored: i64,
    }

    impl Store {
        fn import(&mut self, day: i64) {
            self.stored += 1;
            self.records.push((self.stored, day));
        }

        /// `wish` is an owner and its days.
        fn run(&mut self, day: i64, wish: Option<(u64, u32)>) {
            self.import(day);
            if let Some((owner, days)) = wish {
                self.ageing.claim(RetentionRequest {
                    owner,
                    retention: DAY * days,
                });
            }
            if self.ageing.is_due(day * DAY_MS) {
                self.ageing.advance(
                    day * DAY_MS,
                    Positions {
                        record: self.stored,
                        ..Positions::default()
                    },
                );
            }
            if let Some(Expired { through, before }) = self.ageing.expired() {
                self.records
                    .retain(|(position, day)| *position > through.record || day * DAY_MS >= before);
            }
        }

        fn daily(days: std::ops::Range<i64>, wish: Option<(u64, u32)>) -> Self {
            let mut store = Self::default();
            days.for_each(|day| store.run(day, wish));
            store
        }

        fn oldest(&self) -> i64 {
            self.records.iter().map(|(_, day)| *day).min().unwrap()
        }
    }

    #[test]
    fn records_go_soon_after_their_retention() {
        assert_eq!(Store::daily(0..100, Some((1, 30))).oldest(), 68);
        assert!((107..=109).contains(&Store::daily(0..200, None).oldest()));
    }

    #[test]
    fn the_longest_retention_holds_for_as_long_as_its_records_should() {
        let mut store = Store::daily(0..100, Some((1, 400)));
        (100..400).for_each(|day| store.run(day, Some((2, 7))));
        assert_eq!(store.oldest(), 0);
        (400..510).for_each(|day| store.run(day, Some((2, 7))));
        assert!(store.oldest() > 490);
    }

    #[test]
    fn a_lowered_retention_takes_a_week() {
        let mut store = Store::daily(0..100, Some((1, 400)));
        (100..106).for_each(|day| store.run(day, Some((1, 4))));
        assert_eq!(store.oldest(), 0);
        (106..112).for_each(|day| store.run(day, Some((1, 4))));
        assert!(store.oldest() > 100);
    }

    #[test]
    fn a_clock_that_jumps_to_and_fro_deletes_nothing() {
        let mut store = Store::daily(0..100, Some((1, 30)));
        store.run(99, Some((1, 30)));
        store.run(464, Some((1, 30)));
        let oldest = store.oldest();
        for day in [99, 464, 99, -9000, 99, 464, 464] {
            store.run(day, Some((1, 30)));
            assert!(
                store.records.iter().any(|(_, day)| *day == oldest + 1),
                "after day {day}"
            );
        }
        assert!(oldest <= 69);
    }

    #[test]
    fn an_import_is_kept_for_a_whole_retention() {
        let mut store = Store::daily(1000..1100, Some((1, 30)));
        store.import(5);
        (1100..1130).for_each(|day| store.run(day, Some((1, 30))));
        assert_eq!(store.oldest(), 5);
        (1130..1135).for_each(|day| store.run(day, Some((1, 30))));
        assert!(store.oldest() > 1100);
    }
}
