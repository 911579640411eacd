//! An error is classified on its body first, and on its status only after that.

use std::fmt::Display;

use serde_json::{Value, json};
use simulator::Reply;

use super::canned::assert_reason;
use crate::support::name_case;

#[track_caller]
fn assert_classified(status: u16, body: impl Display, reason: &str) {
    let body = body.to_string();
    name_case((status, &body));
    assert_reason("chat", reason, move || Reply::json(status, &body));
}

fn coded(code: &str, message: &str) -> Value {
    json!({"error": {"code": code, "message": message}})
}

fn typed(kind: &str, message: &str) -> Value {
    json!({"type": "error", "error": {"type": kind, "message": message}})
}

#[test]
fn a_code_decides() {
    for (status, code, reason) in [
        (401, "AuthenticationError", "auth"),
        (403, "AccessDenied", "auth"),
        (403, "AccountOverdueError", "quota"),
        (404, "InvalidEndpointOrModel.NotFound", "config"),
        (404, "ModelNotOpen", "config"),
        (400, "MissingParameter", "config"),
        (429, "SetLimitExceeded", "quota"),
        (429, "ServerOverloaded", "overloaded"),
        (429, "RequestBurstTooFast", "rate-limit"),
        (429, "ModelAccountTpmRateLimitExceeded", "rate-limit"),
        (400, "InvalidSubscription", "quota"),
        (429, "insufficient_quota", "quota"),
    ] {
        assert_classified(status, coded(code, ""), reason);
    }
}

#[test]
fn a_type_decides() {
    for (status, kind, reason) in [
        (400, "MissingSessionID", "config"),
        (401, "AuthError", "auth"),
        (401, "CreditsError", "quota"),
        (401, "MonthlyLimitError", "quota"),
        (401, "UserLimitError", "quota"),
        (401, "ModelError", "config"),
        (403, "RegionError", "config"),
        (429, "RateLimitError", "rate-limit"),
        (429, "GoUsageLimitError", "quota"),
        (413, "request_too_large", "too-large"),
        (529, "overloaded_error", "overloaded"),
    ] {
        assert_classified(status, typed(kind, ""), reason);
    }
}

#[test]
fn the_status_decides_where_the_body_says_nothing_known() {
    assert_classified(402, coded("x", ""), "quota");
    assert_classified(500, coded("x", ""), "server-error");
    assert_classified(503, coded("x", ""), "overloaded");
    assert_classified(403, "", "http-status");
    assert_classified(502, "<html>Bad Gateway</html>", "server-error");
}

#[test]
fn a_message_about_size_is_too_large() {
    let invalid = |message| typed("invalid_request_error", message);
    for body in [
        coded("InvalidParameter", "Total tokens exceed max message tokens"),
        invalid("context window exceeds limit (2013)"),
        invalid("prompt is too long: 9 tokens > 8"),
        json!({"detail": "The input is longer than the model's context length"}),
        json!({"object": "error", "message": "This model's maximum context length is 4096"}),
    ] {
        assert_classified(400, body, "too-large");
    }
}

#[test]
fn a_request_that_no_minute_could_hold_is_too_large() {
    let message = "Request too large for gpt on tokens per min";
    assert_classified(429, coded("rate_limit_exceeded", message), "too-large");
}

#[test]
fn a_message_about_money_or_an_allowance_is_quota() {
    let resets = "It will reset at 2026-08-03 23:59:59 +0800 CST";
    let low_credit = "Your credit balance is too low";
    let details = json!({"error_code": "enforced_spend_limit_reached"});
    let spend_limit = json!({"error": {"type": "rate_limit_error", "details": details}});
    for (status, body) in [
        (429, coded("AccountQuotaExceeded", resets)),
        (500, typed("api_error", "insufficient balance (1008)")),
        (
            429,
            typed("rate_limit_error", "limit reached, resets later (2056)"),
        ),
        (400, typed("invalid_request_error", low_credit)),
        (429, spend_limit),
    ] {
        assert_classified(status, body, "quota");
    }
}

#[test]
fn a_rate_limit_that_mentions_billing_is_still_a_rate_limit() {
    let message = "Rate limit reached on requests per min. See /account/billing";
    assert_classified(429, coded("rate_limit_exceeded", message), "rate-limit");
}

#[test]
fn a_refused_parameter_is_a_mistake() {
    let quotes_the_input =
        json!({"detail": [{"msg": "field required", "input": "what is my quota"}]});
    for (status, body) in [
        (400, typed("invalid_request_error", "invalid params (2013)")),
        (
            400,
            coded("unsupported_value", "Unsupported value: temperature"),
        ),
        (422, quotes_the_input),
    ] {
        assert_classified(status, body, "config");
    }
}

#[test]
fn flagged_input_is_refused() {
    let body = json!({"error": {"code": 403, "message": "Input was flagged"}});
    assert_classified(403, body, "refused");
}

#[test]
fn a_status_inside_a_200_counts() {
    for (code, message, reason) in [(402, "pay", "quota"), (502, "down", "server-error")] {
        let body = json!({"error": {"code": code, "message": message}});
        assert_classified(200, body, reason);
    }
}

#[test]
fn minimaxs_code_inside_a_200_counts() {
    for (code, reason) in [
        (1002, "rate-limit"),
        (1004, "auth"),
        (1008, "quota"),
        (1039, "too-large"),
        (1000, "server-error"),
    ] {
        let body = json!({"choices": null, "base_resp": {"status_code": code, "status_msg": "no"}});
        assert_classified(200, body, reason);
    }
}

#[test]
fn a_200_with_no_answer_is_no_pass() {
    for (body, reason) in [
        ("", "empty"),
        ("\n\n\n", "empty"),
        (r#"{"choices":[]}"#, "empty"),
        ("<html>Welcome</html>", "protocol"),
        (r#"{"ok":true}"#, "protocol"),
        (r#"{"choices":[{"mess"#, "cut"),
    ] {
        assert_classified(200, body, reason);
    }
}
