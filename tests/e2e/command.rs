//! The `command` kind, and how `run` selects and reports.

use serde_json::json;

use crate::support::*;

#[test]
fn thirty_of_thirty_with_nothing_fetched_is_false_health() {
    let sandbox = Sandbox::with_config(
        r#"[probes.collector]
           kind = "command"
           command = "cat ~/said"
           expect = { exit_code = 0, matches = "Done", not_matches = "Traceback", min = { 'new_articles=(\d+)' = 1 } }"#,
    );
    for (said, reason) in [
        ("Done: 30/30 ok, 0 err, new_articles=0", "expectation"),
        ("Done: new_articles=0\nDone: new_articles=4", "ok"),
        ("Done: new_articles=4\nDone: new_articles=0", "expectation"),
        ("Done", "expectation"),
        (
            &format!("{0}Traceback{0}Done new_articles=1", "x".repeat(2 << 20)),
            "expectation",
        ),
    ] {
        sandbox.write("said", said);
        let record = sandbox.expect("run collector", reason);
        assert_eq!(
            record["class"],
            if reason == "ok" {
                json!(null)
            } else {
                json!("false-health")
            }
        );
    }
}

#[test]
fn each_ending_has_its_reason() {
    let sandbox = Sandbox::new();
    let process = |line, reason| sandbox.expect(line, reason)["process"].clone();
    assert_eq!(
        process("run -- sh -c 'exit 7'", "exit-code"),
        json!({"exit_code": 7, "signal": null, "leaked": 0, "cleanup": "confirmed"})
    );
    assert_eq!(
        process("run -- sh -c 'kill -KILL $$'", "signal")["signal"],
        "KILL"
    );
    assert_eq!(
        process("run --timeout 200ms -- sleep 60", "deadline")["signal"],
        "TERM"
    );
    assert_eq!(
        process(
            "run --timeout 500ms -- sh -c 'trap \"exit 0\" TERM; sleep 60 & wait'",
            "deadline"
        )["exit_code"],
        0
    );
    assert_eq!(process("run -- no-such-program", "config"), json!(null));
    let both = sandbox.expect("run -- sh -c 'sleep 60 & exit 1'", "exit-code");
    assert_eq!(
        (&both["details"]["warnings"], &both["process"]["leaked"]),
        (&json!(["leaked"]), &json!(1))
    );
}

#[test]
fn stored_output_is_a_head_and_a_tail() {
    let output = &Sandbox::new().expect("run --expect '^50000$' -- seq 100000", "ok")["output"];
    let stdout = text(&output["stdout"]);
    assert!(
        stdout.starts_with("1\n2\n")
            && stdout.ends_with("\n100000\n")
            && stdout.len() < 9000
            && output["truncated"] == true
    );
}

#[test]
fn a_probe_has_no_terminal_input_or_stray_descriptor() {
    Sandbox::new()
        .sh("echo typed | \"$PR\" run -- sh -c '! read line && ! (: >&7) 2>/dev/null' 7>&1")
        .exits(0);
}

#[test]
fn probes_run_side_by_side_and_the_worst_decides() {
    let sandbox = Sandbox::with_config(
        "probes.a = { kind = 'command', tags = ['pair'], command = 'touch a; until [ -e b ]; do sleep 0.01; done' }
         probes.b = { kind = 'command', tags = ['pair'], command = 'touch b; until [ -e a ]; do sleep 0.01; done' }
         probes.leaky = { kind = 'command', command = 'sleep 60 &' }
         probes.absent = { kind = 'command', command = ['no-such-program'] }
         probes.broken = { kind = 'command', command = 'exit 1' }",
    );
    sandbox
        .run("run --tag pair --quiet")
        .exits(0)
        .says_nothing();
    for (line, code) in [
        ("a leaky", 1),
        ("leaky absent", 3),
        ("--all", 2),
        ("leaky --fail-on failing", 0),
        ("absent --fail-on failing", 3),
        ("--all --fail-on never", 0),
    ] {
        sandbox.run(&format!("run {line}")).exits(code);
    }
    sandbox
        .run("run a broken --quiet")
        .says("FAILING  broken")
        .never_says("OK")
        .never_says("\x1b");
}

#[test]
fn a_selection_that_matches_nothing_names_the_file() {
    let sandbox = Sandbox::with_config("probes.collector = { kind = 'command', command = 'true' }");
    sandbox
        .run("run colector")
        .exits(3)
        .says("config.toml")
        .says("did you mean `collector`");
    sandbox.run("run --tag smoke").exits(3).says("config.toml");
    Sandbox::new()
        .run("run --all")
        .exits(3)
        .says("config.toml, which does not exist");
    sandbox.run("run --no-such-flag").exits(3);
}

#[test]
fn a_retry_that_passes_is_flaky() {
    let sandbox = Sandbox::with_config(
        "probes.p = { kind = 'command', command = 'test -e seen || ! touch seen', retries = 1, backoff = ['10ms'] }",
    );
    assert_eq!(
        column(&sandbox.expect("run p", "flaky")["attempts"], "reason"),
        ["exit-code", "ok"]
    );
}

#[test]
fn no_record_and_dry_run_leave_no_trace() {
    let sandbox = Sandbox::new();
    sandbox.run("run --no-record -- true").exits(0);
    sandbox
        .run("run --dry-run -- touch ran")
        .exits(0)
        .says("not run");
    sandbox.run("status").exits(0);
    assert!(!sandbox.state().exists() && !sandbox.path("ran").exists());
}
