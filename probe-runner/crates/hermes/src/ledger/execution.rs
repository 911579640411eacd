//! An execution is one run of a job, as the ledger records it.

use std::fmt;

use jiff::SignedDuration;
use jiff::civil::DateTime;
use model::text::human;
use model::time::{self, Millis};

use crate::cron::job::{CronJob, LastStatus};
use crate::process::RecordedProcess;

#[derive(Clone, Debug)]
pub struct Execution {
    pub(crate) id: String,
    pub job_id: String,
    pub(crate) status: ExecutionStatus,
    pub(crate) source: RunSource,
    pub(crate) owner: RecordedProcess,
    /// The ledger leaves this false, and the snapshot works it out for each run that is unfinished.
    pub(crate) has_living_owner: bool,
    pub(crate) started: Millis,
    pub(crate) finished: Option<Millis>,
    pub(crate) on_clock: Option<ClockFaceTimes>,
    pub(crate) error: String,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum RunSource {
    Scheduler,
    /// Somebody ran it with `hermes cron run`.
    Manual,
    Unstated,
    /// It has no row, and only its job remembers it.
    Remembered,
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
    pub finished: Option<DateTime>,
}

impl Execution {
    /// Rebuilds a job's last run from what the job itself remembers.
    pub(super) fn remembered_by(job: &CronJob) -> Option<Self> {
        let last = job.last_run.as_ref()?;
        let status = match last.status {
            LastStatus::Failed | LastStatus::BlockedByConfig => ExecutionStatus::Failed,
            LastStatus::Ran | LastStatus::NotDelivered => ExecutionStatus::Completed,
        };
        Some(Self {
            id: format!("{} at {}", job.id, last.finished),
            job_id: job.id.clone(),
            status,
            source: RunSource::Remembered,
            owner: RecordedProcess::default(),
            has_living_owner: false,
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
        self.is_unfinished() && self.has_living_owner
    }

    /// An abandoned run's finish is only the moment at which Hermes noticed.
    pub(crate) fn last_known_at(&self) -> Millis {
        match self.status {
            ExecutionStatus::Abandoned => self.started,
            _ => self.finished_or_started(),
        }
    }

    pub(crate) fn describe_completion(&self) -> String {
        let took = time::between(self.started, self.finished_or_started());
        format!("completed in {}", human::duration(took))
    }

    pub(crate) fn finished_or_started(&self) -> Millis {
        self.finished.unwrap_or(self.started)
    }
}

impl RunSource {
    pub(super) fn parse(word: Option<&str>) -> Self {
        match word {
            Some("builtin") => Self::Scheduler,
            Some("direct") => Self::Manual,
            _ => Self::Unstated,
        }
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
    pub(super) fn parse(started: &str, finished: Option<&str>) -> Option<Self> {
        let face_of = |stamp: &str| stamp.trim_end_matches('Z').parse().ok();
        Some(Self {
            started: face_of(started)?,
            finished: finished.and_then(face_of),
        })
    }

    /// A job remembers no start, and the last minute is enough to find its output.
    fn minute_before(finished: DateTime) -> Self {
        let started = finished
            .checked_sub(SignedDuration::from_mins(1))
            .unwrap_or(finished);
        Self {
            started,
            finished: Some(finished),
        }
    }
}
