//! A request says which jobs are to run again, and with how much care.

use std::time::Duration;

use hermes::rerun::FailureScope;
use model::time::DAY;
use probes::resolve::Overrides;

const ANY_AGE: Duration = DAY.saturating_mul(3650);

pub struct Request {
    /// Only the jobs with these names or ids are taken, or all of them if there are none.
    pub jobs: Vec<String>,
    /// Only failures this recent are taken.
    pub since: Option<Duration>,
    pub scope: FailureScope,
    pub batch_size: usize,
    pub probes_providers: bool,
    /// Without this, one batch is made due, and nothing waits for it.
    pub follows_runs: bool,
    /// Failing providers are waited for this long, in all.
    pub longest_wait: Option<Duration>,
    pub pause_between_probes: Option<Duration>,
    pub overrides: Overrides,
    /// Without this, only the plan is told.
    pub is_confirmed: bool,
}

impl Request {
    pub(super) fn names_jobs(&self) -> bool {
        !self.jobs.is_empty()
    }

    pub(super) fn period(&self) -> Duration {
        let usual = if self.names_jobs() { ANY_AGE } else { DAY };
        self.since.unwrap_or(usual)
    }
}
