//! Guard calls are summed up by provider and model, apart from the probes that they would outnumber.

use std::collections::BTreeMap;

use serde::Serialize;

use super::percentiles::{Percentiles, percentiles};
use crate::reason::Reason;

/// A summary needs this much more of a guard call than of any other run.
#[derive(Clone, Copy)]
pub struct GuardBrief<'a> {
    pub model: &'a str,
    pub own_tokens: u64,
    pub fallback_tokens: u64,
}

#[derive(Clone, Default, Serialize)]
pub struct GuardUse {
    /// This is `guard:PROVIDER`.
    pub probe: String,
    pub model: String,
    pub calls: usize,
    /// This many were answered only thanks to a retry or a fallback.
    pub saved: usize,
    /// This many got no answer, though their clients waited for one.
    pub failed: usize,
    /// Only the provider's own answers count, so that these show what `first_output` must allow for.
    pub first_output_ms: Option<Percentiles>,
    pub tokens: u64,
    pub fallback_tokens: u64,
}

#[derive(Default)]
pub(super) struct GuardTally {
    by_probe: BTreeMap<String, BTreeMap<String, Calls>>,
}

#[derive(Default)]
pub(super) struct Calls {
    counts: GuardUse,
    first_outputs: Vec<u64>,
}

impl GuardTally {
    pub fn calls_of(&mut self, probe: &str, model: &str) -> &mut Calls {
        entry(entry(&mut self.by_probe, probe), model)
    }

    pub fn summarise(self) -> Vec<GuardUse> {
        let mut uses = Vec::new();
        for (probe, by_model) in self.by_probe {
            for (model, mut calls) in by_model {
                uses.push(GuardUse {
                    probe: probe.clone(),
                    model,
                    first_output_ms: percentiles(&mut calls.first_outputs),
                    ..calls.counts
                });
            }
        }
        uses
    }
}

/// The name is copied only the first time, since there may be millions of calls.
pub(super) fn entry<'a, T: Default>(map: &'a mut BTreeMap<String, T>, name: &str) -> &'a mut T {
    if !map.contains_key(name) {
        map.insert(name.to_owned(), T::default());
    }
    map.get_mut(name).expect("it was just made")
}

impl Calls {
    pub fn add(&mut self, reason: Reason, first_output_ms: Option<u64>, call: GuardBrief) {
        let counts = &mut self.counts;
        counts.calls += 1;
        counts.saved += usize::from(matches!(reason, Reason::Fallback | Reason::Flaky));
        counts.failed += usize::from(!reason.succeeded() && reason != Reason::Interrupted);
        counts.tokens = counts.tokens.saturating_add(call.own_tokens);
        counts.fallback_tokens = counts.fallback_tokens.saturating_add(call.fallback_tokens);
        if reason.succeeded() && reason != Reason::Fallback {
            self.first_outputs.extend(first_output_ms);
        }
    }
}
