//! A guard that runs for weeks outlasts edits to its configuration.

use serde_json::json;
use simulator::Reply;

use super::rig::{CHANNEL, JOB, Rig};
use crate::support::{Guard, provider_chain, serve, serve_by_model, wait_until};

fn call(guard: &Guard) {
    guard.post("/p0/chat/completions", &[], &json!({ "model": "healthy" }));
}

#[test]
fn it_tells_of_a_job_that_was_put_on_a_schedule_after_it_started() {
    let server = serve_by_model();
    let provider = provider_chain(&server, &["healthy"]);
    let mut rig = Rig::new(&provider);
    rig.run(JOB).exits(0);
    let guard = Guard::start(rig.sandbox);
    guard
        .sandbox
        .configure(&format!("{provider}jobs.job.every = '1ms'{CHANNEL}"));
    call(&guard);
    wait_until("the alert", || !rig.receiver.requests().is_empty());
    rig.sandbox = guard.stop();
    rig.heard(&["alert job"]).saying("OVERDUE job");
}

#[test]
fn a_failing_provider_that_is_moved_or_removed_is_no_longer_checked() {
    let down = serve(|_| Reply::json(503, json!({})));
    let up = serve_by_model();
    let moved = provider_chain(&up, &["healthy"]);
    for edited in [moved.clone(), moved.replace("p0", "other")] {
        let mut rig = Rig::new(&(provider_chain(&down, &["healthy"]) + "guard.backoff = ['1ms']"));
        let guard = Guard::start(rig.sandbox);
        call(&guard);
        wait_until("the alert", || !rig.receiver.requests().is_empty());
        guard.sandbox.configure(&format!("{edited}{CHANNEL}"));
        guard.reload();
        call(&guard);
        rig.sandbox = guard.stop();
        rig.run("status").exits(0);
        rig.heard(&["alert guard:p0", "unchecked guard:p0"]);
    }
}
