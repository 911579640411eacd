//! What the guard saw is in `status`, the summary, the report and the metrics.

use serde_json::json;

use super::rig::{Rig, question};
use crate::support::{Sandbox, column, number};

/// Two calls are answered by `main`, and one is saved.
fn after_three_calls() -> Sandbox {
    let rig = Rig::quick();
    for model in ["m", "cut-text", "m"] {
        rig.ask("main", &question(model)).is(200);
    }
    rig.guard.stop()
}

#[test]
fn a_reply_names_the_record_of_its_call() {
    let rig = Rig::quick();
    let answer = rig.ask("main", &question("http-503"));
    let line = format!(
        "show {} --format json",
        answer.header("x-probe-runner-id").unwrap()
    );
    let record = rig.guard.stop().run(&line).exits(0).json();
    assert_eq!(
        [&record["probe"], &record["kind"], &record["reason"]],
        ["guard:main", "guard", "fallback"]
    );
    assert_eq!(
        column(&record["attempts"], "model"),
        ["http-503", "http-503", "spare-model"]
    );
    assert_eq!(
        record["attempts"][2]["provider_request_id"],
        "simulated-request"
    );
    assert!(
        record["metrics"]["first_token_ms"].is_u64()
            && number(&record["metrics"]["output_tokens"]) > 0
    );
}

#[test]
fn the_summary_counts_calls_by_provider_and_model() {
    let sandbox = after_three_calls();
    let summary = sandbox.run("history --summary --format json").json();
    assert_eq!(summary["probes"], json!([]));
    let [saved, healthy] = [&summary["guard"][0], &summary["guard"][1]];
    assert_eq!(
        [
            &saved["model"],
            &saved["calls"],
            &saved["saved"],
            &saved["tokens"]
        ],
        [&json!("cut-text"), &json!(1), &json!(1), &json!(0)]
    );
    assert!(number(&saved["fallback_tokens"]) > 0 && saved["first_output_ms"].is_null());
    assert_eq!(
        [
            &healthy["calls"],
            &healthy["saved"],
            &healthy["fallback_tokens"]
        ],
        [2, 0, 0]
    );
    assert!(number(&healthy["tokens"]) > 0 && healthy["first_output_ms"]["p95"].is_u64());
    assert_eq!(
        sandbox.run("status --format json").json()["guard"],
        summary["guard"]
    );
}

#[test]
fn status_the_metrics_and_the_report_show_the_same() {
    let sandbox = after_three_calls();
    sandbox
        .run("status")
        .exits(1)
        .says("guard:main  degraded")
        .says("GUARD, LAST 24H")
        .says("cut-text  1      1      0");
    sandbox
        .run("status --format prometheus")
        .says(r#"probe_runner_guard_calls{probe="guard:main",model="m"} 2"#);
    sandbox.run("report --out report.html").exits(0);
    assert!(
        sandbox
            .read("report.html")
            .contains("1 call, 1 saved, 0 failed")
    );
}

#[test]
fn a_backup_restores_what_the_guard_saw() {
    let sandbox = after_three_calls();
    let copy = Sandbox::new();
    copy.import([sandbox.run("history --limit 0 --format json").stdout]);
    let summary = "history --summary --format json";
    assert_eq!(copy.run(summary).json(), sandbox.run(summary).json());
}

#[test]
fn many_calls_crowd_no_probe_out_of_the_list_or_the_report() {
    let rig = Rig::quick();
    rig.guard
        .sandbox
        .run("run --name disk -- sh -c 'echo disk is full; exit 1'")
        .exits(2);
    for _ in 0..30 {
        rig.ask("alone", &question("http-500"));
    }
    let sandbox = rig.guard.stop();
    let listed = sandbox.run("history --format json").json_lines();
    assert_eq!((listed.len(), &listed[5]["probe"]), (6, &json!("disk")));
    assert_eq!(
        sandbox
            .run("history guard:alone --format json")
            .json_lines()
            .len(),
        20
    );
    sandbox.run("report --out report.html").exits(0);
    let report = sandbox.read("report.html");
    assert!(report.contains("disk is full") && !report.contains("Earlier failures"));
}

#[test]
fn a_locked_database_holds_up_no_call_and_loses_none() {
    let rig = Rig::quick();
    rig.ask("main", &question("m")).is(200);
    rig.guard.records(1);
    let database = rig.guard.sandbox.database();
    database.execute_batch("BEGIN EXCLUSIVE").unwrap();
    for _ in 0..4 {
        rig.ask("main", &question("http-500")).is(200);
    }
    assert_eq!(rig.counts(), [5, 4]);
    drop(database);
    assert_eq!(rig.guard.stop().history().len(), 5);
}
