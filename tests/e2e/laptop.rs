//! A closed lid is not an outage. The sleep is simulated by a preloaded clock, which only Linux allows.
#![cfg(target_os = "linux")]

use crate::support::*;

pub fn sleepy(configuration: &str) -> Sandbox {
    static LIBRARY: std::sync::LazyLock<std::path::PathBuf> =
        std::sync::LazyLock::new(|| compile("nap", &["-shared", "-fPIC"]));
    let mut sandbox = Sandbox::with_config(configuration);
    sandbox.set("LD_PRELOAD", LIBRARY.display());
    sandbox
}

#[test]
fn sleep_excuses_a_hang_but_not_a_real_answer_and_uses_no_deadline() {
    for (script, reason) in [
        ("sleep 60", "slept"),
        ("exit 1", "exit-code"),
        ("sleep 0.1", "ok"),
    ] {
        sleepy("").expect(
            &format!("run --timeout 1s -- sh -c 'touch slept; {script}'"),
            reason,
        );
    }
}

#[test]
fn just_after_waking_a_refused_connection_is_not_judged_and_a_heartbeat_has_not_aged() {
    let sandbox = sleepy("probes.beat = { kind = 'heartbeat', file = '~/beat', max_age = '10m' }");
    sandbox.write("beat", jiff::Timestamp::now().to_string());
    // Linux does not say when it slept, so the sleep is placed between two runs.
    sandbox.sh("\"$PR\" run -- true && touch slept").exits(0);
    sandbox.expect(&format!("run --url {CLOSED_URL}"), "slept");
    assert_mentions(&sandbox.expect("run beat", "ok")["summary"], "asleep");
}
