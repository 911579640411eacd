//! A track is one probe's runs over a period, as evenly spaced buckets and as stretches of failure.

use model::policy::summary::Brief;
use model::reason::{Reason, Status};
use model::time::Millis;

pub const BUCKETS: usize = 90;

pub struct Track {
    pub buckets: Vec<Bucket>,
    /// The runs that were added last belong to the stretch with this index.
    open_stretch: Option<usize>,
    has_passed_since: bool,
}

#[derive(Clone, Default)]
pub struct Bucket {
    pub worst: Option<Status>,
    pub runs: usize,
    pub failures: usize,
    pub first_tokens: Vec<u64>,
}

/// A stretch is one probe's failures with no pass between them.
pub struct Stretch {
    pub probe: String,
    pub from: Millis,
    pub to: Millis,
    pub failures: usize,
    pub first_reason: Reason,
    pub is_ongoing: bool,
}

impl Track {
    pub(super) fn new() -> Self {
        Self {
            buckets: vec![Bucket::default(); BUCKETS],
            open_stretch: None,
            has_passed_since: false,
        }
    }

    /// Runs must be added newest first. All tracks share the list of stretches, which so stays in that order too.
    pub(super) fn add(&mut self, run: &Brief, bucket: usize, stretches: &mut Vec<Stretch>) {
        self.buckets[bucket].add(run);
        // Calls overlap, so an outage of theirs would be listed as many short stretches.
        if run.guard.is_some() {
            return;
        }
        if run.reason.succeeded() {
            self.open_stretch = None;
            self.has_passed_since = true;
        } else if run.reason.failed() {
            self.add_failure(run, stretches);
        }
    }

    fn add_failure(&mut self, run: &Brief, stretches: &mut Vec<Stretch>) {
        if let Some(index) = self.open_stretch {
            stretches[index].reach_back_to(run);
            return;
        }
        self.open_stretch = Some(stretches.len());
        stretches.push(Stretch {
            probe: run.probe.to_owned(),
            from: run.at,
            to: run.at.saturating_add_unsigned(run.duration_ms),
            failures: 1,
            first_reason: run.reason,
            is_ongoing: !self.has_passed_since,
        });
    }
}

impl Bucket {
    fn add(&mut self, run: &Brief) {
        self.worst = self.worst.max(Some(run.reason.status()));
        self.runs += 1;
        self.failures += usize::from(run.reason.failed());
        self.first_tokens.extend(run.first_token_ms);
    }
}

impl Stretch {
    fn reach_back_to(&mut self, run: &Brief) {
        self.from = run.at;
        self.first_reason = run.reason;
        self.failures += 1;
    }
}
