//! A probe of the `command` kind is judged by how it ends and by what it prints, and `run` selects
//! and reports probes.

use serde_json::{Value, json};

use crate::support::{Sandbox, column, name_case, text};

const COLLECTOR: &str = r"
    [probes.collector]
    kind = 'command'
    command = 'cat ~/said'
    [probes.collector.expect]
    exit_code = 0
    matches = 'Done'
    not_matches = 'Traceback'
    min = { 'new_articles=(\d+)' = 1 }
";

/// `a` and `b` each wait for the other, so they pass only if they run side by side.
const MIXED: &str = "
    probes.leaky = { kind = 'command', command = 'sleep 60 &' }
    probes.absent = { kind = 'command', command = ['no-such-program'] }
    probes.broken = { kind = 'command', command = 'exit 1' }
    [probes.a]
    kind = 'command'
    tags = ['pair']
    command = 'touch a; until [ -e b ]; do sleep 0.01; done'
    [probes.b]
    kind = 'command'
    tags = ['pair']
    command = 'touch b; until [ -e a ]; do sleep 0.01; done'
";

/// Once the pair has met, each of the two passes alone.
fn after_the_pair_has_met() -> Sandbox {
    let sandbox = Sandbox::with_config(MIXED);
    sandbox.run("run --tag pair").exits(0);
    sandbox
}

#[test]
fn thirty_of_thirty_with_nothing_fetched_is_false_health() {
    let sandbox = Sandbox::with_config(COLLECTOR);
    let padding = "x".repeat(2 << 20);
    for said in [
        "Done: 30/30 ok, 0 err, new_articles=0",
        "Done: new_articles=4\nDone: new_articles=0",
        "Done",
        &format!("{padding}Traceback{padding}Done new_articles=1"),
    ] {
        name_case(format!("{said:.60}"));
        sandbox.write("said", said);
        let record = sandbox.expect("run collector", "expectation");
        assert_eq!(record["class"], "false-health");
    }
}

#[test]
fn the_last_number_that_is_printed_counts() {
    let sandbox = Sandbox::with_config(COLLECTOR);
    sandbox.write("said", "Done: new_articles=0\nDone: new_articles=4");
    let record = sandbox.expect("run collector", "ok");
    assert_eq!(record["class"], Value::Null);
}

#[test]
fn an_exit_code_is_recorded() {
    let record = Sandbox::new().expect("run -- sh -c 'exit 7'", "exit-code");
    assert_eq!(
        record["process"],
        json!({"exit_code": 7, "signal": null, "leaked": 0, "cleanup": "confirmed"})
    );
}

#[test]
fn a_death_by_signal_is_recorded() {
    let record = Sandbox::new().expect("run -- sh -c 'kill -KILL $$'", "signal");
    assert_eq!(record["process"]["signal"], "KILL");
}

#[test]
fn the_deadline_sends_term() {
    let record = Sandbox::new().expect("run --timeout 200ms -- sleep 60", "deadline");
    assert_eq!(record["process"]["signal"], "TERM");
}

#[test]
fn a_clean_exit_after_the_deadline_is_still_a_deadline() {
    let line = r#"run --timeout 500ms -- sh -c 'trap "exit 0" TERM; sleep 60 & wait'"#;
    let record = Sandbox::new().expect(line, "deadline");
    assert_eq!(record["process"]["exit_code"], 0);
}

#[test]
fn a_missing_program_is_a_mistake_and_has_no_process() {
    let record = Sandbox::new().expect("run -- no-such-program", "config");
    assert_eq!(record["process"], Value::Null);
}

#[test]
fn a_leak_beside_a_failure_is_a_warning() {
    let record = Sandbox::new().expect("run -- sh -c 'sleep 60 & exit 1'", "exit-code");
    assert_eq!(record["details"]["warnings"], json!(["leaked"]));
    assert_eq!(record["process"]["leaked"], 1);
}

#[test]
fn stored_output_is_a_head_and_a_tail() {
    let record = Sandbox::new().expect("run --expect '^50000$' -- seq 100000", "ok");
    let stdout = text(&record["output"]["stdout"]);
    assert!(stdout.starts_with("1\n2\n"));
    assert!(stdout.ends_with("\n100000\n"));
    assert!(stdout.len() < 9000);
    assert_eq!(record["output"]["truncated"], true);
}

#[test]
fn a_probe_has_no_terminal_input_or_stray_descriptor() {
    let script = r#"echo typed | "$PR" run -- sh -c '! read line && ! (: >&7) 2>/dev/null' 7>&1"#;
    Sandbox::new().sh(script).exits(0);
}

#[test]
fn probes_run_side_by_side() {
    Sandbox::with_config(MIXED)
        .run("run --tag pair --quiet")
        .exits(0)
        .says_nothing();
}

#[test]
fn the_worst_probe_decides_the_exit_code() {
    let sandbox = after_the_pair_has_met();
    for (line, code) in [
        ("run a leaky", 1),
        ("run leaky absent", 3),
        ("run --all", 2),
        ("run leaky --fail-on failing", 0),
        ("run absent --fail-on failing", 3),
        ("run --all --fail-on never", 0),
    ] {
        sandbox.run(line).exits(code);
    }
}

#[test]
fn quiet_prints_only_what_is_wrong() {
    after_the_pair_has_met()
        .run("run a broken --quiet")
        .says("FAILING  broken")
        .never_says("OK")
        .never_says("\x1b");
}

#[test]
fn a_misspelt_probe_gets_a_suggestion_and_the_name_of_the_file() {
    Sandbox::with_config(COLLECTOR)
        .run("run colector")
        .exits(3)
        .says("config.toml")
        .says("did you mean `collector`");
}

#[test]
fn a_tag_that_matches_nothing_names_the_file() {
    Sandbox::with_config(COLLECTOR)
        .run("run --tag smoke")
        .exits(3)
        .says("config.toml");
}

#[test]
fn running_all_with_no_configuration_names_the_missing_file() {
    Sandbox::new()
        .run("run --all")
        .exits(3)
        .says("config.toml, which does not exist");
}

#[test]
fn an_unknown_flag_exits_as_could_not_tell() {
    Sandbox::with_config(COLLECTOR)
        .run("run --no-such-flag")
        .exits(3);
}

#[test]
fn a_retry_that_passes_is_flaky() {
    let sandbox = Sandbox::with_config(
        "[probes.p]
         kind = 'command'
         command = 'test -e seen || ! touch seen'
         retries = 1
         backoff = ['10ms']",
    );
    let record = sandbox.expect("run p", "flaky");
    assert_eq!(column(&record["attempts"], "reason"), ["exit-code", "ok"]);
}

#[test]
fn no_record_dry_run_and_status_leave_no_trace() {
    let sandbox = Sandbox::new();
    sandbox.run("run --no-record -- true").exits(0);
    sandbox
        .run("run --dry-run -- touch ran")
        .exits(0)
        .says("not run");
    sandbox.run("status").exits(0);
    assert!(!sandbox.state().exists());
    assert!(!sandbox.has("ran"));
}
