//! A named job that fails keeps the end of its output, and its caller still gets all of it.

use crate::support::{Sandbox, assert_mentions, name_case, wait_until};

const BACKUP: &str = "#!/bin/sh
echo private-listing
echo 'tar: No space left on device' >&2
echo 'backup failed' >&2
exit 1";

/// This runs a command on a terminal.
const ON_TERMINAL: &str = "import pty, sys; pty.spawn(sys.argv[1:])";

fn with_backup(configuration: &str) -> Sandbox {
    let sandbox = Sandbox::with_config(configuration);
    sandbox.script("backup", BACKUP);
    sandbox
}

#[test]
fn only_the_telling_line_goes_beyond_the_record() {
    let sandbox = with_backup("");
    let run = sandbox.run("timeout --name backup 5 ./backup").exits(1);
    assert_eq!(run.stdout, "private-listing\n");
    assert_eq!(run.stderr, "tar: No space left on device\nbackup failed\n");

    sandbox.run("show backup").says("private-listing");
    for line in ["status", "status --format json", "report --out /dev/stdout"] {
        sandbox
            .run(line)
            .says("No space left on device")
            .never_says("private-listing")
            .never_says("backup failed");
    }
}

#[test]
fn it_is_kept_wherever_cron_lines_send_it() {
    for redirection in [
        "2>&1",
        ">>log 2>&1",
        ">log 2>&1",
        "2>log",
        ">/dev/null 2>&1",
    ] {
        name_case(redirection);
        let sandbox = with_backup("");
        sandbox
            .sh(&format!(
                r#""$PR" timeout --name backup 5 ./backup {redirection}"#
            ))
            .exits(1);
        sandbox.run("status").says("No space left on device");
        assert_eq!(
            sandbox.read("log").ends_with("device\nbackup failed\n"),
            redirection.contains("log")
        );
    }
}

#[test]
fn a_log_is_still_a_file_and_its_earlier_lines_are_not_the_jobs() {
    let sandbox = Sandbox::new();
    sandbox.write("log", "fatal: from last week\n");
    let job = "sh -c 'test -f /dev/stdout && echo one; echo two >>log; echo three; false'";
    sandbox
        .sh(&format!(r#""$PR" timeout --name job 5 {job} >>log 2>&1"#))
        .exits(1);
    assert_eq!(
        sandbox.last_record()["output"]["stderr"],
        "one\ntwo\nthree\n"
    );
}

#[test]
fn a_file_for_stdout_alone_is_the_jobs_product() {
    let sandbox = with_backup("");
    sandbox
        .sh(r#""$PR" timeout --name dump 5 ./backup >dump"#)
        .exits(1);
    assert!(!sandbox.has_stored("private-listing"));
}

#[test]
fn a_daemon_goes_on_writing_to_a_log_that_is_relayed() {
    let sandbox = Sandbox::with_config("jobs.start.expect.not_matches = 'Traceback'");
    let daemon = "import os, time
if os.fork(): os.wait(); os._exit(0)
os.setsid()
if os.fork(): os._exit(0)
while not os.path.exists('go'): time.sleep(0.02)
print('later')";
    sandbox.write("daemon.py", daemon);
    sandbox
        .sh(r#""$PR" timeout --name start 5 python3 daemon.py >>log 2>&1"#)
        .exits(0);
    sandbox.write("go", "");
    wait_until("the daemon's line", || sandbox.read("log") == "later\n");
}

#[test]
fn a_failed_command_probe_is_searched_for_credentials_too() {
    let sandbox = Sandbox::new();
    sandbox.write("key", "ghp_fromafile0123456789abc");
    sandbox
        .run("run -- sh -c 'cat key; false'")
        .exits(2)
        .never_says("fromafile");
    assert!(!sandbox.has_stored("fromafile"));
}

#[test]
fn nothing_is_kept_of_a_pass_of_an_unnamed_job_or_when_the_table_says_so() {
    let sandbox = with_backup("jobs.quiet.keep_output = false\njobs.fine.expect.exit_code = 1");
    for name in ["--name quiet", "--name fine", ""] {
        sandbox
            .run(&format!("timeout {name} 5 ./backup"))
            .says("private-listing");
    }
    assert_eq!(sandbox.reasons(), ["exit-code", "ok", "exit-code"]);
    assert!(!sandbox.has_stored("private-listing"));
}

#[test]
fn a_terminal_is_never_captured() {
    for configuration in ["", "jobs.backup.expect.matches = 'done'"] {
        let sandbox = with_backup(configuration);
        let script =
            format!(r#"python3 -c '{ON_TERMINAL}' "$PR" timeout --name backup 5 ./backup"#);
        sandbox.sh(&script).says("private-listing");
        assert_eq!(sandbox.reasons(), ["exit-code"]);
        assert!(!sandbox.has_stored("private-listing"));
    }
}

#[test]
fn secrets_that_we_never_loaded_are_masked() {
    let mut sandbox = Sandbox::new();
    sandbox.set("DEPLOY_TOKEN", "from-the-environment-1");
    sandbox.write("key", "sk-fromafile0123456789abc");
    let script = "echo error: $DEPLOY_TOKEN $2 $(cat key); exit 1";
    sandbox
        .run(&format!(
            "timeout --name job 5 sh -c '{script}' sh --password from-an-argument"
        ))
        .says("error: from-the-environment-1 from-an-argument sk-fromafile0123456789abc");
    assert_mentions(
        &sandbox.last_record()["output"]["stdout"],
        "error: [redacted] [redacted] [redacted]",
    );
}

#[test]
fn a_named_job_says_that_it_hit_its_deadline() {
    let sandbox = Sandbox::new();
    let named = sandbox
        .run("timeout --name nightly 0.1 sleep 60")
        .exits(124);
    assert!(
        named.stderr.contains("nightly was stopped at its deadline"),
        "{named:?}"
    );
    sandbox
        .run("timeout 0.1 sleep 60")
        .exits(124)
        .says_nothing();
}
