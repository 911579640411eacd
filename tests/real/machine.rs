//! These check that the machine is as `scripts/test-real` prepares it.

use std::fs;
use std::path::{Path, PathBuf};

/// Gives a program that `scripts/real/install` provides. A missing one is a failure.
pub fn tool(name: &str) -> PathBuf {
    let folder = std::env::var("PROBE_RUNNER_TOOLS");
    let path = Path::new(folder.as_deref().unwrap_or("/var/tmp/probe-runner-tools")).join(name);
    assert!(
        path.exists(),
        "{} is missing: run scripts/test-real",
        path.display()
    );
    path
}

pub fn assert_isolated() {
    let routes = fs::read_to_string("/proc/self/net/route").unwrap();
    let has_only_a_heading = routes.lines().count() <= 1;
    assert!(
        has_only_a_heading,
        "this must run with no network but loopback: use scripts/test-real"
    );
}
