//! The one mapping from a provider's error to a reason, for live replies and for error texts found in logs.
//!
//! What the error says comes before its HTTP status: providers report an empty account as 400, 401, 402, 403, 429
//! and 500.

use crate::Reason;
use crate::words::letters;

/// In order of precedence. Phrases are compared without case, spaces or punctuation, so that one entry covers
/// `rate_limit_error`, `RateLimitError` and "rate limit".
#[rustfmt::skip]
const PHRASES: &[(Reason, &[&str])] = &[
    (Reason::TooLarge, &[
        "request too large", "entity too large", "payload too large", "context length", "context window",
        "context size", "context limit", "prompt is too long", "prompt too long", "input is too long", "input too long",
        "exceed max message tokens", "exceeds the maximum number of tokens", "reduce the length", "maximum prompt length",
        "range of input length", "exceeded model token limit", "max model len", "超过最大长度", "上下文长度",
    ]),
    // Before quota: these messages go on to advertise billing pages, but a minute's wait clears them.
    (Reason::RateLimit, &["per min", "per second", "request burst too fast", "inflight batchsize exceeded"]),
    (Reason::Quota, &[
        "quota", "insufficient balance", "insufficient credit", "insufficient funds", "credit balance", "credits error",
        "more credits", "out of credits", "no credits", "balance is too low", "balance not enough", "overdue",
        "arrearage", "payment required", "billing", "invalid subscription", "subscription has expired",
        "subscription expired", "usage limit", "spend limit", "spending limit", "monthly limit", "weekly limit",
        "daily limit", "user limit error", "set limit exceeded", "key limit exceeded", "budget exceeded",
        "budget has been exceeded", "余额不足", "欠费", "额度",
    ]),
    (Reason::Refused, &[
        "content filter", "content policy", "content management policy", "moderation", "sensitive content",
        "new sensitive", "content exists risk", "data inspection failed", "flagged", "敏感",
    ]),
    (Reason::Config, &[
        "model error", "region error", "model not found", "model not open", "model not exist", "unknown model",
        "invalid model", "invalid endpoint", "missing session id", "unsupported parameter", "unsupported value",
        "unsupported country",
    ]),
    (Reason::Auth, &[
        "authentication", "auth error", "unauthorized", "unauthenticated", "invalid api key", "incorrect api key",
        "api key not valid", "api key invalid", "access denied", "permission error", "permission denied",
    ]),
    (Reason::Overloaded, &[
        "overload", "at capacity", "over capacity", "insufficient system resource", "server is busy", "server busy",
        "high demand", "service unavailable", "繁忙",
    ]),
    (Reason::RateLimit, &["rate limit", "too many requests", "resource exhausted", "throttl", "限流", "频繁"]),
];

/// Types that servers also put on unrelated errors, so they count only when there is no status.
const VAGUE_PHRASES: &[(Reason, &[&str])] = &[
    (Reason::Deadline, &["timed out", "timeout"]),
    (Reason::Config, &["invalid request", "invalid parameter", "invalid prompt", "bad request", "not found error"]),
];

/// `code` is an HTTP status of 400 or more, or a provider's own number.
pub fn classify(code: Option<i64>, text: &str) -> Reason {
    // MiniMax's codes for an empty account and a spent plan, which it sends under misleading types.
    if [1008, 2056].iter().any(|own| code == Some(*own) || text.contains(&format!("({own})"))) {
        return Reason::Quota;
    }
    let text = letters(text);
    let said = |table: &[(Reason, &[&str])]| {
        let entry = table.iter().find(|(_, phrases)| phrases.iter().any(|phrase| text.contains(&letters(phrase))));
        entry.map(|(reason, _)| *reason)
    };
    said(PHRASES).unwrap_or_else(|| match code {
        Some(402) => Reason::Quota,
        // A bare or HTML 403 comes from something in front of the provider, not from a check of the key.
        Some(403) if text.is_empty() || text.contains("html") => Reason::HttpStatus,
        Some(401 | 403 | 1004 | 2049) => Reason::Auth,
        Some(400 | 404 | 405 | 407 | 410 | 415 | 422 | 2013) => Reason::Config,
        Some(408 | 1001) => Reason::Deadline,
        Some(413 | 1039) => Reason::TooLarge,
        Some(429 | 1002 | 1041 | 2045) => Reason::RateLimit,
        Some(1026 | 1027) => Reason::Refused,
        Some(503 | 529) => Reason::Overloaded,
        Some(400..500) => Reason::HttpStatus,
        Some(500..600) => Reason::ServerError,
        _ => said(VAGUE_PHRASES).unwrap_or(Reason::ServerError),
    })
}
