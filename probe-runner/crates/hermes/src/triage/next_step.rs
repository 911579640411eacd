//! The report ends with one command: the remedy for its most pressing problem.

use std::net::SocketAddr;
use std::time::Duration;

use model::reason::Reason;
use model::time::{self, DAY};
use serde::{Deserialize, Serialize};

use super::problem::{FoundIn, FoundProblem};
use crate::gateway::Gateway;
use crate::outputs;
use crate::rerun::{self, FailureScope, WhySkipped};
use crate::snapshot::Snapshot;

#[derive(Serialize, Deserialize)]
pub struct NextStep {
    pub why: String,
    pub command: String,
}

#[derive(Clone, Copy)]
enum Remedy<'a> {
    CheckGateway,
    CheckGatewayBeforeRerun,
    StartGuard(SocketAddr),
    LeaveGuard,
    MendForGuard,
    Rerun,
    RestartGateway,
    RerunOlder { age: Duration },
    ChangeProvider,
    ReadOutput { job_id: &'a str },
    ReadSchedule,
}

pub fn choose(snapshot: &Snapshot, problems: &[FoundProblem]) -> Option<NextStep> {
    let remedies = problems
        .iter()
        .filter_map(|found| Remedy::of(found, snapshot));
    let remedy = remedies.min_by_key(|remedy| remedy.rank())?;
    Some(NextStep {
        why: remedy.why().to_owned(),
        command: remedy.command(snapshot),
    })
}

impl<'a> Remedy<'a> {
    fn of(found: &'a FoundProblem, snapshot: &Snapshot) -> Option<Self> {
        let problem = &found.problem;
        match found.found_in {
            FoundIn::Ticker | FoundIn::MissedSlot => Some(Self::CheckGateway),
            FoundIn::StoppedGuard(guard) => Some(Self::StartGuard(guard)),
            FoundIn::UnfitGuard => Some(Self::LeaveGuard),
            FoundIn::MisconfiguredGuard => Some(Self::MendForGuard),
            FoundIn::JobSchedule | FoundIn::SkippedSlot => Some(Self::ReadSchedule),
            FoundIn::LiveRun if problem.reason == Reason::Stuck => Some(Self::RestartGateway),
            FoundIn::LiveRun | FoundIn::RunOfDeadScheduler | FoundIn::EndedRun => {
                Self::of_run(found, snapshot)
            }
        }
    }

    fn of_run(found: &'a FoundProblem, snapshot: &Snapshot) -> Option<Self> {
        let problem = &found.problem;
        let may_have_died = match snapshot.gateway {
            Gateway::Unseen { .. } => true,
            Gateway::Unnamed { .. } => found.found_in == FoundIn::RunOfDeadScheduler,
            Gateway::Running | Gateway::Foreign | Gateway::Stopped => false,
        };
        if problem.rerunnable {
            return Some(if may_have_died {
                Self::CheckGatewayBeforeRerun
            } else {
                Self::Rerun
            });
        }
        if problem.provider.is_some() && !problem.reason.may_clear() {
            return Some(Self::ChangeProvider);
        }
        let job_id = problem.job_id.as_deref()?;
        let is_too_old = |job| {
            rerun::eligibility(snapshot, job, FailureScope::Transient) == Err(WhySkipped::TooOld)
        };
        if snapshot.job(job_id).is_some_and(is_too_old) {
            return Some(Self::RerunOlder {
                age: time::between(problem.at.0, snapshot.now),
            });
        }
        Some(Self::ReadOutput { job_id })
    }

    /// The lowest rank is the most pressing. Among equals, the first problem wins.
    fn rank(self) -> u8 {
        match self {
            Self::CheckGateway
            | Self::CheckGatewayBeforeRerun
            | Self::StartGuard(_)
            | Self::LeaveGuard
            | Self::MendForGuard => 0,
            Self::Rerun => 1,
            Self::RestartGateway => 2,
            Self::RerunOlder { .. } => 3,
            Self::ChangeProvider => 4,
            Self::ReadOutput { .. } => 5,
            Self::ReadSchedule => 6,
        }
    }

    fn why(self) -> &'static str {
        match self {
            Self::CheckGateway => "Jobs are not being started. See whether the gateway is running",
            Self::CheckGatewayBeforeRerun => {
                "The gateway may have died, and a re-run needs it. See whether it is running"
            }
            Self::StartGuard(_) => {
                "The jobs' guard is down. Load its launchd or systemd entry, or start it here"
            }
            Self::LeaveGuard => {
                "Restart the guard on this home, or else take the jobs out from behind it"
            }
            Self::MendForGuard => {
                "Mend that mistake, and do not restart the guard before. Then have it look again"
            }
            Self::Rerun => "Re-run the failed jobs once their provider is well",
            Self::RestartGateway => "Only a restart frees a stuck run; then re-run it",
            Self::RerunOlder { .. } => {
                "These failed before this period. If their work is still wanted, re-run them"
            }
            Self::ChangeProvider => {
                "Running these again will not help. Find a provider that works, then `hermes migrate`"
            }
            Self::ReadOutput { .. } => {
                "None of these is to be re-run as it is. Read the latest output"
            }
            Self::ReadSchedule => {
                "The scheduler runs, but has passed a job over. See when that is next due"
            }
        }
    }

    fn command(self, snapshot: &Snapshot) -> String {
        let home = &snapshot.settings.home;
        match self {
            Self::CheckGateway | Self::CheckGatewayBeforeRerun => {
                home.hermes_command(&["gateway", "status"])
            }
            Self::StartGuard(guard) => home.command(&["guard", "--listen", &guard.to_string()]),
            Self::LeaveGuard => home.command(&["hermes", "guard", "--undo", "--yes"]),
            Self::MendForGuard => home.command(&["hermes", "triage"]),
            Self::Rerun => rerun_command(snapshot, time::between(snapshot.since, snapshot.now)),
            Self::RestartGateway => home.hermes_command(&["gateway", "restart"]),
            Self::RerunOlder { age } => rerun_command(
                snapshot,
                Duration::from_hours((age.as_secs() / DAY.as_secs() + 2) * 24),
            ),
            Self::ChangeProvider => home.command(&["hermes", "check", "--probe"]),
            Self::ReadOutput { job_id } => {
                outputs::listing_command(snapshot.settings.folder(), job_id)
            }
            Self::ReadSchedule => home.hermes_command(&["cron", "list"]),
        }
    }
}

/// A day is the command's own period.
fn rerun_command(snapshot: &Snapshot, period: Duration) -> String {
    let since = format!("--since={}", humantime::format_duration(period)).replace(' ', "");
    let mut words = vec!["hermes", "rerun"];
    if period != DAY {
        words.push(&since);
    }
    words.extend(["--wait", "2h", "--yes"]);
    snapshot.settings.home.command(&words)
}
