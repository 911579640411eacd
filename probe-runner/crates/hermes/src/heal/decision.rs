//! With nobody watching, a run is repeated only if that cannot do anything twice, or if its job says that it may.

use model::policy::healing::WhyLeft;
use model::reason::Reason;
use model::time::{self, DAY};
use serde::{Deserialize, Serialize};

use crate::cause::{Blame, RunFailure};
use crate::cron::job::Repetition;
use crate::ledger::{Execution, ExecutionStatus};
use crate::rerun::Reach;
use crate::rules::RerunRule;
use crate::snapshot::Snapshot;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Decision {
    Rerun,
    /// It is left to a person, for this reason.
    Leave(WhyLeft),
}

impl Decision {
    pub(super) fn on(snapshot: &Snapshot, run: &Execution, failure: &RunFailure) -> Self {
        match require_repeatable(snapshot, run, failure) {
            Ok(()) => Self::Rerun,
            Err(why) => Self::Leave(why),
        }
    }
}

fn require_repeatable(
    snapshot: &Snapshot,
    run: &Execution,
    failure: &RunFailure,
) -> Result<(), WhyLeft> {
    let job = snapshot
        .job(&run.job_id)
        .filter(|job| !job.is_finished())
        .ok_or(WhyLeft::Unscheduled)?;
    let rules = snapshot.rules_of(job);
    let rule = rules.map_or_default(|rules| rules.rerun);
    let reason = failure.finding.reason;
    if rule == RerunRule::Never {
        return Err(WhyLeft::Forbidden);
    }
    if job.is_paused()
        || rules.is_some_and(|rules| rules.is_disabled || rules.superseded_by.is_some())
    {
        return Err(WhyLeft::TurnedOff);
    }
    // Later versions give up a run whose thread is wedged, and that thread may yet wake.
    let may_wake = run.status == ExecutionStatus::Abandoned && run.owner.is_visible();
    if run.is_live() || may_wake {
        return Err(WhyLeft::StillRunning);
    }
    if time::between(run.last_known_at(), snapshot.now) > DAY {
        return Err(WhyLeft::TooOld);
    }
    if job.repetition == Repetition::Limited {
        return Err(WhyLeft::RepeatLimited);
    }
    if failure.blame == Blame::Delivery
        || matches!(reason, Reason::Config | Reason::TooLarge | Reason::Refused)
    {
        return Err(WhyLeft::WouldNotHelp);
    }
    if rule == RerunRule::Always {
        return Ok(());
    }
    if failure.blame != Blame::Provider && reason != Reason::Zombie {
        return Err(WhyLeft::OwnFault);
    }
    if job.has_script() {
        return Err(WhyLeft::HasScript);
    }
    match Reach::of(snapshot, run) {
        Reach::NoAnswer => Ok(()),
        Reach::CalledTools(count) => Err(WhyLeft::CalledTools(count)),
        Reach::ModelAnswered => Err(WhyLeft::ModelAnswered),
        Reach::Unknown => Err(WhyLeft::UnknownReach),
    }
}
