//! The report ends with one command: the remedy for its most pressing problem.

use model::reason::Reason;
use model::text::escape::shell_line;
use model::time;
use serde::{Deserialize, Serialize};

use super::problem::{FoundIn, FoundProblem};
use crate::gateway::Gateway;
use crate::outputs;
use crate::snapshot::Snapshot;

#[derive(Serialize, Deserialize)]
pub struct NextStep {
    pub why: String,
    pub command: String,
}

#[derive(Clone, Copy)]
enum Remedy<'a> {
    CheckGateway,
    CheckGatewayFirst,
    StartGuard,
    Rerun,
    RestartGateway,
    ChangeProvider,
    ReadOutput { job_id: &'a str },
}

pub fn choose(snapshot: &Snapshot, problems: &[FoundProblem]) -> Option<NextStep> {
    let remedy = problems
        .iter()
        .filter_map(|found| Remedy::of(found, snapshot))
        .min_by_key(|remedy| remedy.rank())?;
    Some(NextStep {
        why: remedy.why().to_owned(),
        command: remedy.command(snapshot),
    })
}

impl<'a> Remedy<'a> {
    fn of(found: &'a FoundProblem, snapshot: &Snapshot) -> Option<Self> {
        let problem = &found.problem;
        let may_have_died = match snapshot.gateway {
            Gateway::Unseen { .. } => true,
            Gateway::Unnamed { .. } => found.found_in == FoundIn::RunOfDeadScheduler,
            Gateway::Running | Gateway::Foreign | Gateway::Stopped => false,
        };
        if found.found_in == FoundIn::Ticker || problem.reason == Reason::Stale {
            return Some(Self::CheckGateway);
        }
        if found.found_in == FoundIn::Guard {
            return Some(Self::StartGuard);
        }
        if problem.rerunnable {
            return Some(if may_have_died {
                Self::CheckGatewayFirst
            } else {
                Self::Rerun
            });
        }
        if found.found_in == FoundIn::LiveRun && problem.reason == Reason::Stuck {
            return Some(Self::RestartGateway);
        }
        if problem.provider.is_some() && !problem.reason.may_clear() {
            return Some(Self::ChangeProvider);
        }
        let job_id = problem.job_id.as_deref()?;
        Some(Self::ReadOutput { job_id })
    }

    /// The lowest rank is the most pressing. Among equals, the first problem wins.
    fn rank(self) -> u8 {
        match self {
            Self::CheckGateway | Self::CheckGatewayFirst | Self::StartGuard => 0,
            Self::Rerun => 1,
            Self::RestartGateway => 2,
            Self::ChangeProvider => 3,
            Self::ReadOutput { .. } => 4,
        }
    }

    fn why(self) -> &'static str {
        match self {
            Self::CheckGateway => "Jobs are not being started. See whether the gateway is running",
            Self::CheckGatewayFirst => {
                "The gateway may have died, and `hermes rerun` needs it. See whether it is running"
            }
            Self::StartGuard => {
                "The jobs call a guard that is down. Start it, or take them out from behind it"
            }
            Self::Rerun => "Re-run the failed jobs once their provider is well",
            Self::RestartGateway => "Only a restart frees a stuck run; then re-run it",
            Self::ChangeProvider => {
                "Running these again will not help. Find a provider that works, then `hermes migrate`"
            }
            Self::ReadOutput { .. } => {
                "None of these is to be re-run as it is. Read the latest output"
            }
        }
    }

    fn command(self, snapshot: &Snapshot) -> String {
        let home = &snapshot.settings.home;
        match self {
            Self::CheckGateway | Self::CheckGatewayFirst => {
                home.hermes_command(&["gateway", "status"])
            }
            Self::StartGuard => home.command(&["hermes", "guard", "--undo", "--yes"]),
            Self::Rerun => rerun_command(snapshot),
            Self::RestartGateway => home.hermes_command(&["gateway", "restart"]),
            Self::ChangeProvider => home.command(&["hermes", "check", "--probe"]),
            Self::ReadOutput { job_id } => {
                let folder = snapshot
                    .settings
                    .folder()
                    .join(outputs::FOLDER)
                    .join(job_id);
                shell_line(["ls", "-t", &folder.to_string_lossy()])
            }
        }
    }
}

/// The command covers the same period as the report. A day is its default.
fn rerun_command(snapshot: &Snapshot) -> String {
    let period = time::between(snapshot.since, snapshot.now);
    let since = format!("--since={}", humantime::format_duration(period)).replace(' ', "");
    let mut words = vec!["hermes", "rerun"];
    if period != time::DAY {
        words.push(&since);
    }
    words.extend(["--wait", "2h", "--yes"]);
    snapshot.settings.home.command(&words)
}
