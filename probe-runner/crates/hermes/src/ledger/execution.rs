//! An execution is one run of a job, as the ledger records it.

use std::fmt;

use jiff::SignedDuration;
use jiff::civil::DateTime;
use model::time::Millis;
use warden::sys::{self, Pid};

use crate::cron::job::CronJob;

/// This is in hundredths of a second. Start times drift on macOS, where later versions of Hermes
/// allow two seconds.
const START_TOLERANCE: u64 = if sys::IS_MACOS { 201 } else { 1 };

#[derive(Clone, Debug)]
pub struct Execution {
    pub(crate) id: String,
    pub job_id: String,
    pub(crate) status: ExecutionStatus,
    /// The run's owner is the process with this pid and this start time.
    pub pid: i32,
    pub(super) process_started: Option<i64>,
    pub(crate) started: Millis,
    pub(crate) finished: Option<Millis>,
    pub(crate) on_clock: Option<ClockFaceTimes>,
    pub(crate) error: String,
}

#[derive(Clone, Debug, PartialEq)]
pub enum ExecutionStatus {
    Claimed,
    Running,
    Completed,
    Failed,
    /// Hermes found the owner dead when it restarted. It calls this status `unknown`.
    Abandoned,
    /// A later Hermes has added this status.
    Other(String),
}

/// Hermes names output files by its own clock face, whose zone may not be ours.
#[derive(Clone, Copy, Debug)]
pub struct ClockFaceTimes {
    pub started: DateTime,
    pub finished: DateTime,
}

impl Execution {
    /// Rebuilds a job's last run from what the job itself remembers.
    pub(super) fn remembered_by(job: &CronJob) -> Option<Self> {
        let last = job.last_run.as_ref()?;
        let status = if last.has_failed {
            ExecutionStatus::Failed
        } else {
            ExecutionStatus::Completed
        };
        Some(Self {
            id: format!("last of {}", job.id),
            job_id: job.id.clone(),
            status,
            pid: 0,
            process_started: None,
            started: last.finished,
            finished: Some(last.finished),
            on_clock: last.finished_on_clock.map(ClockFaceTimes::minute_before),
            error: last.error.clone(),
        })
    }

    pub(crate) fn is_completed(&self) -> bool {
        self.status == ExecutionStatus::Completed
    }

    pub fn is_unfinished(&self) -> bool {
        matches!(
            self.status,
            ExecutionStatus::Claimed | ExecutionStatus::Running
        )
    }

    pub(crate) fn is_live(&self) -> bool {
        self.is_unfinished() && self.owner_is_alive()
    }

    pub fn owner_is_alive(&self) -> bool {
        warden::liveness::is_running(Pid::from_raw(self.pid), |started| {
            self.owner_started_at(started)
        })
    }

    pub(crate) fn finished_or_started(&self) -> Millis {
        self.finished.unwrap_or(self.started)
    }

    fn owner_started_at(&self, started: u64) -> bool {
        self.process_started
            .is_none_or(|recorded| started.abs_diff(recorded.cast_unsigned()) < START_TOLERANCE)
    }
}

impl ExecutionStatus {
    pub(super) fn parse(word: String) -> Self {
        match word.as_str() {
            "claimed" => Self::Claimed,
            "running" => Self::Running,
            "completed" => Self::Completed,
            "failed" => Self::Failed,
            "unknown" => Self::Abandoned,
            _ => Self::Other(word),
        }
    }
}

/// A status is shown by Hermes's own word for it.
impl fmt::Display for ExecutionStatus {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(match self {
            Self::Claimed => "claimed",
            Self::Running => "running",
            Self::Completed => "completed",
            Self::Failed => "failed",
            Self::Abandoned => "unknown",
            Self::Other(word) => word,
        })
    }
}

impl ClockFaceTimes {
    pub(super) fn parse(started: &str, finished: &str) -> Option<Self> {
        Some(Self {
            started: started.trim_end_matches('Z').parse().ok()?,
            finished: finished.trim_end_matches('Z').parse().ok()?,
        })
    }

    /// A job remembers no start, and the last minute is enough to find its output.
    fn minute_before(finished: DateTime) -> Self {
        let started = finished
            .checked_sub(SignedDuration::from_mins(1))
            .unwrap_or(finished);
        Self { started, finished }
    }
}
