//! A message that does not arrive is sent again, and a channel that cannot work is never quiet about it.

use serde_json::json;
use simulator::Reply;

use super::rig::{CHANNEL, JOB, PROBES, Rig};
use crate::support::{Sandbox, Switch, name_case, parse_lines, serve};

fn refusing_until(mended: &Switch) -> Rig {
    let mended = mended.clone();
    let receiver = serve(move |request| {
        Reply::whole(if mended.is_on() { 200 } else { 500 }, &[], &request.path)
    });
    Rig::around(
        Sandbox::with_config(&format!("{PROBES}{CHANNEL}")),
        receiver,
    )
}

#[test]
fn an_undelivered_alert_is_sent_again_after_any_run() {
    let mended = Switch::default();
    let rig = refusing_until(&mended);
    rig.play(JOB, "x")
        .remove(0)
        .exits(1)
        .says("not delivered")
        .never_says("hook-secret");
    rig.play("run b", ".")
        .remove(0)
        .exits(0)
        .says("not delivered");
    mended.turn_on();
    rig.play("run b", "..");
    rig.heard(&["alert job"; 3]);
}

#[test]
fn what_has_recovered_before_it_could_be_told_is_one_message_with_its_cause() {
    let mended = Switch::default();
    let rig = refusing_until(&mended);
    rig.play(JOB, "x.");
    rig.run("status")
        .exits(3)
        .says("Alerts may not reach [[notify]] 1");
    mended.turn_on();
    rig.run("status").exits(0);
    rig.saying("RECOVERED job")
        .saying("was not told then: exit-code");
    assert_eq!(rig.messages().len(), 4);
}

#[test]
fn a_broken_or_mistyped_channel_warns_on_every_run_and_in_status() {
    for channel in [
        "[[notify]]\nwebhook = '${UNSET}'",
        "[[notify]]\nwebhok = 'http://127.0.0.1:1'",
        "[[notfy]]\nwebhook = 'http://127.0.0.1:1'",
        "[notify]\nwebhook = 'hooks.example/x'",
        "[[notify]]\nwebhook = 'http://127.0.0.1:1'\nformat = 'slak'",
        "[[notify]]\nwebhook = 'http://127.0.0.1:1'\nformat = 'pagerduty'",
        "[[notify]]\nwebhook = 'http://127.0.0.1:1'\ntags = ['nobodys']",
        "[[notify]]\ncommand = 'no-such-program'",
    ] {
        name_case(channel);
        let sandbox = Sandbox::with_config(&format!("{PROBES}{channel}"));
        for line in ["run a", "run a", JOB] {
            sandbox
                .run(line)
                .exits(0)
                .says("warning: alerts may not reach");
        }
        sandbox.run("status").exits(3).says("Alerts may not reach");
    }
}

#[test]
fn a_hung_channel_changes_no_verdict_and_is_bounded() {
    let command = "[[notify]]\ncommand = 'trap \"\" TERM; sleep 60'";
    let sandbox = Sandbox::with_config(&format!("{CHANNEL}{command}"));
    let rig = Rig::around(sandbox, serve(|_| Reply::default().hang()));
    rig.play(JOB, "x")
        .remove(0)
        .exits(1)
        .says("still waiting for the reply")
        .bounded_by(10_000);
    rig.sandbox.assert_deserted();
}

#[test]
fn a_command_gets_the_payload_on_stdin() {
    let sandbox = Sandbox::with_config("[[notify]]\ncommand = 'cat >> ~/alerts'");
    sandbox.run("timeout --name job 5 false").exits(1);
    let item = &parse_lines(&sandbox.read("alerts"))[0]["probes"][0];
    assert_eq!(item["record"]["reason"], "exit-code");
    assert_eq!(item["condition"], "failing");
}

#[test]
fn a_receiver_that_is_no_known_service_has_taken_whatever_it_answers_with_200() {
    let receiver = serve(|_| Reply::json(200, json!({"code": 1, "errcode": 1, "ok": false})));
    let rig = Rig::around(Sandbox::with_config(CHANNEL), receiver);
    for run in rig.play(JOB, "xx") {
        run.never_says("warning");
    }
    rig.heard(&["alert job"]);
}

#[test]
fn a_locked_store_does_not_keep_a_failure_from_being_told() {
    let rig = Rig::new("");
    rig.play(JOB, ".");
    let database = rig.sandbox.database();
    database.execute_batch("BEGIN IMMEDIATE").unwrap();
    rig.play(JOB, "x");
    rig.heard(&["alert job"]);
}

#[test]
fn with_a_damaged_store_every_failure_is_told() {
    let rig = Rig::new(PROBES);
    rig.sandbox.write(
        ".local/state/probe-runner/history.db",
        "this is not a database",
    );
    rig.play("run a", "x.x");
    rig.heard(&["alert a", "alert a"]);
}

#[test]
fn a_ledger_that_cannot_be_understood_is_started_afresh() {
    let rig = Rig::new("");
    rig.play(JOB, "x");
    let damage = "UPDATE state SET json = replace(json, 'failing', 'later') WHERE topic = 'ledger'";
    rig.sandbox.database().execute(damage, []).unwrap();
    rig.play(JOB, "xx.");
    rig.heard(&["alert job", "alert job", "recovery job"]);
}

#[test]
fn channels_at_one_address_keep_their_ledgers_when_they_are_reordered() {
    for own_keys in [
        ["tags = ['x']", "tags = ['y']"],
        [
            "format = 'pagerduty'\nrouting_key = 'one-key'\ntags = ['x']",
            "format = 'pagerduty'\nrouting_key = 'other-key'\ntags = ['y']",
        ],
    ] {
        let rig = Rig::new("");
        for [first, second] in [own_keys, [own_keys[1], own_keys[0]]] {
            let tables = "jobs.job.tags = ['x']\njobs.other.tags = ['y']";
            rig.sandbox
                .configure(&format!("{tables}{CHANNEL}{first}{CHANNEL}{second}"));
            rig.play(JOB, "x");
        }
        assert_eq!(rig.messages().len(), 1);
    }
}
