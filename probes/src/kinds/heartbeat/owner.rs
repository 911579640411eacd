//! There are three ways to tell whether a heartbeat's job is alive.

use std::path::PathBuf;

use hermes::{Home, JobLiveness, RunOwner};
use model::expect::Pattern;
use model::finding::Failure;
use model::sleep_log::SleepLog;
use serde::{Deserialize, Serialize};

use super::process::{self, Liveness};

#[derive(Debug, Serialize, Deserialize)]
pub enum Owner {
    Matching(Pattern),
    PidFile(PathBuf),
    /// Scheduled runs are threads of Hermes's gateway, which `ps` does not show.
    HermesJob {
        home: Home,
        job: String,
    },
}

impl Owner {
    pub fn liveness(&self, sleep_log: &SleepLog) -> Result<Liveness, Failure> {
        match self {
            Self::Matching(pattern) => process::matching(&pattern.0),
            Self::PidFile(path) => process::in_pid_file(path),
            Self::HermesJob { home, job } => in_hermes(home, job, sleep_log),
        }
    }
}

fn in_hermes(home: &Home, name: &str, sleep_log: &SleepLog) -> Result<Liveness, Failure> {
    let JobLiveness { job, owner } =
        hermes::liveness(home, name, sleep_log).map_err(hermes::Error::into_failure)?;
    let evidence = match owner {
        RunOwner::Alive { pid } => format!("Hermes is running {job} in process {pid}"),
        RunOwner::Gone { pid } => {
            format!("Hermes's run of {job} belongs to process {pid}, which is gone")
        }
        RunOwner::NotRunning => format!("Hermes is not running {job}"),
    };
    Ok(Liveness {
        alive: matches!(owner, RunOwner::Alive { .. }),
        evidence,
    })
}
