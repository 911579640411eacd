//! With nobody watching, a run is repeated only if that cannot do anything twice, or if its job says that it may.

use model::reason::Reason;
use model::text::human;
use model::time::{self, DAY};

use serde::{Deserialize, Serialize};

use crate::cause::{Blame, RunFailure};
use crate::cron::job::{CronJob, Repetition};
use crate::ledger::Execution;
use crate::rerun::Reach;
use crate::rules::RerunRule;
use crate::snapshot::Snapshot;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Decision {
    Rerun,
    /// It is left to a person, for this reason.
    Leave(String),
}

#[derive(Debug, thiserror::Error)]
enum WhyLeft {
    #[error("its table says rerun = \"never\"")]
    Forbidden,
    #[error("it is paused, disabled or superseded")]
    TurnedOff,
    #[error("it is still running, and only a restart of the gateway frees it")]
    StillRunning,
    #[error("its failure is over 24 hours old")]
    TooOld,
    #[error("a re-run would use up one of its runs")]
    RepeatLimited,
    #[error("running it again would not help")]
    WouldNotHelp,
    #[error("the fault is the job's own")]
    OwnFault,
    #[error("its script would run again")]
    HasScript,
    #[error("it had made {}", human::plural(*.0, "tool call"))]
    CalledTools(usize),
    #[error("a model had answered, so a tool may have run")]
    ModelAnswered,
    #[error("the log does not show how far it got")]
    UnknownReach,
}

impl Decision {
    pub(super) fn on(
        snapshot: &Snapshot,
        job: &CronJob,
        run: &Execution,
        failure: &RunFailure,
    ) -> Self {
        match require_repeatable(snapshot, job, run, failure) {
            Ok(()) => Self::Rerun,
            Err(why) => Self::Leave(why.to_string()),
        }
    }
}

fn require_repeatable(
    snapshot: &Snapshot,
    job: &CronJob,
    run: &Execution,
    failure: &RunFailure,
) -> Result<(), WhyLeft> {
    let rules = snapshot.rules_of(job);
    let rule = rules.map(|rules| rules.rerun).unwrap_or_default();
    let reason = failure.finding.reason;
    if rule == RerunRule::Never {
        return Err(WhyLeft::Forbidden);
    }
    if job.is_paused()
        || rules.is_some_and(|rules| rules.is_disabled || rules.superseded_by.is_some())
    {
        return Err(WhyLeft::TurnedOff);
    }
    if run.is_live() {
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
