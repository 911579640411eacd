//! A fault that may pass is retried, and then the fallbacks are tried.

use simulator::{Reply, wire};

use super::quick_probe::with_chain;
use crate::support::{column, items, number, serve, serve_by_model};

const FALLING_BACK: &str = "use_fallback = true\nattempt_timeout = '1s'";

fn overloaded() -> Reply {
    Reply::whole(503, &[("x-request-id", "req-7")], "")
}

#[test]
fn a_passing_fault_is_retried_twice_and_each_attempt_is_logged() {
    let server = serve(|request| match request.index {
        0..5 => overloaded(),
        _ => wire::healthy(request),
    });
    let sandbox = with_chain(&server, &["m"], "");
    sandbox
        .run("run large-context -v")
        .exits(2)
        .says("attempt=3")
        .says("request_id=\"req-7\"")
        .says("timeout_ms=90000")
        .says("model=\"m\"")
        .never_says("attempt=4");

    // Two faults are left, so the next run passes at its last attempt.
    let record = sandbox.expect("run large-context", "flaky");
    assert_eq!(
        column(&record["attempts"], "reason"),
        ["overloaded", "overloaded", "ok"]
    );
}

#[test]
fn retry_after_is_honoured() {
    let server = serve(|request| match request.index {
        0 => Reply::whole(429, &[("retry-after", "0.7")], ""),
        _ => wire::healthy(request),
    });
    let record = with_chain(&server, &["m"], "").expect("run large-context", "flaky");
    assert!(number(&record["duration_ms"]) >= 700, "{record:#}");
}

#[test]
fn a_retry_after_that_does_not_fit_ends_the_run() {
    let server = serve(|_| Reply::whole(429, &[("retry-after", "3600")], ""));
    let record = with_chain(&server, &["m"], "").expect("run large-context", "rate-limit");
    assert_eq!(items(&record["attempts"]).len(), 1);
}

#[test]
fn the_chain_is_tried_in_order_on_a_hang_as_on_an_error_and_from_the_top_each_run() {
    let server = serve_by_model();
    let sandbox = with_chain(&server, &["hang", "http-402", "healthy"], FALLING_BACK);
    for _ in 0..2 {
        let record = sandbox.expect("run large-context", "fallback");
        assert_eq!(
            column(&record["attempts"], "provider"),
            ["p0", "p0", "p1", "p2"]
        );
    }
}

#[test]
fn a_tight_timeout_gives_up_a_retry_to_reach_the_fallbacks() {
    let server = serve_by_model();
    let sandbox = with_chain(&server, &["hang", "http-402", "healthy"], FALLING_BACK);
    let record = sandbox.expect("run large-context --timeout 2500ms", "fallback");
    assert_eq!(column(&record["attempts"], "provider"), ["p0", "p1", "p2"]);
}

#[test]
fn a_probe_tests_only_the_provider_that_it_names() {
    let server = serve_by_model();
    with_chain(&server, &["http-401", "healthy"], "").expect("run large-context", "auth");
}
