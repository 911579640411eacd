//! Breakers, `preflight`, and the gates of a named job.

use serde_json::{Value, json};

use crate::history::import;
use crate::support::*;

fn job(sandbox: &Sandbox, code: i32) -> Finished {
    sandbox.run(&format!("timeout --name sync 30 sh -c 'exit {code}'"))
}

fn state(sandbox: &Sandbox) -> Value {
    sandbox.run("breaker status --format json").exits(0).json()
}

fn events(sandbox: &Sandbox) -> Vec<String> {
    sandbox
        .run("breaker log --format json")
        .json_lines()
        .iter()
        .rev()
        .map(|event| text(&event["event"]).to_owned())
        .collect()
}

#[test]
fn it_opens_above_thirty_percent_of_ten_runs_and_set_up_errors_do_not_count() {
    let sandbox = Sandbox::with_config("jobs.sync.breaker = { ignore_exit_codes = [78] }");
    import(
        &sandbox,
        (1..20).map(|minutes| past_run("sync", "deadline", minutes)),
    );
    [0, 0, 0, 0, 0, 0, 0, 1, 78, 78, 1, 1]
        .into_iter()
        .for_each(|code| _ = job(&sandbox, code).exits(code));
    sandbox
        .run("timeout --name sync 5 no-such-program")
        .exits(127);
    let closed = state(&sandbox);
    assert_eq!(
        (&closed["state"], &closed["runs"], &closed["to_fix"]),
        (
            &json!("closed"),
            &json!(10),
            &json!({"exit-code": 2, "config": 1})
        )
    );
    job(&sandbox, 1).exits(1);
    assert_eq!(
        job(&sandbox, 0)
            .exits(125)
            .says("4 of 11 runs")
            .stderr
            .lines()
            .count(),
        1
    );
    assert!(
        state(&sandbox)["activity"] == "blocked"
            && state(&sandbox)["cooldown_left_ms"].as_u64() > Some(1_700_000)
    );
}

#[test]
fn variables_change_the_defaults() {
    let mut sandbox = Sandbox::with_config("jobs.sync.breaker = { min_runs = 2 }");
    sandbox.set("AGENT_CIRCUIT_BREAKER_THRESHOLD", "0.6");
    sandbox.set("AGENT_CIRCUIT_BREAKER_COOLDOWN", "2");
    [0, 1, 1]
        .into_iter()
        .for_each(|code| _ = job(&sandbox, code).exits(code));
    assert!((60_000..=120_000).contains(&state(&sandbox)["cooldown_left_ms"].as_u64().unwrap()));
    sandbox.set("AGENT_CIRCUIT_BREAKER_THRESHOLD", "30");
    job(&sandbox, 0).exits(125).says("a fraction");
}

#[test]
fn one_trial_gets_through_and_a_dead_one_does_not_pin_it() {
    let sandbox =
        Sandbox::with_config("jobs.sync.breaker = { consecutive = 2, cooldown = '200ms' }");
    (0..2).for_each(|_| _ = job(&sandbox, 1).exits(1));
    wait_until("the cooldown", || state(&sandbox)["state"] == "half-open");
    let mut callers: Vec<_> = (0..6)
        .map(|_| sandbox.start("timeout --name sync 60 sh -c 'echo >> trials; sleep 60'"))
        .collect();
    wait_until("all but the trial", || {
        callers.retain_mut(|caller| caller.child.try_wait().unwrap().is_none());
        callers.len() == 1 && !sandbox.read("trials").is_empty()
    });
    assert_eq!(
        (
            sandbox.read("trials").as_str(),
            text(&state(&sandbox)["activity"])
        ),
        ("\n", "working")
    );
    drop(callers);
    job(&sandbox, 0).exits(0);
    job(&sandbox, 1).exits(1);
    assert_eq!(
        (
            events(&sandbox).join(" ").as_str(),
            &state(&sandbox)["runs"]
        ),
        ("opened recovered", &json!(1))
    );
}

#[test]
fn reset_clears_only_what_it_should() {
    let sandbox = Sandbox::with_config("jobs.sync.breaker = { consecutive = 1 }");
    job(&sandbox, 1).exits(1);
    sandbox
        .run("breaker reset")
        .exits(0)
        .says("skipped")
        .says("--force");
    sandbox
        .run("breaker reset --force --dry-run")
        .exits(0)
        .says("would be reset");
    job(&sandbox, 0).exits(125);
    sandbox
        .run("breaker reset synk")
        .exits(3)
        .says("did you mean `sync`");
    sandbox
        .run("breaker reset sync --force --reason 'disk replaced'")
        .exits(0);
    job(&sandbox, 0).exits(0);
    sandbox.run("breaker log").says("disk replaced");
    assert_eq!(events(&sandbox), ["opened", "reset"]);
}

#[test]
fn cleanup_takes_old_failures_out_of_summaries_but_not_out_of_history() {
    let sandbox = Sandbox::new();
    import(
        &sandbox,
        [
            past_run("a", "deadline", 2000),
            past_run("a", "deadline", 20),
        ],
    );
    let failing =
        || sandbox.run("history --summary --format json").json()["probes"][0]["failing"].as_u64();
    sandbox
        .run("breaker reset --cleanup-tasks --dry-run")
        .says("1 failed run");
    assert_eq!(failing(), Some(2));
    sandbox.run("breaker reset --cleanup-tasks").exits(0);
    assert_eq!(
        (failing(), &sandbox.history()[1]["details"]["cancelled"]),
        (Some(1), &json!(true))
    );
}

#[test]
fn a_providers_breaker_counts_attempts_but_not_oversize_or_control_ones() {
    let server =
        serve(|request| simulator::wire::error(if request.index < 6 { 413 } else { 500 }, ""));
    let sandbox = Sandbox::with_config(&crate::call_policy::chain(&server, &["m"]));
    for expected in [
        "closed", "closed", "closed", "closed", "closed", "open", "open",
    ] {
        sandbox.run("run large-context --retries 0").exits(2);
        assert_eq!(state(&sandbox)["state"], expected);
    }
    sandbox.write("unit", "hi");
    sandbox.expect("call unit --out out", "blocked");
}

#[test]
fn preflight_and_timeout_apply_the_same_gates() {
    let sandbox = Sandbox::with_config(
        "probes.source = { kind = 'command', cwd = '~', command = 'echo >> probed; test -e up' }
         jobs.old = { needs = ['source'], superseded_by = 'sync' }
         jobs.sync = { needs = ['source'], breaker.consecutive = 1, expect.min.'new=(\\d+)' = 1 }",
    );
    sandbox
        .run("preflight old")
        .exits(2)
        .says("superseded by sync");
    sandbox
        .run("timeout --name old 5 touch ran")
        .exits(125)
        .says("superseded");
    assert!(!sandbox.path("probed").exists());
    sandbox
        .run("preflight sync")
        .exits(2)
        .says("NO    needs source");
    sandbox
        .run("timeout --name sync 5 touch ran")
        .exits(125)
        .says("needs source");
    assert!(!sandbox.path("ran").exists());
    sandbox.write("up", "");
    sandbox
        .run("preflight sync")
        .exits(0)
        .says("Safe to enable sync");
    sandbox.run("preflight").exits(0);
    sandbox
        .sh("echo new=2 | \"$PR\" timeout --name sync 5 cat > log")
        .exits(0);
    assert_eq!(sandbox.read("log"), "new=2\n");
    sandbox
        .run("timeout --name sync 5 echo 30/30 ok new=0")
        .exits(1)
        .says("30/30 ok");
    assert_eq!(sandbox.history()[0]["class"], "false-health");
    sandbox
        .run("preflight sync")
        .exits(2)
        .says("NO    breaker sync")
        .says("recent failure");
    sandbox.run("preflight unheard-of").exits(3);
}
