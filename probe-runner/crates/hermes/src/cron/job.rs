//! Each entry of `jobs.json` is parsed into a job.

use std::fmt;
use std::time::Duration;

use jiff::civil::DateTime;
use model::time::Millis;
use serde_json::Value;
use warden::clock;

use super::pin::Pin;
use super::schedule::Schedule;
use crate::loose_json::{string, text};

/// The job and the ledger give the end of one run within this of each other.
pub const NOTING_TAKES: Duration = Duration::from_mins(1);

#[derive(Clone, Debug)]
pub struct CronJob {
    pub id: String,
    pub name: String,
    pub(crate) mode: JobMode,
    /// An agent job may have a script too, which runs first.
    pub(crate) script: Option<String>,
    pub(crate) prompt: String,
    pub(crate) pin: Pin,
    pub(crate) schedule: Option<Schedule>,
    pub(crate) created_at: Option<Millis>,
    is_enabled: bool,
    pub(crate) state: JobState,
    pub(crate) paused_reason: Option<String>,
    pub(crate) repetition: Repetition,
    pub(crate) next_run_at: Option<Millis>,
    /// This holds even if the rest of the last run cannot be parsed.
    pub(crate) has_run: bool,
    pub(crate) last_run: Option<LastRun>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum JobMode {
    Agent,
    /// It runs its script, and calls no model.
    Script,
}

#[derive(Clone, Debug, PartialEq)]
pub enum JobState {
    Scheduled,
    Paused,
    Finished,
    /// Hermes cannot work out the next run. This does not mean that a run failed.
    Unschedulable,
    Other(String),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Repetition {
    Endless,
    /// Hermes deletes such a job when it reaches its count, and a re-run counts.
    Limited,
}

/// A job remembers this much of its last run.
#[derive(Clone, Debug)]
pub struct LastRun {
    pub finished: Millis,
    /// This is the same moment on Hermes's own clock face.
    pub finished_on_clock: Option<DateTime>,
    pub status: LastStatus,
    pub error: String,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum LastStatus {
    Ran,
    Failed,
    BlockedByConfig,
    NotDelivered,
}

impl CronJob {
    /// An entry with no id is not a job.
    pub(super) fn parse(entry: &Value) -> Option<Self> {
        let id = text(&entry["id"]).or_else(|| text(&entry["job_id"]))?;
        Some(Self {
            name: text(&entry["name"]).unwrap_or_else(|| id.clone()),
            id,
            mode: JobMode::parse(entry),
            script: string(&entry["script"]),
            prompt: string(&entry["prompt"]).unwrap_or_default(),
            pin: Pin::parse(entry),
            schedule: Schedule::parse(&entry["schedule"]),
            created_at: entry["created_at"].as_str().and_then(clock::parse),
            is_enabled: entry["enabled"] != false,
            state: JobState::parse(&entry["state"]),
            paused_reason: string(&entry["paused_reason"]),
            repetition: Repetition::parse(entry),
            next_run_at: entry["next_run_at"].as_str().and_then(clock::parse),
            has_run: !entry["last_run_at"].is_null(),
            last_run: LastRun::parse(entry),
        })
    }

    pub fn is_script(&self) -> bool {
        self.mode == JobMode::Script
    }

    /// An agent job with a script runs that first.
    pub(crate) fn has_script(&self) -> bool {
        self.is_script() || self.script.is_some()
    }

    pub fn is_active(&self) -> bool {
        !self.is_paused() && !self.is_finished()
    }

    pub fn is_paused(&self) -> bool {
        (!self.is_enabled || self.state == JobState::Paused) && !self.is_finished()
    }

    /// It has had all its runs.
    pub(crate) fn is_finished(&self) -> bool {
        self.state == JobState::Finished
    }
}

impl JobMode {
    fn parse(entry: &Value) -> Self {
        if entry["no_agent"] == true {
            Self::Script
        } else {
            Self::Agent
        }
    }
}

impl JobState {
    fn parse(state: &Value) -> Self {
        match state.as_str() {
            None | Some("scheduled") => Self::Scheduled,
            Some("paused") => Self::Paused,
            Some("completed") => Self::Finished,
            Some("error") => Self::Unschedulable,
            Some(other) => Self::Other(other.to_owned()),
        }
    }
}

/// A state is shown by Hermes's own word for it.
impl fmt::Display for JobState {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(match self {
            Self::Scheduled => "scheduled",
            Self::Paused => "paused",
            Self::Finished => "completed",
            Self::Unschedulable => "error",
            Self::Other(word) => word,
        })
    }
}

impl Repetition {
    fn parse(entry: &Value) -> Self {
        let times = entry["repeat"]["times"].as_i64().unwrap_or(0);
        if times > 0 || entry["schedule"]["kind"] == "once" {
            Self::Limited
        } else {
            Self::Endless
        }
    }
}

impl LastRun {
    fn parse(entry: &Value) -> Option<Self> {
        let stamp = entry["last_run_at"].as_str()?;
        let delivery_error = text(&entry["last_delivery_error"]);
        let status = match entry["last_status"].as_str()? {
            "error" => LastStatus::Failed,
            "blocked_config" => LastStatus::BlockedByConfig,
            "delivery_failed" => LastStatus::NotDelivered,
            _ if delivery_error.is_some() => LastStatus::NotDelivered,
            _ => LastStatus::Ran,
        };
        let error = text(&entry["last_error"]);
        let error = match status {
            LastStatus::NotDelivered => delivery_error.or(error),
            LastStatus::Ran | LastStatus::Failed | LastStatus::BlockedByConfig => error,
        };
        Some(Self {
            finished: clock::parse(stamp)?,
            finished_on_clock: stamp.parse().ok(),
            status,
            error: error.unwrap_or_default(),
        })
    }
}
