//! The guard says what is wrong with its set-up, and finds providers where probes do.

use std::net::TcpListener;

use super::rig::{Providers, QUICK, Rig, question};
use crate::support::{Guard, Sandbox, serve_by_model, write_hermes_home};

#[test]
fn it_does_not_start_without_a_provider_a_free_port_or_loopback() {
    Sandbox::new()
        .run("guard --listen 0")
        .exits(3)
        .says("no provider to guard");
    let rig = Rig::quick();
    let sandbox = &rig.guard.sandbox;
    sandbox
        .run(&format!("guard --listen {}", rig.guard.address))
        .exits(3)
        .says("cannot listen on");
    sandbox
        .run("guard --listen 0.0.0.0:0")
        .exits(3)
        .says("only on loopback");
}

#[test]
fn a_mistake_in_its_table_stops_the_guard_and_nothing_else() {
    for table in [
        "[guard]\nfirst_output = 'soon'",
        "[guard]\nlisten = ",
        "[gaurd]\ntimeout = '1m'",
    ] {
        let sandbox = Providers::by_model().sandbox(&format!(
            "probes.p = {{ kind = 'command', command = 'true' }}\n{table}"
        ));
        sandbox
            .run("guard --listen 0")
            .exits(3)
            .says("config.toml, line");
        sandbox.run("run p").exits(0);
    }
}

#[test]
fn a_provider_at_the_guards_own_address_is_refused() {
    let port = TcpListener::bind("127.0.0.1:0")
        .unwrap()
        .local_addr()
        .unwrap()
        .port();
    let sandbox = Sandbox::with_config(&format!(
        "providers.main.base_url = 'http://localhost:{port}/main'"
    ));
    let guard = Guard::start_after(&format!("set -- --listen {port}"), sandbox);
    guard
        .post("/main/chat/completions", &[], &question("m"))
        .is(424)
        .says("this guard's own");
}

#[test]
fn the_providers_of_a_hermes_home_are_served() {
    let server = serve_by_model();
    let sandbox = Sandbox::new();
    write_hermes_home(&sandbox, &server);
    let guard = Guard::start(sandbox);
    guard
        .post("/ark/chat/completions", &[], &question("m"))
        .is(200)
        .came_from("ark");
}

#[test]
fn a_call_is_not_held_until_a_short_watchdog_of_hermess() {
    let server = serve_by_model();
    let mut sandbox = Sandbox::new();
    write_hermes_home(&sandbox, &server);
    sandbox.set("HERMES_CRON_TIMEOUT", "1");
    let guard = Guard::start(sandbox);
    guard
        .post("/ark/chat/completions", &[], &question("drip"))
        .is(424);
    let allowed = guard.records(1)[0]["attempts"][0]["timeout_ms"].as_u64();
    assert!(allowed.is_some_and(|milliseconds| milliseconds <= 900));
}

#[test]
fn check_says_which_fallbacks_the_guard_passes_over() {
    let sandbox =
        Providers::by_model().sandbox(&format!("{QUICK}\nproviders.spare.api = 'messages'"));
    sandbox
        .run("check")
        .exits(0)
        .says("passes over its fallback spare, which speaks messages and not chat");
}

#[test]
fn check_doubts_a_provider_that_only_the_guard_would_reach() {
    let sandbox = Providers::by_model().sandbox("providers.typo.base_url = 'htp://host/v1'");
    sandbox
        .run("check")
        .exits(1)
        .says("provider typo: base_url is not a valid address");
}

#[test]
fn check_shows_a_key_that_a_scheduled_guard_would_lack() {
    let sandbox = Providers::by_model().sandbox("");
    sandbox.run("check").exits(0);
    sandbox
        .run("check --cron")
        .exits(1)
        .says("under cron, provider main")
        .says("MAIN_KEY");
}

#[test]
fn schedule_keeps_it_running_for_as_long_as_a_call_may_take() {
    let sandbox = Providers::by_model().sandbox("providers.spare.guard.timeout = '20m'");
    sandbox
        .run("schedule --guard")
        .exits(3)
        .says("--for launchd");
    sandbox
        .run("schedule --guard --for systemd")
        .says("Restart=always")
        .says("TimeoutStopSec=1220s");
    sandbox
        .run("schedule --guard --for launchd --out agents")
        .exits(0)
        .says("launchctl bootstrap");
    sandbox
        .run("schedule --for launchd --out agents")
        .never_says("earlier schedule");
    let read = "import plistlib; agent = plistlib.load(open('agents/probe-runner-guard.plist', 'rb')); \
                print(agent['KeepAlive'], agent['ExitTimeOut'], agent['ProgramArguments'][1])";
    sandbox
        .sh(&format!("/usr/bin/python3 -c \"{read}\""))
        .says("True 1220 guard");
}
