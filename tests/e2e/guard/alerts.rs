//! A provider's outage is one message, even when the fallback has saved every call.

use simulator::{Reply, Simulator};

use super::rig::{CHAT, Providers, QUICK, Rig, large, question};
use crate::support::{serve, text, wait_until};

fn with_webhook() -> (Rig, Simulator) {
    let webhook = serve(|_| Reply::json(200, "{}"));
    let notify = format!(
        "{QUICK}\nnotify = [{{ webhook = '{}' }}]",
        webhook.base_url()
    );
    (Providers::by_model().guarded(&notify), webhook)
}

#[test]
fn an_outage_is_told_once_with_its_cost_and_only_a_large_answer_ends_it() {
    let (rig, webhook) = with_webhook();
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
    let guard = crate::support::Guard::start(sandbox);
    guard
        .post(CHAT, &[super::rig::KEY_HEADER], &large("healthy"))
        .is(200);
    guard.stop();
    let recovery = &webhook.requests()[1].json["text"];
    assert!(
        text(recovery).contains("RECOVERED guard:main"),
        "{recovery}"
    );
}

#[test]
fn bad_requests_and_strangers_page_nobody() {
    let (rig, webhook) = with_webhook();
    for _ in 0..3 {
        rig.ask("main", &question("http-400")).is(400);
        rig.guard.post(CHAT, &[], &question("http-401")).is(401);
    }
    rig.guard.stop().run("run --name other -- true").exits(0);
    assert_eq!(webhook.requests().len(), 0);
}
