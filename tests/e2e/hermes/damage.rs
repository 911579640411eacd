//! Missing, locked and damaged files give a message, and nothing is changed.

use std::fs::{self, File};

use serde_json::json;

use super::home::{Hermes, JOBS, SETTINGS, stamp};
use crate::support::Sandbox;

const MIGRATE: &str = "hermes migrate --from ark --to deepseek --model d --yes";

/// Hermes itself reads this: a bare list with a byte order mark, an old key and a raw line break.
const UNTIDY_JOBS: &str =
    "\u{feff}[{\"job_id\": \"j\", \"prompt\": \"two\nlines\", \"last_run_at\": \"x\"}]";

fn with_one_job() -> Hermes {
    let hermes = Hermes::new();
    let fields = json!({"provider": "ark", "model": "m", "last_run_at": stamp(5)});
    hermes.job_with("a", &fields);
    hermes
}

fn with_untidy_jobs() -> Hermes {
    let hermes = Hermes::new();
    hermes.sandbox.write(JOBS, UNTIDY_JOBS);
    hermes
}

/// The lock lasts as long as the file that this gives.
fn lock_jobs(sandbox: &Sandbox) -> File {
    let lock = File::create(sandbox.path(".hermes/cron/.jobs.lock")).unwrap();
    lock.lock().unwrap();
    lock
}

/// The damage must be what is reported, even while Hermes holds its lock.
#[track_caller]
fn assert_jobs_are_refused(sandbox: &Sandbox, content: &str, cause: &str) {
    let _lock = lock_jobs(sandbox);
    sandbox.write(JOBS, content);
    for line in ["hermes triage", "hermes rerun --yes", MIGRATE] {
        sandbox.run(line).exits(3).says(cause);
    }
    assert_eq!(sandbox.read(JOBS), content);
}

#[test]
fn a_missing_home_is_reported() {
    Sandbox::new()
        .run("hermes triage")
        .exits(3)
        .says("no Hermes home");
}

#[test]
fn locked_jobs_are_left_alone() {
    let hermes = with_one_job();
    let sandbox = &hermes.sandbox;
    let before = sandbox.read(JOBS);
    let _lock = lock_jobs(sandbox);
    sandbox.run(MIGRATE).exits(3).says("is locked");
    assert_eq!(sandbox.read(JOBS), before);
}

#[test]
fn half_written_jobs_are_left_alone() {
    let hermes = with_one_job();
    let whole = hermes.sandbox.read(JOBS);
    assert_jobs_are_refused(&hermes.sandbox, &whole[..whole.len() / 2], "half-written");
}

#[test]
fn jobs_of_another_version_are_left_alone() {
    let hermes = with_one_job();
    let content = r#"{"version": 2, "entries": {}}"#;
    assert_jobs_are_refused(&hermes.sandbox, content, "version of Hermes");
}

#[test]
fn untidy_jobs_are_read_even_while_they_are_locked() {
    let hermes = with_untidy_jobs();
    let _lock = lock_jobs(&hermes.sandbox);
    hermes.sandbox.run("hermes triage").exits(0);
}

#[test]
fn a_ledger_of_another_version_is_reported() {
    let hermes = with_untidy_jobs();
    let rename = "ALTER TABLE executions RENAME status TO outcome";
    hermes.ledger().execute_batch(rename).unwrap();
    hermes
        .sandbox
        .run("hermes triage")
        .exits(3)
        .says("version of Hermes");
}

#[test]
fn a_missing_ledger_is_reported() {
    let sandbox = with_untidy_jobs().sandbox;
    fs::remove_file(sandbox.path(".hermes/cron/executions.db")).unwrap();
    sandbox.run("hermes triage").exits(3).says("executions.db");
}

#[test]
fn broken_settings_are_reported_without_their_secrets() {
    let sandbox = with_untidy_jobs().sandbox;
    sandbox.write(SETTINGS, "api_key: \"sk-inline-secret\nmodel: [");
    sandbox
        .run("hermes check")
        .exits(3)
        .says("config.yaml")
        .never_says("sk-inline");
}
