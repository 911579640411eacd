//! A person can hold alerts back, turn a probe or job off, and choose who hears of what.

use super::rig::{CHANNEL, JOB, PROBES, Rig, accepting};
use crate::support::Sandbox;

#[test]
fn a_silence_holds_messages_records_runs_and_ends_with_what_is_still_wrong() {
    let rig = Rig::new(PROBES);
    rig.run("silence a b --for 2h --reason 'moving house'")
        .exits(0);
    rig.play("run --all", "xx");
    rig.play("run b", ".");
    rig.play(JOB, "x");
    rig.heard(&["alert job"])
        .run("status")
        .exits(2)
        .says("Alerts for a are silenced until")
        .says("moving house");
    assert_eq!(rig.sandbox.count_records_of("a"), 2);

    rig.run("silence --end").exits(0).says("2 silences");
    rig.heard(&["alert a"]).run("status").never_says("silenced");
}

#[test]
fn the_silence_of_a_need_holds_the_jobs_that_it_blocks() {
    let rig = Rig::new(&format!("{PROBES}jobs.job.needs = ['a']"));
    rig.run("silence a --for 1h").exits(0);
    rig.play(JOB, "x");
    rig.heard(&[]).run("silence --end a").exits(0);
    rig.heard(&["alert a+job"]);
}

#[test]
fn a_silence_that_would_hold_nothing_is_refused() {
    let rig = Rig::new("jobs.backup = {}");
    rig.run("silence bakup --for 1h").exits(3).says("backup");
    rig.run("silence backup").exits(3).says("--for");
    rig.run("silence --for 1h").exits(0);
    rig.run("silence --end backup")
        .exits(3)
        .says("everything is silenced");

    let sandbox = Sandbox::new();
    sandbox.write("other.toml", PROBES);
    sandbox.run("--config other.toml run a").exits(0);
    sandbox.run("silence --for 1h").exits(3).says("other.toml");
}

#[test]
fn a_disabled_probe_runs_only_by_name_and_alarms_nobody() {
    let rig = Rig::new(PROBES);
    rig.play("run a", "xx");
    rig.configure(&PROBES.replacen("kind", "enabled = false, every = '1ms', kind", 1));
    assert_eq!(
        rig.play("run --all --format json", ".")[0].json()["probe"],
        "b"
    );
    rig.heard(&["alert a", "unchecked a"]);
    rig.play("run a", "xx").remove(0).exits(2);
    rig.heard(&[]).run("status").exits(0).says("(a)");
}

#[test]
fn a_disabled_job_does_not_start() {
    let rig = Rig::new("jobs.job = { enabled = false, every = '1ms' }");
    rig.run("timeout --name job 5 echo ran")
        .exits(125)
        .says("enabled = false")
        .never_says("ran");
    rig.run("status").exits(0);
    rig.heard(&[]);
}

#[test]
fn a_channel_with_tags_hears_only_of_those() {
    let everything = accepting();
    let tables = format!(
        "{PROBES}jobs.job.tags = ['db']\n[[notify]]\nwebhook = '{}'",
        everything.base_url()
    );
    let rig = Rig::with_keys(&tables, "tags = ['db']");
    rig.play("run a", "xx");
    rig.play(JOB, "x");
    rig.heard(&["alert job"]);
    assert_eq!(everything.requests().len(), 2);
}

#[test]
fn check_names_what_no_channel_would_hear_of() {
    let rig = Rig::with_keys(&format!("{PROBES}jobs.job.tags = ['db']"), "tags = ['db']");
    rig.run("check").says("no channel has a tag of a, b");
}

#[test]
fn a_new_channel_hears_of_what_is_wrong_and_not_of_what_was() {
    let rig = Rig::new("");
    rig.sandbox.configure(PROBES);
    rig.play("run a", "xx.");
    rig.play(JOB, "x");
    rig.sandbox.configure(&format!("{PROBES}{CHANNEL}"));
    rig.play("run b", ".");
    rig.heard(&["alert job"]);
}

#[test]
fn a_job_that_a_disabled_probe_blocks_is_told_once() {
    let rig =
        Rig::new(&(PROBES.replacen("kind", "enabled = false, kind", 1) + "jobs.job.needs = ['a']"));
    rig.play(JOB, "xxx");
    rig.heard(&["alert job"]).saying("it needs a");
    rig.play(JOB, ".");
    rig.heard(&["recovery job"]);
}

#[test]
fn after_a_silence_the_last_word_is_what_holds_now() {
    let rig = Rig::new("");
    rig.play(JOB, "x");
    rig.run("silence --for 1h");
    rig.play(JOB, ".x");
    rig.run("silence --end");
    let told = rig.messages()[1]["text"].to_string();
    assert!(
        told.find("RECOVERED").unwrap() < told.find("FAILING").unwrap(),
        "{told}"
    );
}
