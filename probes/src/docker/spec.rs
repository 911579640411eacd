//! A spec says what to run in which container, and the time limits say for how long.

use std::path::PathBuf;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::engine::EngineChoice;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Spec {
    pub engine: EngineChoice,
    pub container: String,
    pub command: Vec<String>,
    pub stdin_file: Option<PathBuf>,
    pub user: Option<String>,
    pub cwd: Option<String>,
    pub env: Vec<(String, String)>,
}

/// This is the time that the warden allows.
#[derive(Clone, Copy)]
pub struct TimeLimits {
    pub timeout: Duration,
    pub kill_after: Duration,
}
