//! A breaker opens on failures, and closes after a trial passes.

use serde_json::json;
use simulator::wire;

use super::sync_job::{breaker, breaker_events, exit_with, run_unhindered};
use crate::support::{Sandbox, number, past_run, provider_chain, serve, wait_until};

/// Three of the ten runs that count have failed. Imported runs and errors of set-up do not count.
fn at_the_threshold() -> Sandbox {
    let sandbox = Sandbox::with_config("jobs.sync.breaker = { ignore_exit_codes = [78] }");
    sandbox.import((1..20).map(|minutes| past_run("sync", "deadline", minutes)));
    run_unhindered(&sandbox, &[0, 0, 0, 0, 0, 0, 0, 1, 78, 78, 1, 1]);
    sandbox
        .run("timeout --name sync 5 no-such-program")
        .exits(127);
    sandbox
}

#[test]
fn it_stays_closed_at_thirty_percent_and_set_up_errors_do_not_count() {
    let closed = breaker(&at_the_threshold());
    assert_eq!(closed["state"], "closed");
    assert_eq!(closed["runs"], 10);
    assert_eq!(closed["to_fix"], json!({"exit-code": 2, "config": 1}));
}

#[test]
fn it_opens_above_thirty_percent_of_ten_runs() {
    let sandbox = at_the_threshold();
    run_unhindered(&sandbox, &[1]);

    let refused = exit_with(&sandbox, 0).exits(125).says("4 of 11 runs");
    assert_eq!(refused.stderr.lines().count(), 1);
    let open = breaker(&sandbox);
    assert_eq!(open["activity"], "blocked");
    assert!(number(&open["cooldown_left_ms"]) > 1_700_000, "{open}");
}

#[test]
fn variables_change_the_defaults() {
    let mut sandbox = Sandbox::with_config("jobs.sync.breaker = { min_runs = 2 }");
    sandbox.set("AGENT_CIRCUIT_BREAKER_THRESHOLD", "0.6");
    sandbox.set("AGENT_CIRCUIT_BREAKER_COOLDOWN", "2");
    run_unhindered(&sandbox, &[0, 1, 1]);
    let left = number(&breaker(&sandbox)["cooldown_left_ms"]);
    assert!((60_000..=120_000).contains(&left), "{left}");
}

#[test]
fn a_threshold_variable_that_is_no_fraction_is_refused() {
    let mut sandbox = Sandbox::with_config("jobs.sync.breaker = { min_runs = 2 }");
    sandbox.set("AGENT_CIRCUIT_BREAKER_THRESHOLD", "30");
    exit_with(&sandbox, 0).exits(125).says("a fraction");
}

#[test]
fn one_trial_gets_through_and_a_dead_one_does_not_pin_it() {
    let sandbox =
        Sandbox::with_config("jobs.sync.breaker = { consecutive = 2, cooldown = '200ms' }");
    run_unhindered(&sandbox, &[1, 1]);
    wait_until("the cooldown", || breaker(&sandbox)["state"] == "half-open");

    let trial = "timeout --name sync 60 sh -c 'echo >> trials; sleep 60'";
    let mut callers: Vec<_> = (0..6).map(|_| sandbox.start(trial)).collect();
    wait_until("all but the trial", || {
        callers.retain_mut(|caller| !caller.has_exited());
        callers.len() == 1 && !sandbox.read("trials").is_empty()
    });
    assert_eq!(sandbox.read("trials"), "\n");
    assert_eq!(breaker(&sandbox)["activity"], "working");

    drop(callers);
    run_unhindered(&sandbox, &[0, 1]);
    assert_eq!(breaker_events(&sandbox), ["opened", "recovered"]);
    assert_eq!(breaker(&sandbox)["runs"], 1);
}

#[test]
fn a_providers_breaker_counts_attempts_but_not_oversize_or_control_ones() {
    let server = serve(|request| match request.index {
        0..6 => wire::error(413, ""),
        _ => wire::error(500, ""),
    });
    let sandbox = Sandbox::with_config(&provider_chain(&server, &["m"]));
    let states = [
        "closed", "closed", "closed", "closed", "closed", "open", "open",
    ];
    for (run, state) in states.into_iter().enumerate() {
        sandbox.run("run large-context --retries 0").exits(2);
        assert_eq!(breaker(&sandbox)["state"], state, "run {run}");
    }
    sandbox.write("unit", "hi");
    sandbox.expect("call unit --out out", "blocked");
}
