//! Beyond what GNU's tool does, a job's leftovers are killed and its runs are recorded.

use crate::support::{Running, Sandbox};

#[test]
fn leftovers_are_killed_and_reported() {
    let sandbox = Sandbox::new();
    sandbox
        .run("timeout 30 sh -c 'sleep 60 &'")
        .exits(0)
        .says("killed 1 leftover process: sleep");
    sandbox.assert_deserted();
    assert_eq!(sandbox.reasons(), ["leaked"]);
}

#[test]
fn leftovers_that_are_kept_may_still_write() {
    let sandbox = Sandbox::new();
    let job = "sh -c '(until [ -e go ]; do sleep 0.02; done; echo later) &'";
    let script = format!(r#""$PR" timeout --keep-leftovers 30 {job} && touch go"#);
    sandbox.sh(&script).exits(0).says("later");
    assert_eq!(sandbox.reasons(), ["ok"]);
}

#[test]
fn runs_are_recorded_without_arguments_or_output() {
    let sandbox = Sandbox::with_config("this is not TOML, and a job with no name does not care");
    sandbox.run("timeout 5 echo private-argument").exits(0);
    sandbox.configure("");

    let record = sandbox.last_record();
    assert_eq!(record["kind"], "job");
    assert_eq!(record["reason"], "ok");
    assert_eq!(record["details"]["program"], "echo");
    assert!(!sandbox.has_stored("private-argument"));
}

/// Starts the job `sync`, which runs until the file `go` exists.
fn start_sync(sandbox: &Sandbox) -> Running {
    let job = "sh -c 'touch ready; until [ -e go ]; do sleep 0.02; done'";
    let running = sandbox.start(&format!("timeout --name sync 30 {job}"));
    sandbox.await_file("ready");
    running
}

#[test]
fn a_named_job_does_not_overlap_itself() {
    let sandbox = Sandbox::new();
    let first = start_sync(&sandbox);
    let refused = sandbox.run("timeout --name sync 30 touch ran").exits(125);
    assert_eq!(refused.stderr.lines().count(), 1);
    sandbox.run("status sync").says("running");
    sandbox.write("go", "");
    first.finish().exits(0);

    assert!(!sandbox.has("ran"));
    let status = sandbox.run("status sync --format json").exits(0).json();
    assert_eq!(status["reason"], "ok");
}

#[test]
fn a_named_job_does_not_hold_up_another() {
    let sandbox = Sandbox::new();
    let first = start_sync(&sandbox);
    sandbox.run("timeout --name other 30 true").exits(0);
    sandbox.write("go", "");
    first.finish().exits(0);
}
