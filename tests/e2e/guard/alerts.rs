//! A provider's outage is one message, even when the fallback has saved every call.

use serde_json::Value;
use simulator::{Reply, Simulator, wire};

use super::rig::{CHAT, KEY_HEADER, Providers, QUICK, Rig, large, question};
use crate::support::{Guard, Sandbox, Switch, serve, text, wait_until};

fn with_webhook(providers: Providers, status: u16) -> (Rig, Simulator) {
    let webhook = serve(move |_| Reply::json(status, "{}"));
    let notify = format!(
        "{QUICK}\nnotify = [{{ webhook = '{}' }}]",
        webhook.base_url()
    );
    (providers.guarded(&notify), webhook)
}

/// Each model behaves as it is named, until the provider has healed.
fn healing_when(healed: &Switch) -> Providers {
    let healed = healed.clone();
    Providers::scripted(move |request| {
        if healed.is_on() {
            wire::healthy(request)
        } else {
            simulator::by_model(request)
        }
    })
}

/// A guard tells all that is due before it stops.
fn in_a_new_guard(sandbox: Sandbox, bodies: &[Value]) -> Sandbox {
    let guard = Guard::start(sandbox);
    for body in bodies {
        guard.post(CHAT, &[KEY_HEADER], body).is(200);
    }
    guard.stop()
}

#[test]
fn an_outage_is_told_once_with_its_cost_and_only_a_large_answer_ends_it() {
    let healed = Switch::default();
    let (rig, webhook) = with_webhook(healing_when(&healed), 200);
    for _ in 0..2 {
        rig.ask("main", &large("large-hangs")).is(200);
    }
    wait_until("the alert", || webhook.requests().len() == 1);
    for body in [
        large("large-hangs"),
        large("large-hangs"),
        question("large-hangs"),
    ] {
        rig.ask("main", &body).is(200);
    }
    let sandbox = rig.guard.stop();
    let messages = webhook.requests();
    let alert = text(&messages[0].json["text"]);
    assert_eq!(messages.len(), 1);
    for part in [
        "guard:main",
        "fallbacks have cost 10.1k tokens",
        "served by the fallback spare after main: deadline",
    ] {
        assert!(alert.contains(part), "{alert}");
    }

    sandbox.run("breaker reset --force").exits(0);
    healed.turn_on();
    in_a_new_guard(sandbox, &[large("large-hangs")]);
    let recovery = &webhook.requests()[1].json["text"];
    assert!(
        text(recovery).contains("RECOVERED guard:main"),
        "{recovery}"
    );
}

#[test]
fn bad_requests_and_strangers_page_nobody() {
    let (rig, webhook) = with_webhook(Providers::by_model(), 200);
    for _ in 0..3 {
        rig.ask("main", &question("http-400")).is(400);
        rig.guard.post(CHAT, &[], &question("http-401")).is(401);
    }
    rig.guard.stop().run("run --name other -- true").exits(0);
    assert_eq!(webhook.requests().len(), 0);
}

#[test]
fn a_healthy_model_neither_hides_nor_ends_the_outage_of_another() {
    let healed = Switch::default();
    let (rig, webhook) = with_webhook(healing_when(&healed), 200);
    let bad = question("http-500");
    let good = question("healthy");
    let mut sandbox = rig.guard.stop();
    for body in [&bad, &good, &bad, &good, &bad, &good] {
        sandbox = in_a_new_guard(sandbox, std::slice::from_ref(body));
    }
    assert_eq!(webhook.requests().len(), 1);

    healed.turn_on();
    sandbox.run("breaker reset --force").exits(0);
    in_a_new_guard(sandbox, &[bad]);
    assert_eq!(webhook.requests()[1].json["event"], "recovery");
}

#[test]
fn calls_that_all_end_at_a_clients_short_timeout_are_told() {
    let (rig, webhook) = with_webhook(Providers::by_model(), 200);
    let impatient = [KEY_HEADER, "x-stainless-read-timeout: 0.2"];
    for _ in 0..2 {
        rig.guard.post(CHAT, &impatient, &question("drip")).is(424);
    }
    rig.guard.stop().run("status").exits(2);
    assert_eq!(webhook.requests().len(), 1);
}

#[test]
fn a_channel_that_fails_is_not_tried_again_with_every_call() {
    let (rig, webhook) = with_webhook(Providers::by_model(), 500);
    for _ in 0..2 {
        rig.ask("main", &question("http-402")).is(200);
    }
    wait_until("the warning", || rig.guard.log().contains("not delivered"));
    rig.ask("main", &question("http-402")).is(200);
    rig.guard.stop();
    assert_eq!(webhook.requests().len(), 1);
}
