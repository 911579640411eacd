//! What Hermes's jobs have cost is summed up by job.

use std::collections::BTreeMap;

use serde::Serialize;

use super::guard_use::entry;
use crate::kind::Kind;
use crate::reason::Reason;
use crate::record::Record;

/// A summary needs this much more of a Hermes job's run than of any other.
#[derive(Clone, Copy, Default)]
pub struct JobTokens {
    pub own: u64,
    pub on_fallback: u64,
}

#[derive(Clone, Default, Serialize)]
pub struct JobUse {
    pub job: String,
    pub runs: usize,
    pub failed: usize,
    /// This many completed only thanks to one of Hermes's fallbacks.
    pub saved: usize,
    pub tokens: u64,
    pub fallback_tokens: u64,
}

#[derive(Default)]
pub(super) struct JobTally(BTreeMap<String, JobUse>);

impl JobTokens {
    /// Its first attempt stands for its own provider, and any other for a fallback.
    pub fn of(record: &Record) -> Option<Self> {
        let tokens_of = |index: usize| {
            record
                .attempts
                .get(index)
                .and_then(|attempt| attempt.tokens)
                .unwrap_or(0)
        };
        let is_run = record.kind == Kind::HERMES_JOB && !record.details.healing.is_restated;
        is_run.then(|| Self {
            own: tokens_of(0),
            on_fallback: tokens_of(1),
        })
    }
}

impl JobTally {
    pub fn add(&mut self, job: &str, reason: Reason, tokens: JobTokens) {
        let used = entry(&mut self.0, job);
        used.runs += 1;
        used.failed += usize::from(!reason.succeeded());
        used.saved += usize::from(reason == Reason::Fallback);
        used.tokens = used.tokens.saturating_add(tokens.own);
        used.fallback_tokens = used.fallback_tokens.saturating_add(tokens.on_fallback);
    }

    pub fn summarise(self) -> Vec<JobUse> {
        self.0
            .into_iter()
            .map(|(job, used)| JobUse { job, ..used })
            .collect()
    }
}
