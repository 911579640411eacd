use proptest::prelude::*;

use super::{Complaint, Diagnosis, classify};
use crate::reason::Reason::{
    self, Auth, Config, HttpStatus, Overloaded, Quota, RateLimit, ServerError, TooLarge,
};

/// A status of 200 stands for none.
fn diagnose(status: u16, text: &str) -> Diagnosis {
    let complaint = Complaint {
        status: (status >= 400).then_some(status),
        text,
        ..Complaint::default()
    };
    classify(&complaint, jiff::Timestamp::UNIX_EPOCH)
}

fn assert_reasons(cases: &[(u16, &str, Reason)]) {
    for &(status, text, wanted) in cases {
        assert_eq!(diagnose(status, text).reason, wanted, "{status} {text}");
    }
}

#[test]
fn the_words_outrank_the_status() {
    assert_reasons(&[
        (
            429,
            "Exceeded token rate limit. Retry after 6 seconds. See https://x.test/quotaincrease",
            RateLimit,
        ),
        (
            429,
            "Quota exceeded for GenerateRequestsPerMinute",
            RateLimit,
        ),
        (429, "Throttling.RateQuota", RateLimit),
        (429, "Rate limit reached on tokens per day", Quota),
        (429, "Your plan has expired", Quota),
        (500, "the balance is insufficient", Quota),
        (403, "Your team doesn't have any credits yet", Quota),
        (400, "Not enough credits", Quota),
        (400, "Prompt exceeds max length", TooLarge),
        (400, "Too many input tokens", TooLarge),
        (
            422,
            "`inputs` tokens + `max_new_tokens` must be <= 8192",
            TooLarge,
        ),
        (
            500,
            "the request exceeds the available context size",
            TooLarge,
        ),
        (400, "APIKeyExpired", Auth),
        (200, "账户余额不足，请处理", Quota),
    ]);
}

#[test]
fn a_fault_of_the_server_may_borrow_any_word() {
    assert_reasons(&[
        (503, "Failover due to upstream error", Overloaded),
        (200, "Failover due to upstream error", ServerError),
        (502, "The load balancer could not be reached", ServerError),
        (200, "The load balancer could not be reached", ServerError),
        (500, "control plane lease expired", ServerError),
        (500, "could not load balance: no upstream", ServerError),
        (500, "retry budget exhausted", ServerError),
        (200, "retry budget exhausted", ServerError),
        (500, "Disk quota exceeded", ServerError),
        (200, "Disk quota exceeded", ServerError),
        (500, "quota service could not be reached", ServerError),
        (500, "the nightly compaction is overdue", ServerError),
        (500, "subscription to the event bus expired", ServerError),
        (500, "billing service timed out", ServerError),
        (500, "rate limit service is down", ServerError),
        (500, "content filter backend crashed", ServerError),
        (500, "could not allocate the context window", ServerError),
        (500, "context deadline exceeded", ServerError),
        (500, "worker (1008) crashed", ServerError),
        (500, "Upstream model error, please retry", ServerError),
        (500, "the upper daylight zone is down", ServerError),
        (
            503,
            "authentication service temporarily unavailable",
            Overloaded,
        ),
        (
            504,
            "upstream timed out after 3 retries per minute",
            ServerError,
        ),
        (
            200,
            "No backend available to balance the request",
            ServerError,
        ),
        (200, "Internal error. No credits were charged.", ServerError),
        (
            500,
            "Moderation service rejected the connection",
            ServerError,
        ),
        (503, "content filter service stopped responding", Overloaded),
        (
            500,
            "websocket closed: policy violation (1008)",
            ServerError,
        ),
    ]);
}

#[test]
fn a_word_in_passing_does_not_explain_a_refusal() {
    assert_reasons(&[
        (400, "context deadline exceeded", Config),
        (400, "the accredited field is not enough", Config),
        (400, "the field is case-insensitive content", Config),
        (
            400,
            "[{'msg': 'Field required', 'input': 'our quota report'}]",
            Config,
        ),
        (
            400,
            "max_tokens is too large: at most 8192 completion tokens",
            Config,
        ),
        (
            401,
            "Invalid API key. Check your key and billing details",
            Auth,
        ),
        (
            403,
            "<!DOCTYPE html><title>Access denied</title>",
            HttpStatus,
        ),
        (
            429,
            "Rate limit reached per min. Try again in 20s, or add a payment method",
            RateLimit,
        ),
        (429, "请求过于频繁，或充值提升速率", RateLimit),
        (
            403,
            "The account is suspended for violating our usage policy",
            Auth,
        ),
        (400, "Prompt exceeded the token budget of 8192", TooLarge),
        (429, "Too many tokens, please wait", RateLimit),
        (
            429,
            "Slow down. For higher limits, buy more credits",
            RateLimit,
        ),
    ]);
}

#[test]
fn a_stated_wait_outranks_the_name_of_the_limit() {
    for (text, seconds, wanted) in [
        (
            "Rate limit reached on tokens per day. Try again in 50 seconds",
            50,
            RateLimit,
        ),
        (
            "Daily limit reached, try again in 9m38.016s.",
            578,
            RateLimit,
        ),
        ("Quota exceeded. Please retry in 21.5s", 21, RateLimit),
        (
            "Usage limit reached. It resets in 2 hours 5 minutes",
            7500,
            Quota,
        ),
        (
            "Rate limit exceeded. Please retry after 86400 seconds.",
            86_400,
            Quota,
        ),
        ("Rate limit exceeded. Try again in 200ms", 0, RateLimit),
        ("已达到使用上限，请30秒后重试", 30, RateLimit),
        ("Insufficient balance. Try again in 5 seconds", 5, Quota),
    ] {
        let diagnosis = diagnose(429, text);
        assert_eq!(diagnosis.reason, wanted, "{text}");
        assert_eq!(diagnosis.wait.unwrap().as_secs(), seconds, "{text}");
    }
}

#[test]
fn a_number_with_no_unit_of_time_is_no_wait() {
    let diagnosis = diagnose(200, "try again in 3 more ways, or wait 2 steps");
    assert_eq!(diagnosis.wait, None);
}

proptest! {
    #![proptest_config(ProptestConfig::with_cases(64))]

    #[test]
    fn a_phrase_inside_longer_words_means_nothing(
        phrase in prop::sample::select(vec![
            "overdue", "insufficient balance", "overloaded", "too many tokens", "timeout",
        ]),
        before in "[a-z]{1,3}",
        after in "[a-z]{1,3}",
    ) {
        let text = format!("{before}{phrase}{after}");
        prop_assert_eq!(diagnose(200, &text).reason, ServerError);
    }

    #[test]
    fn any_text_is_a_failure(
        text in "(retry in |9999999999|\\.|s|<html|\\(|\\)|秒后|reset|，|\\PC){0,20}",
        status in 400..600u16,
    ) {
        prop_assert!(!diagnose(status, &text).reason.succeeded());
    }
}
