//! Some trouble is known only by the passing of time. A preloaded clock simulates that, which only Linux allows.
#![cfg(target_os = "linux")]

use super::rig::{CHANNEL, JOB, PROBES, Rig, accepting};
use crate::support::{CLOSED_URL, Sandbox};

const HOURLY_JOB: &str = "jobs.job.every = '1h'";

fn with_fake_clock(configuration: &str) -> Rig {
    Rig::around(
        Sandbox::with_fake_clock(&format!("{PROBES}{configuration}{CHANNEL}")),
        accepting(),
    )
}

#[test]
fn a_job_that_has_stopped_running_is_told_by_any_other_run() {
    let mut rig = with_fake_clock(HOURLY_JOB);
    rig.run(JOB).exits(0);
    rig.sandbox.set("HOURS_AHEAD", 3);
    rig.play("run a", "..");
    rig.heard(&["alert job"]).saying("OVERDUE job");
    rig.sandbox.set("HOURS_AHEAD", 10);
    rig.run("status").exits(3);
    rig.run(JOB).exits(0);
    rig.heard(&["reminder job", "recovery job"]);
}

#[test]
fn a_late_job_that_runs_and_fails_has_not_recovered() {
    let mut rig = with_fake_clock(HOURLY_JOB);
    rig.run("status");
    rig.sandbox.set("HOURS_AHEAD", 3);
    rig.run("status");
    rig.heard(&["alert job"]).play(JOB, "x");
    rig.heard(&["alert job+job"])
        .saying("FAILING job")
        .saying("NO LONGER OVERDUE job");
}

#[test]
fn sleep_makes_nothing_late_and_its_results_page_nobody() {
    let rig = with_fake_clock(&format!(
        "jobs.job.every = '10m'\nprobes.site = {{ kind = 'http', url = '{CLOSED_URL}' }}"
    ));
    rig.sandbox
        .sh(&format!(r#""$PR" {JOB} && touch slept"#))
        .exits(0);
    for _ in 0..3 {
        rig.sandbox.expect("run site", "slept");
    }
    rig.heard(&[]);
}

#[test]
fn being_offline_is_told_after_an_hour_awake() {
    let behind_dead_proxy =
        format!("{{ kind = 'http', url = 'http://api.test', proxy = '{CLOSED_URL}' }}");
    let mut rig = with_fake_clock(&format!(
        "probes.x = {behind_dead_proxy}\nprobes.y = {behind_dead_proxy}"
    ));
    rig.play("run x y", "..");
    rig.sandbox.write("slept", "");
    rig.play("run x y", "..");
    rig.heard(&[]);
    rig.sandbox.set("HOURS_AHEAD", 2);
    rig.play("run x y", "..");
    assert_eq!(rig.messages().len(), 1);
    rig.saying("OFFLINE since");
}

#[test]
fn a_silence_that_runs_out_is_followed_by_what_is_still_wrong() {
    let mut rig = with_fake_clock("");
    rig.run("silence --for 30m").exits(0);
    rig.play(JOB, "x");
    rig.heard(&[]);
    rig.sandbox.set("HOURS_AHEAD", 1);
    rig.run("status").never_says("silenced");
    rig.heard(&["alert job"]);
}

#[test]
fn a_name_with_no_table_is_no_longer_checked_after_eight_days() {
    let mut rig = with_fake_clock("");
    rig.play(JOB, "x");
    rig.sandbox.set("DAYS_AHEAD", 9);
    rig.run("status").exits(0).says("no longer checked");
    rig.heard(&["alert job", "unchecked job"]);
}

#[test]
fn a_job_whose_address_is_edited_in_the_crontab_is_not_late_at_the_old_one() {
    let mut rig = with_fake_clock(HOURLY_JOB);
    let (old, new) = ("false http://old.test", "true http://new.test");
    for (hour, command) in [old, old, old, new, new, new, new].iter().enumerate() {
        rig.sandbox.set("HOURS_AHEAD", hour);
        rig.run("status");
        rig.run(&format!("timeout --name job 5 {command}"));
    }
    rig.heard(&["alert job", "unchecked job"])
        .saying("old.test");
    rig.run("status").exits(0);
}
