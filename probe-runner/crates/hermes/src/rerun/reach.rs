//! A run that has called a tool may have sent or changed something, and a second run would do so again.

use crate::agent_log;
use crate::assessment::{self, Assessment};
use crate::cause::{Blame, RunFailure};
use crate::cron::job::CronJob;
use crate::ledger::Execution;
use crate::snapshot::Snapshot;

/// This says how far a run had got.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Reach {
    /// No model call succeeded, so no tool can have run.
    NoAnswer,
    /// A tool may have begun, since only its end is logged.
    ModelAnswered,
    CalledTools(usize),
    Unknown,
}

impl Reach {
    pub fn of_last_run(snapshot: &Snapshot, job: &CronJob) -> Self {
        snapshot
            .runs_of(job)
            .last()
            .map_or(Self::Unknown, |run| Self::of(snapshot, run))
    }

    pub(crate) fn of(snapshot: &Snapshot, run: &Execution) -> Self {
        let Some(log) = snapshot.log_of(run) else {
            return Self::Unknown;
        };
        let profile = &snapshot.settings.profile;
        // A call that ended with no failure was answered, unless the run then failed waiting for its provider.
        let may_have_died_in_tool = !matches!(
            assessment::without_output(snapshot, run),
            Assessment::Failed(RunFailure {
                blame: Blame::Provider,
                ..
            })
        );
        let has_unlogged_answer = log.unlogged_answers > 0
            || (may_have_died_in_tool && log.last_call.is_some_and(|call| call.has_ended));
        if log.tool_calls > 0 {
            Self::CalledTools(log.tool_calls)
        } else if log.answered_calls > 0 || has_unlogged_answer {
            Self::ModelAnswered
        } else if profile.logs_successes()
            && (log.has_beginning || agent_log::is_whole(&profile.folder))
        {
            Self::NoAnswer
        } else {
            Self::Unknown
        }
    }

    /// Gives `None` if the log cannot say.
    pub fn has_called_tools(self) -> Option<bool> {
        match self {
            Self::NoAnswer => Some(false),
            Self::CalledTools(_) => Some(true),
            Self::ModelAnswered | Self::Unknown => None,
        }
    }
}
