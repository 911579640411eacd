//! These rules tell a spent account from a limit that soon lifts.

use crate::classify::rule::Meaning::{Allowance, Is};
use crate::classify::rule::Statuses::{Any, ClientErrors, Missing, NotServerErrors, Only};
use crate::classify::rule::Words::{Near, OneOf};
use crate::classify::rule::{Phrases, Rule};
use crate::reason::Reason::{Auth, Quota, RateLimit, ServerError};

const MONEY: Phrases = &["balance", "credit", "credits", "funds", "budget"];
/// A server's own plumbing borrows the words for money.
const PLUMBING: Phrases = &["disk quota", "retry budget", "error budget", "load balance"];
const SPENT: Phrases = &[
    "insufficient",
    "enough",
    "too low",
    "exhausted",
    "exceeded",
    "depleted",
    "out of",
    "used up",
    "used all",
    "reached",
    "requires more",
    "negative",
];

pub const PAYMENT_REQUIRED: &[Rule] = &[
    // Whatever else a 402 speaks of, such as the prompt's size, money would mend it.
    Rule {
        meaning: Is(Quota),
        under: Only(402),
        words: Near(MONEY, SPENT),
    },
    Rule {
        meaning: Allowance,
        under: Only(402),
        words: OneOf(&["limit", "tokens"]),
    },
];

pub const ALLOWANCES: &[Rule] = &[
    Rule {
        meaning: Is(ServerError),
        under: Missing,
        words: OneOf(PLUMBING),
    },
    // No wait mends these. Google states a wait of seconds beside its daily limits.
    Rule {
        meaning: Is(Quota),
        under: Any,
        words: OneOf(&[
            "insufficient quota",
            "insufficient user quota",
            "insufficient balance",
            "balance is insufficient",
            "insufficient credit",
            "insufficient credits",
            "insufficient funds",
            "credit balance is too low",
            "credits error",
            "account overdue",
            "arrearage",
            "billing hard limit",
            "billing not active",
            "out of extra usage",
            "余额不足",
            "欠费",
        ]),
    },
    Rule {
        meaning: Is(Auth),
        under: NotServerErrors,
        words: OneOf(&["invalid subscription key"]),
    },
    Rule {
        meaning: Is(Quota),
        under: NotServerErrors,
        words: OneOf(&[
            "overdue",
            "payment required",
            "invalid subscription",
            "spend limit",
            "spending limit",
            "per day per project",
            "per day per user",
            "extra usage is required",
        ]),
    },
    Rule {
        meaning: Is(Quota),
        under: ClientErrors,
        words: OneOf(&["billing error", "billing disabled", "enable billing"]),
    },
    Rule {
        meaning: Is(Quota),
        under: NotServerErrors,
        words: Near(
            &[
                "your plan",
                "subscription",
                "package",
                "trial",
                "coding plan",
            ],
            &["expired", "lapsed", "has ended", "inactive"],
        ),
    },
    Rule {
        meaning: Allowance,
        under: NotServerErrors,
        words: OneOf(&[
            "per day",
            "tpd",
            "rpd",
            "per week",
            "per month",
            "calls month",
        ]),
    },
    Rule {
        meaning: Allowance,
        under: NotServerErrors,
        words: Near(
            &["daily", "weekly", "monthly"],
            &["limit", "limits", "allocation", "allowance", "cap"],
        ),
    },
    // These go on to speak of quotas and credits, but a minute's wait clears them.
    Rule {
        meaning: Is(RateLimit),
        under: NotServerErrors,
        words: OneOf(&[
            "per min",
            "per minute",
            "per second",
            "tpm",
            "rpm",
            "rate quota",
            "request burst too fast",
            "inflight batchsize exceeded",
            "concurrency limit",
            "concurrent requests",
            "allocated quota exceeded",
        ]),
    },
    Rule {
        meaning: Is(Quota),
        under: NotServerErrors,
        words: Near(MONEY, SPENT),
    },
    Rule {
        meaning: Is(Quota),
        under: ClientErrors,
        words: Near(MONEY, &["no", "any"]),
    },
    Rule {
        meaning: Allowance,
        under: Any,
        words: Near(
            &["usage limit", "usage limits"],
            &["exceeded", "reached", "hit"],
        ),
    },
    Rule {
        meaning: Allowance,
        under: NotServerErrors,
        words: OneOf(&[
            "usage limit",
            "user limit error",
            "set limit exceeded",
            "key limit exceeded",
            "使用上限",
        ]),
    },
    // Google says "check quota" of every 429.
    Rule {
        meaning: Is(RateLimit),
        under: NotServerErrors,
        words: OneOf(&["check quota"]),
    },
    Rule {
        meaning: Allowance,
        under: NotServerErrors,
        words: Near(&["quota"], SPENT),
    },
    Rule {
        meaning: Allowance,
        under: NotServerErrors,
        words: Near(&["额度"], &["不足", "用尽", "用完", "耗尽", "上限"]),
    },
];
