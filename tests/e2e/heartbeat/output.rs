//! A job's output is searched quickly, and is never judged unread.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;

use super::inbox::with_inbox;
use crate::support::{Sandbox, assert_mentions, name_case, serve_by_model, write_hermes_home};

#[test]
fn a_hundred_thousand_files_fit_in_the_default_timeout() {
    let sandbox = with_inbox("output = '~/out/**/*.md'");
    for folder in 0..100 {
        let first = sandbox.write(&format!("out/{folder}/0.md"), "");
        for index in 1..1000 {
            fs::hard_link(&first, first.with_file_name(format!("{index}.md"))).unwrap();
        }
    }
    let record = sandbox.expect("run inbox", "ok");
    assert_eq!(record["metrics"]["output_files"], 100_000);
}

#[test]
fn output_that_cannot_be_read_is_not_called_frozen() {
    for (pattern, closed_folder) in [
        ("~/out", "out"),
        ("~/out/*/a.md", "out/2027"),
        ("~/out/2027/a.md", "out"),
        ("~/out/**/*.md", "out/2027"),
    ] {
        name_case(pattern);
        let sandbox = Sandbox::unprivileged();
        sandbox.configure(&format!(
            "[probes.inbox]
             kind = 'heartbeat'
             file = '~/beat'
             process = 'no_such_pipeline'
             output = '{pattern}'"
        ));
        sandbox
            .sh("mkdir -p out/2027; touch out/2027/a.md")
            .exits(0);
        sandbox.sh(&format!("chmod 0 {closed_folder}")).exits(0);
        let record = sandbox.expect("run inbox", "config");
        assert_mentions(&record["summary"], "cannot read the output");

        // With a fresh heartbeat, the output is not needed.
        sandbox.write("beat", "");
        sandbox.expect("run inbox", "ok");
        sandbox.sh(&format!("chmod 700 {closed_folder}")).exits(0);
    }
}

#[test]
fn a_hermes_jobs_output_that_cannot_be_read_is_not_passed() {
    let sandbox = Sandbox::unprivileged();
    let server = serve_by_model();
    write_hermes_home(&sandbox, &server);
    let jobs = r#"{"jobs": [{"id": "a1", "name": "digest"}]}"#;
    sandbox.write(".hermes/cron/jobs.json", jobs);
    sandbox.write(".hermes/cron/output/a1/run.md", "");
    sandbox.expect("run hermes-cron", "ok");

    let folder = sandbox.path(".hermes/cron/output/a1");
    fs::set_permissions(&folder, Permissions::from_mode(0o000)).unwrap();
    sandbox.expect("run hermes-cron", "config");
    fs::set_permissions(&folder, Permissions::from_mode(0o700)).unwrap();
}
