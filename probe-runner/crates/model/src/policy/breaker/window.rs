//! The window holds the recent results, from which the rate of failure is taken.

use std::collections::VecDeque;
use std::time::Duration;

use super::sample::{Effect, Sample};
use crate::time;

pub struct Window<'a> {
    length: Duration,
    samples: VecDeque<&'a Sample>,
    failures: usize,
}

impl<'a> Window<'a> {
    pub fn new(length: Duration) -> Self {
        Self {
            length,
            samples: VecDeque::new(),
            failures: 0,
        }
    }

    /// Adds a result, and drops those that are too far from it. After a jump of the clock they may lie ahead of it.
    pub fn push(&mut self, sample: &'a Sample) {
        self.samples.push_back(sample);
        if sample.effect != Effect::Success {
            self.failures += 1;
        }
        let is_too_far = |old: &mut &Sample| time::distance(old.at, sample.at) > self.length;
        while let Some(old) = self.samples.pop_front_if(is_too_far) {
            if old.effect != Effect::Success {
                self.failures -= 1;
            }
        }
    }

    pub fn runs(&self) -> usize {
        self.samples.len()
    }

    pub fn failures(&self) -> usize {
        self.failures
    }
}
