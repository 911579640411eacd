//! These run the job `sync`, and look at its breaker.

use serde_json::Value;

use crate::support::{Finished, Sandbox, text};

pub fn exit_with(sandbox: &Sandbox, code: i32) -> Finished {
    sandbox.run(&format!("timeout --name sync 30 sh -c 'exit {code}'"))
}

/// Runs the job once for each code, and checks that every run is let through.
#[track_caller]
pub fn run_unhindered(sandbox: &Sandbox, codes: &[i32]) {
    for &code in codes {
        exit_with(sandbox, code).exits(code);
    }
}

/// The sandbox must have exactly one breaker.
pub fn breaker(sandbox: &Sandbox) -> Value {
    sandbox.run("breaker status --format json").exits(0).json()
}

/// The oldest event comes first.
pub fn breaker_events(sandbox: &Sandbox) -> Vec<String> {
    let log = sandbox.run("breaker log --format json").json_lines();
    log.iter()
        .rev()
        .map(|entry| text(&entry["event"]).to_owned())
        .collect()
}
