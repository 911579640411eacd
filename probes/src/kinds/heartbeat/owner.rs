//! There are three ways to tell whether a heartbeat's job is alive.

use std::path::PathBuf;

use model::expect::Pattern;
use model::finding::Failure;
use serde::{Deserialize, Serialize};

use super::process::{self, Liveness};

#[derive(Debug, Serialize, Deserialize)]
pub enum Owner {
    Matching(Pattern),
    PidFile(PathBuf),
    /// Scheduled runs are threads of Hermes's gateway, which `ps` does not show.
    HermesJob {
        home: hermes::Home,
        job: String,
    },
}

impl Owner {
    pub fn liveness(&self) -> Result<Liveness, Failure> {
        match self {
            Self::Matching(pattern) => process::matching(&pattern.0),
            Self::PidFile(path) => process::in_pid_file(path),
            Self::HermesJob { home, job } => crate::kinds::hermes_cron::liveness(home, job),
        }
    }
}
