//! The guard shares its breakers with the probes and with `call`.

use simulator::{Reply, Request, wire};

use super::rig::{CHAT, KEY_HEADER, Providers, QUICK, Rig, large, question};
use crate::support::{Switch, llm_probe, serve, wait_until};

fn stall_three_times(rig: &Rig, provider: &str) {
    let path = format!("/{provider}/chat/completions");
    for mut call in [0; 3].map(|_| rig.guard.begin(&path, &[KEY_HEADER], &large("large-hangs"))) {
        call.answer();
    }
}

fn healing_when(healed: &Switch) -> Providers {
    let healed = healed.clone();
    Providers::scripted(move |request: &Request| {
        if healed.is_on() {
            wire::healthy(request)
        } else {
            wire::error(500, "down")
        }
    })
}

#[test]
fn stalls_turn_away_large_requests_and_a_small_one_neither_suffers_nor_clears_them() {
    let rig = Rig::quick();
    stall_three_times(&rig, "main");
    rig.ask("main", &question("large-hangs"))
        .is(200)
        .came_from("main");
    rig.ask("main", &large("large-hangs"))
        .is(200)
        .came_from("spare");
    assert_eq!(rig.counts(), [4, 4]);
    rig.guard.stop().run("breaker status main").says("open");
}

#[test]
fn with_no_fallback_only_a_breaker_that_stalls_opened_refuses() {
    let rig = Rig::quick();
    stall_three_times(&rig, "alone");
    let before = rig.counts();
    rig.ask("alone", &large("large-hangs"))
        .is(424)
        .says("guard: blocked");
    assert_eq!(rig.counts(), before);
    for _ in 0..5 {
        rig.ask("alone", &question("http-500")).is(500);
    }
}

#[test]
fn an_impatient_client_shuts_out_no_patient_one() {
    let rig = Providers::scripted(|request| match request.index {
        0..3 => Reply::stream().hang(),
        _ => wire::healthy(request),
    })
    .guarded("guard.first_output = '2s'");
    let impatient = [KEY_HEADER, "x-stainless-read-timeout: 1"];
    let path = "/alone/chat/completions";
    for mut call in [0; 3].map(|_| rig.guard.begin(path, &impatient, &question("m"))) {
        call.answer().is(424);
    }
    rig.ask("alone", &question("m")).is(200);
}

#[test]
fn a_fallback_whose_breaker_is_open_does_not_keep_a_healed_provider_from_being_asked() {
    let healed = Switch::default();
    let mut providers = healing_when(&healed);
    providers.spare = serve(|_| Reply::stream().hang());
    let rig = providers.guarded(QUICK);
    for mut call in [0; 3].map(|_| rig.guard.begin(CHAT, &[KEY_HEADER], &question("m"))) {
        call.answer().is(424);
    }
    healed.turn_on();
    rig.ask("main", &question("m")).is(200).came_from("main");
}

#[test]
fn a_call_that_a_breaker_turned_away_says_what_opened_it() {
    let rig = Rig::quick();
    for _ in 0..2 {
        rig.ask("main", &question("http-402")).came_from("spare");
    }
    assert_eq!(rig.counts(), [1, 2]);
    rig.guard
        .stop()
        .run("show guard:main")
        .says("the provider said quota");
}

#[test]
fn a_pause_holds_while_the_call_that_met_it_waits_to_retry() {
    let limited = |_: &Request| Reply::whole(429, &[("retry-after", "10")], "slow down");
    let rig = Providers::scripted(limited).guarded("");
    let _waiting = rig.guard.begin(CHAT, &[KEY_HEADER], &question("m"));
    wait_until("the pause", || {
        let journal = rig
            .guard
            .sandbox
            .sh("cat .local/state/probe-runner/journal/*");
        journal.stdout.contains("rate-limit")
    });
    for _ in 0..3 {
        rig.ask("main", &question("m")).came_from("spare");
    }
    assert_eq!(rig.counts(), [1, 3]);
}

#[test]
fn after_the_cooldown_a_trial_closes_the_breaker() {
    let healed = Switch::default();
    let rig = healing_when(&healed).guarded(&format!("{QUICK}\nproviders.main.cooldown = '2s'"));
    for _ in 0..3 {
        rig.ask("main", &question("m")).came_from("spare");
    }
    assert_eq!(rig.counts(), [4, 3]);
    healed.turn_on();
    wait_until("the trial", || {
        rig.ask("main", &question("m"))
            .header("x-probe-runner-provider")
            == Some("main")
    });
    rig.ask("main", &question("m")).came_from("main");
    rig.guard
        .stop()
        .run("breaker log")
        .says("opened")
        .says("recovered");
}

#[test]
fn a_reset_and_a_probes_pass_each_reach_a_running_guard() {
    for command in [
        "breaker reset main --force",
        "run large-context --provider main --model m",
    ] {
        let healed = Switch::default();
        let rig = healing_when(&healed).guarded(QUICK);
        for _ in 0..2 {
            rig.ask("main", &question("m")).came_from("spare");
        }
        rig.guard.records(2);
        healed.turn_on();
        rig.guard.sandbox.run(command).exits(0);
        wait_until("the guard to see it", || {
            rig.ask("main", &question("m"))
                .header("x-probe-runner-provider")
                == Some("main")
        });
    }
}

#[test]
fn a_new_guard_knows_what_probes_have_found() {
    let providers = Providers::by_model();
    let sandbox = providers.sandbox(QUICK);
    sandbox
        .run("run large-context --provider main --model http-402")
        .exits(2);
    let rig = providers.guarded_in(sandbox);
    rig.ask("main", &question("http-402")).came_from("spare");
    assert_eq!(rig.counts(), [1, 1]);
}

#[test]
fn a_client_that_leaves_cancels_its_request_and_blames_nobody() {
    let rig = Providers::scripted(|_| Reply::stream().hang()).guarded("");
    let calls = [0; 3].map(|_| rig.guard.begin(CHAT, &[KEY_HEADER], &question("m")));
    wait_until("the requests", || rig.counts() == [3, 0]);
    drop(calls);
    rig.guard.records(3);
    let sandbox = rig.guard.stop();
    assert_eq!(sandbox.reasons(), ["interrupted"; 3]);
    sandbox.run("breaker status main").says("closed");
    sandbox.run("status").exits(0);
}

#[test]
fn a_probe_refuses_to_go_through_the_guard() {
    let rig = Rig::quick();
    let through = format!("http://{}/main", rig.guard.address);
    let line = llm_probe(&rig.main, "m").replace(&rig.main.base_url(), &through);
    rig.guard
        .sandbox
        .run(&line)
        .exits(3)
        .says("at its own address");
}

#[test]
fn call_reads_the_guards_failure_back_as_its_reason() {
    let rig = Rig::quick();
    rig.guard.sandbox.write("unit", "hello");
    let line = format!(
        "call unit --out out --base-url http://{}/alone --model cut-text --retries 0",
        rig.guard.address
    );
    rig.guard.sandbox.expect(&line, "cut");
}
