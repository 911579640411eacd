//! A guard that runs for weeks outlasts edits to its configuration.

use serde_json::json;

use super::rig::{CHANNEL, JOB, Rig};
use crate::support::{Guard, provider_chain, serve_by_model, wait_until};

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
