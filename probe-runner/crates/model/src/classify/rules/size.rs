//! These rules recognise a request that is too large.

use crate::classify::rule::Meaning::Is;
use crate::classify::rule::Statuses::{Any, BadRequests};
use crate::classify::rule::Words::{Near, OneOf};
use crate::classify::rule::{Phrases, Rule};
use crate::reason::Reason::TooLarge;

const WINDOW: Phrases = &[
    "context length",
    "context window",
    "context size",
    "context limit",
    "context tokens",
];
const OVER: Phrases = &[
    "exceed",
    "exceeds",
    "exceeded",
    "exceeding",
    "too many",
    "too long",
    "too large",
    "longer than",
    "greater than",
    "larger than",
    "overflow",
    "overflows",
];

/// These words leave no doubt.
pub const STATED: &[Rule] = &[
    Rule {
        meaning: Is(TooLarge),
        under: Any,
        words: OneOf(&[
            "request too large",
            "entity too large",
            "payload too large",
            "prompt is too long",
            "prompt too long",
            "input is too long",
            "input too long",
            "exceed max message tokens",
            "exceeds the maximum number of tokens",
            "maximum context length is",
            "maximum prompt length",
            "range of input length",
            "exceeded model token limit",
            "超过最大长度",
            "输入过长",
        ]),
    },
    Rule {
        meaning: Is(TooLarge),
        under: Any,
        words: Near(WINDOW, OVER),
    },
    Rule {
        meaning: Is(TooLarge),
        under: BadRequests,
        words: Near(&["token budget"], OVER),
    },
    Rule {
        meaning: Is(TooLarge),
        under: BadRequests,
        words: OneOf(&[
            "reduce the length",
            "max model len",
            "max seq len",
            "上下文长度",
            "超长",
        ]),
    },
];

/// Other errors use these words too, so they count only when no other cause fits.
pub const IMPLIED: &[Rule] = &[
    Rule {
        meaning: Is(TooLarge),
        under: BadRequests,
        words: OneOf(WINDOW),
    },
    Rule {
        meaning: Is(TooLarge),
        under: BadRequests,
        words: OneOf(&["too many tokens", "inputs tokens max new tokens"]),
    },
    Rule {
        meaning: Is(TooLarge),
        under: BadRequests,
        words: Near(
            &[
                "prompt",
                "input token",
                "input tokens",
                "input length",
                "total tokens",
                "token count",
                "token limit",
            ],
            OVER,
        ),
    },
];
