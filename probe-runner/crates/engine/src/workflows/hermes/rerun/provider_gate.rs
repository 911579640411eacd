//! No batch is queued until its provider passes, for which we may wait.

use std::slice;
use std::time::{Duration, Instant};

use model::finding::Finding;
use model::reason::{Reason, Status};

use super::request::Request;
use super::steps::{Narrator, Step};
use crate::gates::{self, Checked, Look, WaitLimits, Waited};
use crate::plan::Plan;
use crate::session::Session;

pub struct ProviderGate<'a> {
    session: &'a Session<'a>,
    request: &'a Request,
    /// This much of the longest wait is used up.
    waited: Duration,
}

impl<'a> ProviderGate<'a> {
    pub fn new(session: &'a Session<'a>, request: &'a Request) -> Self {
        Self {
            session,
            request,
            waited: Duration::ZERO,
        }
    }

    /// Says why the provider is not fit for a batch, if it is not.
    pub async fn obstacle(&mut self, probe: &Plan, narrator: &mut Narrator<'_>) -> Option<Finding> {
        let started = Instant::now();
        let obstacle = self.check_and_wait(probe, narrator).await;
        self.waited += started.elapsed();
        obstacle
    }

    async fn check_and_wait(&self, probe: &Plan, narrator: &mut Narrator<'_>) -> Option<Finding> {
        let Some(first) = gates::check(self.session, [probe]).await.pop() else {
            return Some(Finding::new(
                Reason::Interrupted,
                "its provider was not probed",
            ));
        };
        narrator.tell(Step::Probed(&first));
        if first.is_open() {
            return None;
        }
        let mut last = first.clone();
        if let Some(limits) = self.wait_limits(first.record.reason) {
            let on_look = |look: &Look| {
                narrator.tell(Step::Waiting(look));
                // A probe that the end of the wait cut short says less than the one before it.
                if look.checked.record.reason != Reason::Interrupted {
                    last = look.checked.clone();
                }
            };
            if self.wait(probe, &limits, on_look).await == Waited::Passed {
                return None;
            }
        }
        Some(self.refusal(first.record.reason, &last))
    }

    fn wait_limits(&self, reason: Reason) -> Option<WaitLimits> {
        let left = self.request.longest_wait?.saturating_sub(self.waited);
        if left.is_zero() || reason.needs_a_person() {
            return None;
        }
        Some(WaitLimits::new(left, self.request.pause_between_probes))
    }

    async fn wait(&self, probe: &Plan, limits: &WaitLimits, on_look: impl FnMut(&Look)) -> Waited {
        self.session.pause(limits.pause).await;
        if self.session.is_interrupted() {
            return Waited::Interrupted;
        }
        gates::wait(self.session, slice::from_ref(probe), limits, on_look).await
    }

    fn refusal(&self, first_reason: Reason, last: &Checked) -> Finding {
        // A job that was not run has failed, even if its provider was only degraded.
        let reason = if first_reason.status() == Status::Degraded {
            Reason::Expectation
        } else {
            first_reason
        };
        let summary = format!("its provider did not pass ({})", last.describe());
        let mut finding = Finding::new(reason, summary);
        if self.request.longest_wait.is_none() {
            finding.append("--wait 2h waits for it");
        }
        finding
    }
}
