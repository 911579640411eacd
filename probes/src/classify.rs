//! The one mapping from a provider's error to a reason, for live replies and for error texts found in logs.
//!
//! What the error says comes before its HTTP status: providers report an empty account as 400, 401, 402, 403, 429
//! and 500. A word that could be there in passing counts only under a status that agrees with it.

use std::ops::Range;

use crate::Reason;
use crate::words::letters;

const ANY: Range<i64> = 0..i64::MAX;
const CLIENT_ERRORS: Range<i64> = 400..500;
const BAD_REQUESTS: Range<i64> = 400..423;
const NO_STATUS: Range<i64> = 0..0;

/// A rule holds when the text has a phrase from each of its groups, and there is no status or one in its range.
type Rule = (Reason, Range<i64>, &'static [&'static [&'static str]]);

/// In order of precedence. Phrases are compared without case, spaces or punctuation, so that one entry covers
/// `rate_limit_error`, `RateLimitError` and "rate limit".
#[rustfmt::skip]
const RULES: &[Rule] = &[
    (Reason::TooLarge, ANY, &[&[
        "request too large", "entity too large", "payload too large", "context length", "context window",
        "context size", "context limit", "prompt is too long", "prompt too long", "input is too long", "input too long",
        "exceed max message tokens", "exceeds the maximum number of tokens", "reduce the length",
        "maximum prompt length", "range of input length", "exceeded model token limit", "max model len",
        "超过最大长度", "上下文长度",
    ]]),
    (Reason::Quota, ANY, &[&[
        "insufficient quota", "credits error", "overdue", "arrearage", "payment required", "billing hard limit",
        "billing not active", "billing error", "invalid subscription", "usage limit", "spend limit", "spending limit",
        "monthly limit", "weekly limit", "daily limit", "per day", "user limit error", "set limit exceeded",
        "key limit exceeded", "余额不足", "欠费", "额度",
    ]]),
    // These go on to speak of quotas and credits, but a minute's wait clears them.
    (Reason::RateLimit, ANY, &[&["per min", "per second", "rate quota", "request burst too fast", "inflight batchsize exceeded"]]),
    (Reason::RateLimit, 429..430, &[&["rate limit"], &["retry after", "retry in", "try again in"], &["second"]]),
    (Reason::Quota, ANY, &[
        &["balance", "credit", "funds", "budget", "quota"],
        &["insufficient", "enough", "too low", "exhausted", "exceeded", "depleted", "out of", "used up", "reached", "no credit", "any credit", "more credit"],
    ]),
    (Reason::Quota, ANY, &[&["plan", "subscription", "package", "trial"], &["expired", "lapsed", "has ended", "inactive"]]),
    (Reason::Quota, CLIENT_ERRORS, &[&["quota"]]),
    (Reason::Refused, ANY, &[&[
        "content filter", "content policy", "content management policy", "sensitive content", "new sensitive",
        "content exists risk", "data inspection failed", "敏感",
    ]]),
    (Reason::Refused, CLIENT_ERRORS, &[&["moderation", "flagged"]]),
    (Reason::Config, ANY, &[&["model not found", "model not open", "model not exist", "unknown model"]]),
    (Reason::Config, CLIENT_ERRORS, &[&[
        "model error", "region error", "invalid model", "invalid endpoint", "missing session id",
        "unsupported parameter", "unsupported value", "unsupported country",
    ]]),
    (Reason::Auth, ANY, &[&["invalid api key", "incorrect api key", "api key not valid", "api key invalid"]]),
    (Reason::Auth, CLIENT_ERRORS, &[&[
        "authentication", "auth error", "unauthorized", "unauthenticated", "access denied", "permission error",
        "permission denied",
    ]]),
    (Reason::Overloaded, ANY, &[&[
        "overload", "at capacity", "over capacity", "insufficient system resource", "server is busy", "server busy",
        "high demand", "service unavailable", "繁忙",
    ]]),
    (Reason::RateLimit, ANY, &[&["rate limit", "too many requests", "resource exhausted", "throttl", "限流", "频繁"]]),
    (Reason::TooLarge, BAD_REQUESTS, &[
        &["prompt", "input token", "inputs token", "input length", "total token", "token count", "context", "message"],
        &["exceed", "too many", "too long", "too large", "tokens must be"],
    ]),
    // Servers also put these types on unrelated errors.
    (Reason::Deadline, NO_STATUS, &[&["timed out", "timeout"]]),
    (Reason::Config, NO_STATUS, &[&["invalid request", "invalid parameter", "invalid prompt", "bad request", "not found error"]]),
];

/// `code` is an HTTP status of 400 or more, or a provider's own number.
pub fn classify(code: Option<i64>, text: &str) -> Reason {
    // MiniMax's codes for an empty account and a spent plan, which it sends under misleading types.
    if [1008, 2056].iter().any(|own| code == Some(*own) || text.contains(&format!("({own})"))) {
        return Reason::Quota;
    }
    let said = own_words(text);
    let holds = |(_, statuses, groups): &&Rule| {
        code.is_none_or(|code| statuses.contains(&code))
            && groups.iter().all(|phrases| phrases.iter().any(|phrase| said.contains(&letters(phrase))))
    };
    RULES.iter().find(holds).map_or_else(|| by_code(code, said.is_empty()), |(reason, ..)| *reason)
}

/// Without links, an echo of the request, or the page of something in front of the provider.
fn own_words(text: &str) -> String {
    let lower = text.to_lowercase();
    let foreign = ["<html", "<!doctype", "'input':", "\"input\":", "input_value="];
    let end = foreign.iter().filter_map(|start| lower.find(start)).min().unwrap_or(lower.len());
    lower[..end].split_whitespace().filter(|word| !word.contains("://")).map(letters).collect()
}

fn by_code(code: Option<i64>, is_unexplained: bool) -> Reason {
    match code {
        Some(402) => Reason::Quota,
        // It comes from something in front of the provider, not from a check of the key.
        Some(403) if is_unexplained => Reason::HttpStatus,
        Some(401 | 403 | 1004 | 2049) => Reason::Auth,
        Some(400 | 404 | 405 | 407 | 410 | 415 | 422 | 2013) => Reason::Config,
        Some(408 | 1001) => Reason::Deadline,
        Some(413 | 1039) => Reason::TooLarge,
        Some(429 | 1002 | 1041 | 2045) => Reason::RateLimit,
        Some(1026 | 1027) => Reason::Refused,
        Some(503 | 529) => Reason::Overloaded,
        Some(400..500) => Reason::HttpStatus,
        _ => Reason::ServerError,
    }
}

#[cfg(test)]
mod tests {
    use super::Reason::*;
    use super::classify;

    #[test]
    fn meaning_decides_and_passing_words_do_not() {
        for (status, text, reason) in [
            (429, "Exceeded token rate limit. Retry after 6 seconds. See https://x.test/quotaincrease", RateLimit),
            (429, "Quota exceeded for GenerateRequestsPerMinute", RateLimit),
            (429, "Throttling.RateQuota", RateLimit),
            (429, "Rate limit reached on tokens per day. Try again in 50 seconds", Quota),
            (429, "Your plan has expired", Quota),
            (503, "authentication service temporarily unavailable", Overloaded),
            (500, "Upstream model error, please retry", ServerError),
            (500, "billing service timed out", ServerError),
            (500, "the balance is insufficient", Quota),
            (401, "Invalid API key. Check your key and billing details", Auth),
            (403, "<!DOCTYPE html><title>Access denied</title>", HttpStatus),
            (403, "Your team doesn't have any credits yet", Quota),
            (400, "Not enough credits", Quota),
            (400, "[{'msg': 'Field required', 'input': 'our quota report'}]", Config),
            (400, "Prompt exceeds max length", TooLarge),
            (400, "Too many input tokens", TooLarge),
            (422, "`inputs` tokens + `max_new_tokens` must be <= 8192", TooLarge),
            (400, "max_tokens is too large: at most 8192 completion tokens", Config),
        ] {
            assert_eq!(classify(Some(status), text), reason, "{text}");
        }
    }
}
