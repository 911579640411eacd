//! What follows each ending depends on whether there is a fallback.

use serde_json::json;
use simulator::{Reply, Request, wire};

use super::rig::{ANSWER, CHAT, KEY_HEADER, Providers, QUICK, Rig, question, streamed};
use crate::support::{CLOSED_URL, Guard, column, name_case, text};

fn refuse(request: &Request) -> Reply {
    match text(&request.json["model"]) {
        "long-wait" => Reply::whole(429, &[("retry-after", "16")], "slow down"),
        "short-wait" => Reply::whole(429, &[("retry-after", "0")], "slow down"),
        "too-large" => wire::error(400, "maximum context length exceeded"),
        _ => simulator::by_model(request),
    }
}

#[test]
fn each_ending_takes_as_many_requests_as_the_policy_says() {
    // Each case is a model, the requests to it before the fallback, and its status if there is none.
    let cases = [
        ("http-503", 2, 503),
        ("short-wait", 2, 429),
        ("long-wait", 1, 429),
        ("http-402", 1, 402),
        ("http-401", 1, 401),
        ("empty", 2, 200),
    ];
    for (model, requests, status) in cases {
        name_case(model);
        let rig = Providers::scripted(refuse).guarded(QUICK);
        rig.ask("main", &question(model)).is(200).came_from("spare");
        assert_eq!(rig.counts(), [requests, 1]);
        rig.ask("alone", &question(model))
            .is(status)
            .came_from("alone")
            .never_says("probe-runner guard");
        assert_eq!(rig.counts(), [requests + 1, 1]);
    }
}

#[test]
fn what_the_client_can_mend_reaches_it_unchanged() {
    let rig = Providers::scripted(refuse).guarded(QUICK);
    rig.ask("main", &question("too-large"))
        .is(400)
        .says("maximum context length");
    rig.ask("main", &question("http-404"))
        .is(404)
        .says("simulated failure");
    assert_eq!(rig.counts(), [2, 0]);
}

#[test]
fn a_providers_own_wait_reaches_a_client_that_owns_the_retry() {
    let rig = Providers::scripted(refuse).guarded(QUICK);
    let answer = rig.ask("alone", &question("long-wait"));
    assert_eq!(answer.header("retry-after"), Some("16"));
    assert_eq!(answer.body, "slow down");
}

#[test]
fn a_stall_goes_to_the_fallback_at_once() {
    let rig = Rig::quick();
    rig.ask("main", &question("hang")).is(200);
    assert_eq!(rig.counts(), [1, 1]);
}

#[test]
fn with_no_fallback_a_silent_thinker_gets_twice_as_long() {
    let think = |request: &Request| {
        let thought = std::time::Duration::from_millis(1400);
        Reply::default().pause(thought).then(wire::healthy(request))
    };
    let rig = Providers::scripted(think).guarded(QUICK);
    rig.ask("alone", &question("m")).is(200).says(ANSWER);
    assert_eq!(
        column(&rig.guard.records(1)[0]["attempts"], "reason"),
        ["deadline", "ok"]
    );
}

#[test]
fn a_provider_that_cannot_be_reached_is_tried_twice() {
    let providers = Providers::by_model();
    let sandbox = providers.sandbox(QUICK);
    sandbox.configure(
        &providers
            .configuration(QUICK)
            .replace(&providers.main.base_url(), CLOSED_URL),
    );
    let guard = Guard::start(sandbox);
    guard.post(CHAT, &[KEY_HEADER], &question("m")).is(200);
    assert_eq!(
        column(&guard.records(1)[0]["attempts"], "reason"),
        ["connect", "connect", "ok"]
    );
}

#[test]
fn when_the_fallback_fails_too_the_client_is_told_not_to_retry() {
    let mut providers = Providers::by_model();
    providers.spare = crate::support::serve(|_| wire::error(401, "the spare's key is wrong"));
    let rig = providers.guarded(QUICK);
    rig.ask("main", &question("http-503"))
        .is(424)
        .says("guard: overloaded")
        .says("spare: auth");
}

#[test]
fn a_fallback_with_a_short_context_is_left_for_the_next() {
    let providers = Providers::by_model();
    let short = format!(
        "providers.short = {{ base_url = '{}', model = 'http-413' }}",
        providers.spare.base_url()
    );
    let sandbox = providers.sandbox("");
    let configuration = providers.configuration(&short);
    sandbox.configure(&configuration.replace("['spare']", "['short', 'spare']"));
    let rig = providers.guarded_in(sandbox);
    rig.ask("main", &question("http-402"))
        .is(200)
        .came_from("spare");
    assert_eq!(rig.counts(), [1, 2]);
}

#[test]
fn a_fallback_on_another_wire_or_without_the_stored_state_is_passed_over() {
    let rig = Providers::by_model().guarded(&format!("{QUICK}\nproviders.spare.api = 'responses'"));
    rig.ask("main", &question("cut-text")).is(424);
    let continued = json!({ "model": "cut-tool-call", "previous_response_id": "resp_1" });
    rig.guard
        .post("/main/responses", &[KEY_HEADER], &continued)
        .is(424);
    assert_eq!(rig.counts(), [4, 0]);
}

#[test]
fn the_total_ends_a_call_whose_output_still_flows_and_blames_nobody() {
    let rig = Providers::by_model().guarded("guard.timeout = '1s'");
    rig.ask("main", &streamed("slow-60"))
        .is(424)
        .says("guard: deadline");
    let skips = &rig.guard.records(1)[0]["attempts"][0]["skips"];
    assert_eq!(*skips, json!({ "breaker": true, "alerts": true }));
}

#[test]
fn a_fallback_is_used_only_up_to_its_ceiling_even_after_a_restart() {
    let rig = Providers::by_model().guarded("providers.spare.guard.tokens_per_day = 45");
    rig.ask("main", &question("http-402")).is(200);
    rig.ask("main", &question("http-402")).is(402);
    let guard = Guard::start(rig.guard.stop());
    guard
        .post(CHAT, &[KEY_HEADER], &question("http-401"))
        .is(401);
    assert_eq!(rig.spare.requests().len(), 1);
    guard
        .stop()
        .run("show guard:main")
        .says("spare has reached its 45 tokens a day");
}
