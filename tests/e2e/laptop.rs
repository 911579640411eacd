//! A closed lid is not an outage. A preloaded clock simulates the sleep, which only Linux allows.
#![cfg(target_os = "linux")]

use jiff::Timestamp;

use crate::support::{CLOSED_URL, Sandbox, assert_mentions};

/// Runs a script as a probe of one second, during which the machine sleeps for an hour.
#[track_caller]
fn assert_judged_after_sleep(script: &str, reason: &str) {
    let line = format!("run --timeout 1s -- sh -c 'touch slept; {script}'");
    Sandbox::with_fake_clock("").expect(&line, reason);
}

/// The heartbeat was written just before an hour's sleep.
fn just_woken() -> Sandbox {
    let sandbox = Sandbox::with_fake_clock(
        "probes.beat = { kind = 'heartbeat', file = '~/beat', max_age = '10m' }",
    );
    sandbox.write("beat", Timestamp::now().to_string());
    // Linux does not say when it slept, so the sleep is placed between two runs.
    sandbox.sh(r#""$PR" run -- true && touch slept"#).exits(0);
    sandbox
}

#[test]
fn sleep_excuses_a_hang() {
    assert_judged_after_sleep("sleep 60", "slept");
}

#[test]
fn sleep_does_not_excuse_a_real_answer() {
    assert_judged_after_sleep("exit 1", "exit-code");
}

#[test]
fn sleep_uses_up_no_deadline() {
    assert_judged_after_sleep("sleep 0.1", "ok");
}

#[test]
fn just_after_waking_a_refused_connection_is_not_judged() {
    just_woken().expect(&format!("run --url {CLOSED_URL}"), "slept");
}

#[test]
fn a_heartbeat_does_not_age_during_a_sleep_that_an_earlier_run_noticed() {
    let sandbox = just_woken();
    sandbox.run(&format!("run --url {CLOSED_URL}"));
    assert_mentions(&sandbox.expect("run beat", "ok")["summary"], "asleep");
}
