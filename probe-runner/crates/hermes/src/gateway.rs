//! The gateway is the process that runs the scheduler. Its pid may belong to a container that we cannot see into.

use std::path::Path;
use std::time::Duration;

use model::time::Millis;
use serde_json::Value;
use warden::clock;

use crate::cron::ticker::{Heartbeat, STALE_AFTER};
use crate::loose_json;
use crate::process::RecordedProcess;

pub const PID_FILE: &str = "gateway.pid";
pub const STATE_FILE: &str = "gateway_state.json";

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Gateway {
    Running,
    /// It ticks, on another system whose processes we cannot see.
    Foreign,
    /// It has ticked lately, but is not to be seen. It has just died, or is in a container beside ours.
    Unseen {
        pid: i32,
    },
    Stopped,
    /// No file names it, as when something else runs the scheduler.
    Unnamed {
        is_ticking: bool,
    },
}

impl Gateway {
    pub fn find(
        folder: &Path,
        heartbeat: Option<Heartbeat>,
        age_of: impl Fn(Millis) -> Duration,
    ) -> Self {
        let last_tick = heartbeat.map(|heartbeat| heartbeat.at);
        let is_ticking = last_tick.is_some_and(|at| age_of(at) <= STALE_AFTER);
        let Some(process) = named_process(folder) else {
            let has_stopped =
                stopped_at(folder).is_some_and(|at| last_tick.is_some_and(|tick| at >= tick));
            return if has_stopped {
                Self::Stopped
            } else {
                Self::Unnamed { is_ticking }
            };
        };
        if process.is_visible() {
            Self::Running
        } else if !is_ticking {
            Self::Stopped
        } else if process.is_foreign() {
            Self::Foreign
        } else {
            Self::Unseen { pid: process.pid }
        }
    }
}

fn named_process(folder: &Path) -> Option<RecordedProcess> {
    let record = loose_json::read(&folder.join(PID_FILE));
    // Early versions wrote the bare pid.
    let pid = record["pid"].as_i64().or(record.as_i64())?;
    Some(RecordedProcess {
        pid: pid.try_into().ok()?,
        started: record["start_time"].as_i64(),
    })
}

fn stopped_at(folder: &Path) -> Option<Millis> {
    let state: Value = loose_json::read(&folder.join(STATE_FILE));
    state["updated_at"]
        .as_str()
        .filter(|_| state["gateway_state"] == "stopped")
        .and_then(clock::parse)
}
