//! These start Prometheus's servers, and wait for what they serve.

use std::process::Stdio;
use std::time::Duration;

use crate::machine::tool;
use crate::support::{Running, Sandbox, wait_for};

const PAGE_LIMIT: Duration = Duration::from_secs(90);

pub fn start_service(sandbox: &Sandbox, program: &str, arguments: &[&str]) -> Running {
    let mut command = sandbox.program(tool(&format!("monitoring/usr/bin/{program}")));
    command
        .args(arguments)
        .stdout(Stdio::null())
        .stderr(Stdio::null());
    sandbox.spawn(&mut command)
}

#[track_caller]
pub fn await_page(sandbox: &Sandbox, url: &str, pattern: &str) {
    let line = format!("run --no-record --url {url} --expect '{pattern}'");
    wait_for(PAGE_LIMIT, pattern, || sandbox.run(&line).code == 0);
}
