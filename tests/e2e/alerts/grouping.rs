//! One thing that goes wrong is one message, whichever processes meet it.

use serde_json::json;
use simulator::{Reply, Simulator, wire};

use super::rig::{JOB, PROBES, Rig};
use crate::support::{Guard, Switch, provider_chain, serve, serve_by_model};

/// It asks the guard at its argument or in its environment, and dies of an error as an SDK's user would.
const CLIENT: &str = r#"#!/usr/bin/python3
import os, sys, urllib.request
base = os.environ.get("OPENAI_BASE_URL") or sys.argv[1]
urllib.request.urlopen(base + "/chat/completions", b'{"model": "m"}')
"#;

fn jobs_needing_a() -> String {
    (1..=7)
        .map(|number| format!("jobs.j{number}.needs = ['a']\n"))
        .collect::<Vec<_>>()
        .concat()
}

fn overloaded_until(healed: &Switch) -> Simulator {
    let healed = healed.clone();
    serve(move |request| {
        if healed.is_on() {
            wire::healthy(request)
        } else {
            Reply::json(503, json!({}))
        }
    })
}

#[test]
fn jobs_that_one_need_blocks_join_its_incident() {
    let rig = Rig::new(&format!("{PROBES}{}", jobs_needing_a()));
    for number in 1..=7 {
        rig.play(&format!("timeout --name j{number} 5 true"), "x");
    }
    rig.heard(&["alert a+j1"]).saying("It has also hit: j1");
    rig.play("timeout --name j2 5 true", ".");
    rig.heard(&["recovery a+j2+j1+j3+j4+j5+j6+j7"])
        .saying("not passed since: j1, j3");
    rig.play("timeout --name j1 5 true", ".");
    rig.heard(&[]);
}

#[test]
fn jobs_that_start_together_share_the_result_of_their_need() {
    let probe =
        "probes.a = { kind = 'command', cwd = '~', command = 'sleep 0.3; test ! -e down' }\n";
    let rig = Rig::new(&format!("{probe}{}", jobs_needing_a()));
    let together = r#"for n in 1 2 3 4 5 6 7; do "$PR" timeout --name j$n 5 echo ran & done; wait"#;
    assert_eq!(rig.sandbox.sh(together).stdout, "ran\n".repeat(7));
    rig.heard(&[]).sandbox.write("down", "");
    assert_eq!(rig.sandbox.sh(together).stdout, "");
    assert_eq!(rig.messages().len(), 1);
}

#[test]
fn probes_guard_calls_and_jobs_on_one_provider_are_one_incident() {
    let healed = Switch::default();
    let server = overloaded_until(&healed);
    let keys = "guard.backoff = ['1ms']\nprobes.large-context.backoff = ['1ms']\njobs.gated.needs = ['large-context']";
    let mut rig = Rig::new(&(provider_chain(&server, &["m"]) + keys));
    rig.sandbox.script("client", CLIENT);
    rig.sandbox.write("unit", "a question");
    rig.run("run large-context").exits(2);
    rig.heard(&["alert large-context"]);

    let guard = Guard::start(rig.sandbox);
    guard
        .sandbox
        .run(&format!(
            "timeout --name resident 30 ./client http://{}/p0",
            guard.address
        ))
        .exits(1);
    rig.sandbox = guard.stop();
    rig.run("breaker reset --force");
    rig.run("guard --provider p0 --name guarded -- sh -c './client 2>&-'")
        .exits(1);
    rig.run("breaker reset --force");
    rig.sandbox
        .sh(r#""$PR" timeout --name calling 30 "$PR" call --out answers --retries 0 unit"#)
        .exits(2);
    rig.run("timeout --name gated 5 true").exits(125);
    rig.heard(&[]).run("timeout --name unrelated 5 false");
    rig.heard(&["alert unrelated"]);

    healed.turn_on();
    rig.run("run large-context").exits(0);
    rig.heard(&["recovery large-context+guard:p0+resident+guarded+calling+gated"]);
}

#[test]
fn a_third_incident_in_ten_runs_is_flapping_until_it_settles() {
    let rig = Rig::new("");
    rig.play(JOB, "x.x.x.x.x.x.x.x");
    rig.heard(&[
        "alert job",
        "recovery job",
        "alert job",
        "recovery job",
        "alert job",
    ])
    .saying("FLAPPING job");
    rig.play(JOB, "....");
    rig.heard(&[]).play(JOB, ".");
    rig.heard(&["recovery job"]);
}

#[test]
fn many_processes_at_once_tell_each_failure_once() {
    let rig = Rig::new("");
    for (command, event) in [("false", "alert"), ("true", "recovery")] {
        let script = format!(
            r#"for n in $(seq 10 29); do "$PR" timeout --name j$n 5 {command} & done; wait"#
        );
        rig.sandbox.sh(&script).never_says("warning");
        let mut told = Vec::new();
        for message in rig.messages() {
            let items = message["probes"].as_array().unwrap().iter();
            told.extend(
                items
                    .filter(|item| item["event"] == event)
                    .map(|item| item["probe"].to_string()),
            );
        }
        told.sort();
        assert_eq!(
            told,
            (10..30)
                .map(|number| format!("\"j{number}\""))
                .collect::<Vec<_>>()
        );
    }
}

#[test]
fn a_guarded_job_that_survives_a_failed_call_has_its_own_cause_told() {
    let server = overloaded_until(&Switch::default());
    let rig = Rig::new(&(provider_chain(&server, &["m"]) + "guard.backoff = ['1ms']"));
    rig.sandbox.script("client", CLIENT);
    rig.run("guard --provider p0 --name job -- sh -c './client; echo cp: No space left on device >&2; false'");
    let all: Vec<_> = rig
        .messages()
        .iter()
        .map(|message| message["text"].to_string())
        .collect();
    assert!(all.concat().contains("FAILING job since"), "{all:?}");
    rig.saying("No space left on device");
}

#[test]
fn a_new_cause_on_a_provider_comes_first_with_its_own_advice() {
    let server = serve_by_model();
    let probes = "probes.one = { kind = 'llm', backoff = ['1ms'] }\nprobes.two = { kind = 'llm', model = 'http-401' }";
    let rig = Rig::new(&(provider_chain(&server, &["http-503"]) + probes));
    rig.run("run one");
    rig.run("run two");
    rig.heard(&["alert one", "alert two+one"])
        .saying("NOW FAILING two")
        .saying("STILL FAILING one")
        .saying("Next: The key");
}
