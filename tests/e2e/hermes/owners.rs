//! A run's owner may be dead, or merely in a container.

use serde_json::json;

use super::home::Execution::{Failed, Orphaned};
use super::home::{ANSWERED, HEARTBEAT, HUNG, Hermes, stamp};
use crate::support::{assert_mentions, column, minutes_ago};

/// No system gives out a pid this high.
const UNSEEN_PID: i32 = 2_000_000_000;

fn name_the_gateway(hermes: &Hermes) {
    hermes.sandbox.write(
        ".hermes/gateway.pid",
        json!({"pid": UNSEEN_PID}).to_string(),
    );
}

fn last_tick(hermes: &Hermes, minutes: i64) {
    hermes
        .sandbox
        .write(HEARTBEAT, minutes_ago(minutes).as_second().to_string());
}

#[test]
fn a_run_whose_unseen_gateway_still_ticks_is_judged_by_its_progress() {
    let hermes = Hermes::new();
    name_the_gateway(&hermes);
    hermes.job("new").ran(1, Orphaned);
    hermes.job("old").ran(50, Orphaned);
    assert_eq!(hermes.problems(), ["old stuck"]);
    last_tick(&hermes, 4);
    assert_eq!(
        hermes.problems(),
        ["(scheduler) stale", "old zombie", "new zombie"]
    );
}

#[test]
fn a_run_that_still_logs_has_an_owner_somewhere() {
    let hermes = Hermes::new();
    hermes.job("a").ran(30, Orphaned).logged(1, ANSWERED);
    assert_eq!(column(&hermes.triage()["running"], "job"), ["a"]);
}

#[test]
fn a_dead_gateway_is_not_told_to_run_anything_again() {
    let stopped = json!({"gateway_state": "stopped", "updated_at": stamp(-1)}).to_string();
    let deaths: [&dyn Fn(&Hermes); 3] = [
        &name_the_gateway,
        &|hermes| {
            name_the_gateway(hermes);
            last_tick(hermes, 4);
        },
        &|hermes| drop(hermes.sandbox.write(".hermes/gateway_state.json", &stopped)),
    ];
    for die in deaths {
        let hermes = Hermes::new();
        hermes.job("a").ran(5, Failed(HUNG));
        die(&hermes);
        assert_mentions(&hermes.triage()["next"]["command"], "hermes gateway status");
    }
}

#[test]
fn a_job_that_died_in_its_only_run_has_missed_no_slot() {
    let hermes = Hermes::new();
    let once = json!({"schedule": {"kind": "once"}, "next_run_at": stamp(31)});
    hermes.job_with("a", &once).ran(30, Orphaned);
    assert_eq!(hermes.problems(), ["a zombie"]);
}

#[test]
fn a_run_whose_gateway_has_just_vanished_is_not_called_healthy() {
    let hermes = Hermes::new();
    hermes.job("a").ran(2, Orphaned).logged(1, ANSWERED);
    name_the_gateway(&hermes);
    hermes
        .sandbox
        .run("hermes triage")
        .says("may have just died")
        .never_says("Healthy");
}
