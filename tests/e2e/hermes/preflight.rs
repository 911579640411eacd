//! `preflight` calls a Hermes job safe only if it has checked something that could show the old failure.

use serde_json::json;

use super::home::Execution::{Completed, Failed};
use super::home::{HUNG, Hermes};
use crate::support::{items, text};

/// Gives the table that the advice says to add.
fn advised_table(hermes: &Hermes, job: &str) -> String {
    let report = hermes
        .sandbox
        .run(&format!("preflight '{job}' --format json"))
        .exits(3)
        .json();
    let advice = text(&items(&report["checks"]).last().unwrap()["advice"]);
    advice.split_once('\n').unwrap().1.to_owned()
}

#[test]
fn a_job_that_wechat_has_just_refused_is_not_safe() {
    let mut hermes = Hermes::new();
    hermes
        .job("wechat discover")
        .answered(0, "", "RET=200013\n30/30 ok, new=0");
    let table = advised_table(&hermes, "wechat discover");
    assert!(table.contains(r#"needs = ["wechat-ban"]"#), "{table}");

    hermes.sandbox.configure(&table);
    hermes.sandbox.set("DOCKER_HOST", "unix:///no/such/socket");
    hermes
        .sandbox
        .run("preflight 'wechat discover'")
        .exits(3)
        .says("needs wechat-ban: docker-unavailable")
        .never_says("Put this in");
    assert_eq!(hermes.problems(), ["wechat discover expectation"]);
}

#[test]
fn a_need_that_says_nothing_of_the_provider_is_not_enough() {
    let hermes = Hermes::new();
    hermes.job("digest").ran(5, Failed(HUNG));
    let disk = "probes.disk = { kind = 'command', command = 'true' }\n";
    hermes
        .sandbox
        .configure(&format!("{disk}jobs.digest.needs = ['disk']"));
    hermes.sandbox.configure(
        &format!("{disk}{}", advised_table(&hermes, "digest")).replace("expect.matches", "#"),
    );
    hermes
        .sandbox
        .run("preflight digest")
        .exits(0)
        .says("needs disk")
        .says("needs ark:main-model");
}

#[test]
fn a_probe_far_below_the_jobs_size_is_not_enough() {
    let hermes = Hermes::new();
    hermes
        .job("a")
        .ran(5, Failed(HUNG))
        .logged_call(60, 130_000);
    let needs = "jobs.a.needs = ['large-context']";
    hermes.sandbox.configure(needs);
    assert!(advised_table(&hermes, "a").contains(r#"size = "auto""#));
    hermes
        .sandbox
        .configure(&format!("probes.large-context.size = 'auto'\n{needs}"));
    hermes.sandbox.run("preflight a").exits(0);
}

#[test]
fn a_probe_of_another_model_is_not_enough() {
    let hermes = Hermes::new();
    hermes
        .job_with("pinned", &json!({"model": "other/model"}))
        .ran(5, Failed(HUNG));
    hermes
        .sandbox
        .configure("jobs.pinned.needs = ['large-context']");
    let tables = advised_table(&hermes, "pinned").replace("expect.matches", "#");
    hermes.sandbox.configure(&tables);
    hermes
        .sandbox
        .run("preflight pinned")
        .exits(0)
        .says("needs ark:other:model");
    let asked = hermes.server.requests();
    assert!(
        asked
            .iter()
            .any(|request| request.json["model"] == "other/model")
    );
}

#[test]
fn a_healthy_provider_says_nothing_of_a_job_that_failed_by_itself() {
    let hermes = Hermes::new();
    hermes.job("feed").ran(5, Failed("The feed is gone."));
    hermes
        .sandbox
        .configure("jobs.feed.needs = ['large-context']");
    let table = advised_table(&hermes, "feed").replace("expect.matches", "#");
    hermes.sandbox.configure(&format!(
        "probes.PROBE = {{ kind = 'command', command = 'true' }}\n{table}"
    ));
    hermes.sandbox.run("preflight feed").exits(0);
}

#[test]
fn a_completed_run_counts_only_if_it_met_an_expectation() {
    let hermes = Hermes::new();
    hermes
        .job_with("feed", &json!({"enabled": false}))
        .ran(90, Completed)
        .answered(5, "", "new=4");
    assert!(advised_table(&hermes, "feed").contains(r"expect.min = { 'new=(\d+)' = 1 }"));
    hermes
        .sandbox
        .configure(r"jobs.feed.expect.min.'new=(\d+)' = 1");
    hermes.sandbox.run("preflight feed").exits(0);
}
