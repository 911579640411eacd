//! These rules recognise a provider that is busy or slow.

use crate::classify::rule::Meaning::{Allowance, Is};
use crate::classify::rule::Rule;
use crate::classify::rule::Statuses::{Any, ClientErrors, Missing, NotServerErrors};
use crate::classify::rule::Words::{Both, OneOf};
use crate::reason::Reason::{Deadline, Overloaded, RateLimit};

pub const RULES: &[Rule] = &[
    Rule {
        meaning: Is(Overloaded),
        under: Any,
        words: OneOf(&[
            "overload",
            "overloaded",
            "at capacity",
            "over capacity",
            "no capacity",
            "capacity exceeded",
            "capacity exhausted",
            "insufficient system resource",
            "server is busy",
            "server busy",
            "too busy",
            "high demand",
            "high traffic",
            "service unavailable",
            "繁忙",
            "已饱和",
        ]),
    },
    Rule {
        meaning: Is(RateLimit),
        under: Any,
        words: OneOf(&[
            "rate limit exceeded",
            "rate limit reached",
            "rate limit error",
            "rate limited",
            "too many requests",
        ]),
    },
    Rule {
        meaning: Is(RateLimit),
        under: NotServerErrors,
        words: OneOf(&[
            "rate limit",
            "rate limits",
            "ratelimit",
            "rate limiting",
            "request rate",
            "resource exhausted",
            "throttled",
            "throttling",
            "限流",
            "频繁",
        ]),
    },
    Rule {
        meaning: Is(RateLimit),
        under: NotServerErrors,
        words: Both(&["too many tokens"], &["wait"]),
    },
    // A plain rate limit may end by advertising these.
    Rule {
        meaning: Allowance,
        under: ClientErrors,
        words: OneOf(&["quota", "payment method", "充值"]),
    },
    Rule {
        meaning: Is(Deadline),
        under: Missing,
        words: OneOf(&["timed out", "timeout", "deadline exceeded"]),
    },
];
