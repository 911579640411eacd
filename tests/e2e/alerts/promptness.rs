//! Each way of going wrong is told as soon as it is sure.

use nix::libc::{SIGINT, SIGKILL, SIGTERM};

use super::rig::{JOB, PROBES, Rig};
use crate::support::{past_run, provider_chain, serve_by_model};

/// Starts the job, and sends probe-runner a signal once that is running.
fn signal_job(rig: &Rig, signal: i32) {
    let running = rig
        .sandbox
        .start("timeout --name job 60 sh -c 'touch ready; exec sleep 60'");
    rig.sandbox.await_file("ready");
    running.signal(signal);
    running.finish();
    std::fs::remove_file(rig.sandbox.path("ready")).unwrap();
}

#[test]
fn a_job_is_told_on_its_first_failure_with_the_line_that_says_why() {
    let rig = Rig::new("");
    rig.run(
        "timeout --name job 5 sh -c 'echo private; echo cp: No space left on device >&2; false'",
    );
    rig.heard(&["alert job"])
        .saying("exit code 1: cp: No space left on device");
    assert!(!rig.messages()[0].to_string().contains("private"));
    rig.play(JOB, "x..");
    rig.heard(&["recovery job"]);
}

#[test]
fn a_single_look_waits_for_the_second() {
    let rig = Rig::new(PROBES);
    rig.play("run --all", ".x.x");
    rig.heard(&[]);
    rig.play("run --all", "xxx..");
    rig.heard(&["alert a+b", "recovery a+b"]);
}

#[test]
fn a_settled_fact_and_a_confirmed_failure_are_told_at_once() {
    let server = serve_by_model();
    let probes = "probes.beat = { kind = 'heartbeat', file = '~/beat' }
        probes.retried = { kind = 'command', command = 'false', retries = 1, backoff = ['1ms'] }";
    let rig = Rig::new(&(provider_chain(&server, &["http-401"]) + probes));
    rig.sandbox.write("beat", "2020-01-01T00:00:00Z");
    for name in ["beat", "retried", "large-context"] {
        rig.run(&format!("run {name}")).exits(2);
        rig.heard(&[&format!("alert {name}")]);
    }
}

#[test]
fn after_on_a_probe_or_job_comes_before_the_channels() {
    let own = "probes.c = { kind = 'command', command = 'false', after = 1 }\njobs.job.after = 2";
    let rig = Rig::with_keys(&format!("{PROBES}{own}"), "after = 3");
    for (line, timeline, name) in [("run c", "", "c"), (JOB, "x", "job"), ("run a", "xx", "a")] {
        rig.play(line, timeline);
        rig.heard(&[]).play(line, "x");
        rig.heard(&[&format!("alert {name}")]);
    }
}

#[test]
fn a_job_that_is_killed_each_time_is_told_by_its_next_run() {
    for signal in [SIGKILL, SIGTERM] {
        let rig = Rig::new("");
        signal_job(&rig, signal);
        // This imports the record, but knows of no channel.
        rig.run("history");
        for _ in 0..2 {
            signal_job(&rig, signal);
        }
        rig.heard(&["alert job"]);
    }
}

#[test]
fn status_tells_of_a_killed_run_but_not_of_an_imported_one() {
    let rig = Rig::new("");
    signal_job(&rig, SIGKILL);
    rig.sandbox.import([
        past_run("imported", "deadline", 1),
        past_run("imported", "deadline", 2),
    ]);
    rig.run("status");
    rig.heard(&["alert job"]).saying("lost");
}

#[test]
fn ctrl_c_a_wait_and_a_run_with_no_name_page_nobody() {
    let rig = Rig::new(PROBES);
    signal_job(&rig, SIGINT);
    rig.play("wait a --for 0.3s --every 10ms", "x");
    rig.play("preflight", "xx");
    rig.play("run -- false", "xx");
    rig.play("run a", ".");
    rig.heard(&[]);
}

#[test]
fn four_failures_in_ten_are_told_though_never_two_in_a_row() {
    let rig = Rig::new(PROBES);
    rig.play("run a", "x.x.x.x.x.x");
    rig.heard(&["alert a"]).saying("INTERMITTENT a");
    rig.play("run a", ".....");
    rig.heard(&["recovery a"]).saying("settled");
}

#[test]
fn a_warning_that_lasts_is_told_once() {
    let slow = "probes.a = { kind = 'command', command = 'sleep 0.01', slow_after = '1ms' }";
    let rig = Rig::with_keys(slow, "remind = '1ms'");
    rig.play("run a", "..");
    rig.heard(&[]).play("run a", "....");
    rig.heard(&["alert a"]).saying("DEGRADED a");
}

#[test]
fn a_new_cause_is_told_once() {
    let rig = Rig::new("");
    for command in ["5 false", "0.05 sleep 60", "0.05 sleep 60", "5 false"] {
        rig.run(&format!("timeout --name job {command}"));
    }
    rig.heard(&["alert job", "alert job"])
        .saying("NOW FAILING job")
        .saying("deadline");
}

#[test]
fn a_reminder_comes_only_with_another_failure_of_its_own() {
    let rig = Rig::with_keys("", "remind = '1ms'");
    rig.play("run large-context", "...");
    rig.heard(&["alert large-context", "reminder large-context"]);
    rig.play(JOB, "x");
    rig.heard(&["alert job"]);
}

#[test]
fn on_change_says_nothing_except_for_the_alert_and_the_recovery() {
    let rig = Rig::new("");
    rig.sandbox.configure(PROBES);
    let runs = rig.play("run a --on-change", ".xxx..");
    let first_words: Vec<_> = runs
        .iter()
        .map(|run| run.stdout.split(' ').next().unwrap())
        .collect();
    assert_eq!(first_words, ["", "", "FAILING", "", "RECOVERED", ""]);
}

#[test]
fn a_cause_that_the_output_names_is_new_though_the_exit_code_is_the_same() {
    let rig = Rig::new("");
    for line in [
        "a: No space left on device",
        "b: No space left on device",
        "Permission denied",
    ] {
        rig.run(&format!(
            "timeout --name job 5 sh -c 'echo {line} >&2; false'"
        ));
    }
    rig.heard(&["alert job", "alert job"])
        .saying("Permission denied");
}

#[test]
fn a_probes_last_line_is_quoted_but_a_jobs_data_is_not() {
    let rig = Rig::new(
        "probes.a = { kind = 'command', command = 'echo queue at 97%; false', after = 1 }",
    );
    rig.run("run a");
    rig.heard(&["alert a"]).saying("queue at 97%");
    rig.sandbox.sh(
        r#""$PR" timeout --name dump 5 sh -c 'echo alice@example.com; false' | gzip > dump.gz"#,
    );
    rig.heard(&["alert dump"]);
    assert!(!rig.messages()[1].to_string().contains("alice"));
}

#[test]
fn on_change_says_that_a_failing_probe_was_removed() {
    let rig = Rig::new("");
    rig.sandbox.configure(PROBES);
    rig.play("run a --on-change", "xx");
    rig.sandbox
        .configure("probes.b = { kind = 'command', command = 'true' }");
    rig.run("run --all --on-change")
        .exits(0)
        .says("NO LONGER CHECKED a");
}
