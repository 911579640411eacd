//! One outage is followed from its start to its repair.

use serde_json::json;

use super::agent::{HERMES_LIMIT, Hermes};
use crate::machine::tool;
use crate::support::{Sandbox, column, number, wait_for};

/// The outage takes minutes to stage, and each step needs the one before, so they are one test.
#[test]
fn an_outage_is_diagnosed_and_re_run_and_a_job_is_migrated() {
    let hermes = Hermes::new("");
    create_jobs(&hermes);
    let _scheduler = hermes.start_scheduler();
    kill_the_owner_of_dead(&hermes);
    hermes.trigger(&["limited", "erring", "hung", "hollow", "script"]);

    triage_names_each_problem_and_the_wave(&hermes.sandbox);
    rerun_holds_back_while_the_provider_is_down(&hermes.sandbox);
    hermes.healed.turn_on();
    rerun_completes_what_the_outage_failed(&hermes);
    size_auto_follows_what_the_jobs_sent(&hermes.sandbox);
    a_migrated_job_runs_on_its_new_provider(&hermes);
}

fn create_jobs(hermes: &Hermes) {
    let sandbox = &hermes.sandbox;
    sandbox.write(".hermes/scripts/broken.py", "raise SystemExit(3)");
    sandbox.write(".hermes/scripts/fine.py", "print('fine')");
    hermes.create(&[
        ("limited", "provider='ark', model='http-429'"),
        ("erring", "provider='ark', model='http-500'"),
        ("hung", "provider='ark', model='hang'"),
        ("dead", "provider='ark', model='hang'"),
        ("hollow", "script='broken.py'"),
        ("script", "script='fine.py', no_agent=True"),
    ]);
}

fn kill_the_owner_of_dead(hermes: &Hermes) {
    let mut command = hermes.sandbox.program(tool("hermes/bin/hermes"));
    let owner = hermes.sandbox.spawn(command.args(["cron", "run", "dead"]));
    wait_for(HERMES_LIMIT, "the doomed request", || {
        let requests = hermes.ark.requests();
        requests
            .iter()
            .any(|request| request.json["model"] == "hang")
    });
    drop(owner);
}

fn triage_names_each_problem_and_the_wave(sandbox: &Sandbox) {
    println!("{}", sandbox.run("hermes triage").exits(2).stdout);
    let report = sandbox.run("hermes triage --format json").json();
    let jobs = column(&report["problems"], "job");
    let classes = column(&report["problems"], "class");
    let mut problems: Vec<_> = jobs.into_iter().zip(classes).collect();
    problems.sort_unstable();
    assert_eq!(
        problems,
        [
            ("dead", "zombie"),
            ("erring", "error"),
            ("hollow", "false-health"),
            ("hung", "hang"),
            ("limited", "rate-limit"),
        ]
    );

    let wave = &report["waves"][0];
    assert_eq!(wave["jobs"], json!(["erring", "hung", "limited"]));
    assert_eq!(wave["provider"], "ark");
    assert_eq!(wave["scripts_stayed_green"], true);
}

fn rerun_holds_back_while_the_provider_is_down(sandbox: &Sandbox) {
    sandbox
        .run("hermes rerun limited --yes")
        .exits(2)
        .says("not run");
}

fn rerun_completes_what_the_outage_failed(hermes: &Hermes) {
    let sandbox = &hermes.sandbox;
    let finished = sandbox
        .run("hermes rerun --yes")
        .exits(0)
        .says("4 of 4 jobs completed");
    println!("{}", finished.stdout);
    for name in ["limited", "erring", "hung", "dead"] {
        assert_eq!(hermes.statuses(name)[1..], ["completed"], "{name}");
    }
    let report = sandbox.run("hermes triage --format json").json();
    assert_eq!(column(&report["problems"], "job"), ["hollow"]);
}

fn size_auto_follows_what_the_jobs_sent(sandbox: &Sandbox) {
    let record = sandbox.expect("run large-context --size auto", "ok");
    let chars = number(&record["metrics"]["prompt_chars"]);
    assert_ne!(chars, 80_000, "that is the default");
    assert!(chars > 10_000, "{chars}");
}

fn a_migrated_job_runs_on_its_new_provider(hermes: &Hermes) {
    let migrate = "hermes migrate --from ark --to spare --model moved erring --yes";
    hermes.sandbox.run(migrate).exits(0);
    hermes.trigger(&["erring"]);
    assert_eq!(hermes.statuses("erring")[2], "completed");

    // Our own probe of the new provider does not say hello.
    let mut requests = hermes.spare.requests();
    requests.retain(|request| request.body.contains("Say hello."));
    assert!(
        requests
            .iter()
            .any(|request| request.json["model"] == "moved")
    );
}

#[test]
fn a_run_in_another_pid_namespace_is_no_zombie() {
    let hermes = Hermes::new("");
    hermes.create(&[("hung", "provider='ark', model='hang'")]);
    let _container = hermes
        .sandbox
        .start_sh("exec unshare --pid --fork --kill-child --mount-proc hermes cron run hung");
    wait_for(HERMES_LIMIT, "its request", || {
        hermes
            .ark
            .requests()
            .iter()
            .any(|request| request.json["model"] == "hang")
    });
    let report = hermes.sandbox.run("hermes triage --format json").json();
    assert_eq!(column(&report["running"], "job"), ["hung"], "{report:#}");
}
