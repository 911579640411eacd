//! Each configuration claims a retention, and the longest claim holds.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::time::{self, DAY, Millis};

pub const DEFAULT_RETENTION: Duration = DAY.saturating_mul(90);
/// A configuration that lowers its retention keeps the old one this long, so that a slip can be undone.
const TIME_TO_UNDO: Duration = DAY.saturating_mul(7);

/// One configuration asks for this.
#[derive(Clone, Copy)]
pub struct RetentionRequest {
    /// It stands for the configuration's path.
    pub owner: u64,
    pub retention: Duration,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Claims(Vec<Claim>);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Claim {
    retention: Millis,
    /// With several owners it has none, since no one of them may withdraw it.
    owner: Option<u64>,
    until_age: Millis,
}

impl Claims {
    /// `age` is the store's age now.
    pub fn add(&mut self, request: RetentionRequest, age: Millis) {
        self.0.retain(|claim| claim.until_age >= age);
        self.withdraw(request.owner, age + time::millis(TIME_TO_UNDO));

        let retention = time::millis(request.retention);
        let claim = Claim {
            retention,
            owner: Some(request.owner),
            until_age: age + retention,
        };
        match self.0.iter_mut().find(|other| other.retention == retention) {
            Some(same) => same.renew(&claim),
            None => self.0.push(claim),
        }
    }

    fn withdraw(&mut self, owner: u64, at_age: Millis) {
        for claim in &mut self.0 {
            if claim.owner == Some(owner) {
                claim.until_age = claim.until_age.min(at_age);
            }
        }
    }

    pub fn longest_at(&self, age: Millis) -> Millis {
        let standing = self.0.iter().filter(|claim| claim.until_age >= age);
        let longest = standing.map(|claim| claim.retention).max();
        longest.unwrap_or(time::millis(DEFAULT_RETENTION))
    }
}

impl Claim {
    fn renew(&mut self, newer: &Self) {
        if self.owner != newer.owner {
            self.owner = None;
        }
        self.until_age = newer.until_age;
    }
}
