//! What an error's words mean. A word that could be there in passing counts only under a status that agrees with it.

use self::Meaning::{Allowance, BadRequest, Is, OutputCapReached};
use self::Statuses::{Any, BadRequests, ClientErrors, Missing, NotServerErrors, Only};
use self::Words::{Both, Near, OneOf};
use super::wording::Wording;
use crate::reason::Reason::{
    self, Auth, Config, Deadline, HttpStatus, Overloaded, Quota, RateLimit, Refused, ServerError,
    TooLarge,
};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Meaning {
    Is(Reason),
    /// A limit on use, which is a quota unless it is said to lift soon.
    Allowance,
    /// The model spent its whole output cap before it had an answer.
    OutputCapReached,
    /// The request is refused, and nothing that we know says why.
    BadRequest,
}

/// Where a rule applies. An error inside a 200, or in a log, may have no status.
enum Statuses {
    /// Even a server's own fault would not be described in these words.
    Any,
    NotServerErrors,
    ClientErrors,
    /// 400, 413, 422, or none.
    BadRequests,
    Only(u16),
    Missing,
}

type Phrases = &'static [&'static str];

enum Words {
    OneOf(Phrases),
    /// One of each, close together in one clause.
    Near(Phrases, Phrases),
    /// One of each, anywhere.
    Both(Phrases, Phrases),
}

const MONEY: Phrases = &["balance", "credit", "credits", "funds", "budget"];
/// A server's own plumbing, which borrows the words for money.
const PLUMBING: Phrases = &["disk quota", "retry budget", "error budget", "load balance"];
#[rustfmt::skip]
const SPENT: Phrases = &[
    "insufficient", "enough", "too low", "exhausted", "exceeded", "depleted", "out of", "used up", "used all", "reached",
    "requires more", "negative",
];
const WINDOW: Phrases = &[
    "context length",
    "context window",
    "context size",
    "context limit",
    "context tokens",
];
#[rustfmt::skip]
const OVER: Phrases = &[
    "exceed", "exceeds", "exceeded", "exceeding", "too many", "too long", "too large", "longer than", "greater than",
    "larger than", "overflow", "overflows",
];
const OUTPUT_CAP: Phrases = &["max tokens", "max completion tokens", "max output tokens"];
#[rustfmt::skip]
const FILTER: Phrases = &[
    "content filter", "content filtering", "content policy", "content management policy", "safety system",
    "safety filter", "safety reasons", "risk control", "usage policy", "usage guidelines", "moderation",
];
const KEY: Phrases = &[
    "api key",
    "apikey",
    "subscription key",
    "access token",
    "security token",
    "bearer token",
];

/// In order of precedence.
#[rustfmt::skip]
const RULES: &[(Meaning, Statuses, Words)] = &[
    // Whatever else a 402 speaks of, such as the prompt's size, money would mend it.
    (Is(Quota), Only(402), Near(MONEY, SPENT)),
    (Allowance, Only(402), OneOf(&["limit", "tokens"])),

    (Is(TooLarge), Any, OneOf(&[
        "request too large", "entity too large", "payload too large", "prompt is too long", "prompt too long",
        "input is too long", "input too long", "exceed max message tokens", "exceeds the maximum number of tokens",
        "maximum context length is", "maximum prompt length", "range of input length", "exceeded model token limit",
        "超过最大长度", "输入过长",
    ])),
    (Is(TooLarge), Any, Near(WINDOW, OVER)),
    (Is(TooLarge), BadRequests, Near(&["token budget"], OVER)),
    (Is(TooLarge), BadRequests, OneOf(&["reduce the length", "max model len", "max seq len", "上下文长度", "超长"])),

    (Is(ServerError), Missing, OneOf(PLUMBING)),
    // No wait mends these. Google states a wait of seconds beside its daily limits.
    (Is(Quota), Any, OneOf(&[
        "insufficient quota", "insufficient user quota", "insufficient balance", "balance is insufficient",
        "insufficient credit", "insufficient credits", "insufficient funds", "credit balance is too low", "credits error",
        "account overdue", "arrearage", "billing hard limit", "billing not active", "out of extra usage", "余额不足", "欠费",
    ])),
    (Is(Auth), NotServerErrors, OneOf(&["invalid subscription key"])),
    (Is(Quota), NotServerErrors, OneOf(&[
        "overdue", "payment required", "invalid subscription", "spend limit", "spending limit", "per day per project",
        "per day per user", "extra usage is required",
    ])),
    (Is(Quota), ClientErrors, OneOf(&["billing error", "billing disabled", "enable billing"])),
    (Is(Quota), NotServerErrors, Near(&["your plan", "subscription", "package", "trial", "coding plan"], &["expired", "lapsed", "has ended", "inactive"])),
    (Allowance, NotServerErrors, OneOf(&["per day", "tpd", "rpd", "per week", "per month", "calls month"])),
    (Allowance, NotServerErrors, Near(&["daily", "weekly", "monthly"], &["limit", "limits", "allocation", "allowance", "cap"])),
    // These go on to speak of quotas and credits, but a minute's wait clears them.
    (Is(RateLimit), NotServerErrors, OneOf(&[
        "per min", "per minute", "per second", "tpm", "rpm", "rate quota", "request burst too fast",
        "inflight batchsize exceeded", "concurrency limit", "concurrent requests", "allocated quota exceeded",
    ])),
    (Is(Quota), NotServerErrors, Near(MONEY, SPENT)),
    (Is(Quota), ClientErrors, Near(MONEY, &["no", "any"])),
    (Allowance, Any, Near(&["usage limit", "usage limits"], &["exceeded", "reached", "hit"])),
    (Allowance, NotServerErrors, OneOf(&["usage limit", "user limit error", "set limit exceeded", "key limit exceeded", "使用上限"])),
    // Google says "check quota" of every 429.
    (Is(RateLimit), NotServerErrors, OneOf(&["check quota"])),
    (Allowance, NotServerErrors, Near(&["quota"], SPENT)),
    (Allowance, NotServerErrors, Near(&["额度"], &["不足", "用尽", "用完", "耗尽", "上限"])),

    (Is(Auth), ClientErrors, Near(&["account", "organization"], &["suspended", "deactivated", "terminated"])),
    (Is(Refused), Any, OneOf(&[
        "sensitive content", "sensitive words", "new sensitive", "content exists risk", "data inspection failed", "content policy violation",
        "inappropriate content", "prohibited content", "敏感内容", "敏感词",
    ])),
    (Is(Refused), Any, Near(FILTER, &["blocked by", "flagged", "triggering", "violates"])),
    (Is(Refused), Missing, Near(FILTER, &["blocked", "rejected", "stopped by", "triggered"])),
    (Is(Refused), ClientErrors, OneOf(FILTER)),
    (Is(Refused), ClientErrors, OneOf(&["flagged", "敏感"])),
    (Is(Refused), Missing, OneOf(&["content filter"])),

    (OutputCapReached, BadRequests, Near(&["output limit", "max tokens"], &["was reached"])),
    (Is(Config), BadRequests, Both(OUTPUT_CAP, &["output tokens for", "maximum output", "max tokens is too large", "above maximum value", "valid range", "range of max tokens"])),
    (Is(Config), Any, OneOf(&[
        "model not found", "model not open", "model not exist", "model not supported", "unknown model",
        "unsupported parameter", "unsupported value", "模型不存在", "无可用渠道",
    ])),
    (Is(Config), NotServerErrors, Near(&["model"], &["not found", "does not exist", "does not include", "decommissioned"])),
    // What is not supported may be the size.
    (BadRequest, NotServerErrors, Near(&["model"], &["not supported"])),
    (Is(Config), NotServerErrors, OneOf(&[
        "invalid model", "invalid endpoint", "missing session id", "unsupported country", "location is not supported",
        "no such route", "unexpected endpoint", "unknown endpoint",
    ])),
    (Is(Config), ClientErrors, OneOf(&["model error", "region error"])),

    // The numbers are Cloudflare's.
    (Is(HttpStatus), Only(403), OneOf(&["firewall", "1010", "1020"])),
    (Is(Auth), Any, OneOf(&["invalid api key", "incorrect api key", "api key not valid", "api key invalid"])),
    (Is(Auth), NotServerErrors, Near(KEY, &["invalid", "incorrect", "expired", "revoked", "missing", "disabled", "leaked", "wrong"])),
    (Is(Auth), NotServerErrors, OneOf(&[
        "authentication error", "authentication failed", "auth error", "auth failure", "unauthorized", "unauthenticated",
        "permission error",
    ])),
    (Is(Auth), ClientErrors, OneOf(&["authentication", "access denied", "permission denied"])),

    (Is(Overloaded), Any, OneOf(&[
        "overload", "overloaded", "at capacity", "over capacity", "no capacity", "capacity exceeded", "capacity exhausted",
        "insufficient system resource", "server is busy", "server busy", "too busy", "high demand", "high traffic",
        "service unavailable", "繁忙", "已饱和",
    ])),
    (Is(RateLimit), Any, OneOf(&["rate limit exceeded", "rate limit reached", "rate limit error", "rate limited", "too many requests"])),
    (Is(RateLimit), NotServerErrors, OneOf(&[
        "rate limit", "rate limits", "ratelimit", "rate limiting", "request rate", "resource exhausted", "throttled",
        "throttling", "限流", "频繁",
    ])),
    (Is(RateLimit), NotServerErrors, Both(&["too many tokens"], &["wait"])),
    // A plain rate limit may end by advertising these.
    (Allowance, ClientErrors, OneOf(&["quota", "payment method", "充值"])),

    (Is(Deadline), Missing, OneOf(&["timed out", "timeout", "deadline exceeded"])),
    (Is(TooLarge), BadRequests, OneOf(WINDOW)),
    (Is(TooLarge), BadRequests, OneOf(&["too many tokens", "inputs tokens max new tokens"])),
    (Is(TooLarge), BadRequests, Near(&["prompt", "input token", "input tokens", "input length", "total tokens", "token count", "token limit"], OVER)),

    // Servers also put these types on unrelated errors.
    (Is(Config), Missing, OneOf(&["not found error"])),
    (BadRequest, Missing, OneOf(&["invalid request", "invalid parameter", "invalid prompt", "bad request"])),
];

pub fn meaning(wording: &Wording, status: Option<u16>) -> Option<Meaning> {
    let holds = |(_, statuses, words): &&(Meaning, Statuses, Words)| {
        statuses.admit(status) && words.are_in(wording)
    };
    RULES.iter().find(holds).map(|(meaning, ..)| *meaning)
}

impl Statuses {
    fn admit(&self, status: Option<u16>) -> bool {
        match self {
            Any => true,
            NotServerErrors => matches!(status, None | Some(..500)),
            ClientErrors => matches!(status, Some(..500)),
            BadRequests => matches!(status, None | Some(400 | 413 | 422)),
            Only(only) => status == Some(*only),
            Missing => status.is_none(),
        }
    }
}

impl Words {
    fn are_in(&self, wording: &Wording) -> bool {
        match self {
            OneOf(phrases) => wording.has(phrases),
            Near(subjects, predicates) => wording.has_near(subjects, predicates),
            Both(first, second) => wording.has(first) && wording.has(second),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_phrase_is_written_so_that_it_can_match() {
        let phrases = RULES.iter().flat_map(|(_, _, words)| match words {
            OneOf(phrases) => phrases.to_vec(),
            Near(first, second) | Both(first, second) => [*first, *second].concat(),
        });
        for phrase in phrases {
            assert!(Wording::of(phrase).has(&[phrase]), "{phrase}");
        }
    }
}
