//! These rules recognise a request that is refused for what it says, or for what it asks for.

use crate::classify::rule::Meaning::{BadRequest, Is, OutputCapReached};
use crate::classify::rule::Statuses::{Any, BadRequests, ClientErrors, Missing, NotServerErrors};
use crate::classify::rule::Words::{Both, Near, OneOf};
use crate::classify::rule::{Phrases, Rule};
use crate::reason::Reason::{Auth, Config, Refused};

const FILTER: Phrases = &[
    "content filter",
    "content filtering",
    "content policy",
    "content management policy",
    "safety system",
    "safety filter",
    "safety reasons",
    "risk control",
    "usage policy",
    "usage guidelines",
    "moderation",
];
const OUTPUT_CAP: Phrases = &["max tokens", "max completion tokens", "max output tokens"];

pub const CONTENT: &[Rule] = &[
    Rule {
        meaning: Is(Auth),
        under: ClientErrors,
        words: Near(
            &["account", "organization"],
            &["suspended", "deactivated", "terminated"],
        ),
    },
    Rule {
        meaning: Is(Refused),
        under: Any,
        words: OneOf(&[
            "sensitive content",
            "sensitive words",
            "new sensitive",
            "content exists risk",
            "data inspection failed",
            "content policy violation",
            "inappropriate content",
            "prohibited content",
            "敏感内容",
            "敏感词",
        ]),
    },
    Rule {
        meaning: Is(Refused),
        under: Any,
        words: Near(FILTER, &["blocked by", "flagged", "triggering", "violates"]),
    },
    Rule {
        meaning: Is(Refused),
        under: Missing,
        words: Near(FILTER, &["blocked", "rejected", "stopped by", "triggered"]),
    },
    Rule {
        meaning: Is(Refused),
        under: ClientErrors,
        words: OneOf(FILTER),
    },
    Rule {
        meaning: Is(Refused),
        under: ClientErrors,
        words: OneOf(&["flagged", "敏感"]),
    },
    Rule {
        meaning: Is(Refused),
        under: Missing,
        words: OneOf(&["content filter"]),
    },
];

pub const SETTINGS: &[Rule] = &[
    Rule {
        meaning: OutputCapReached,
        under: BadRequests,
        words: Near(&["output limit", "max tokens"], &["was reached"]),
    },
    Rule {
        meaning: Is(Config),
        under: BadRequests,
        words: Both(
            OUTPUT_CAP,
            &[
                "output tokens for",
                "maximum output",
                "max tokens is too large",
                "above maximum value",
                "valid range",
                "range of max tokens",
            ],
        ),
    },
    Rule {
        meaning: Is(Config),
        under: Any,
        words: OneOf(&[
            "model not found",
            "model not open",
            "model not exist",
            "model not supported",
            "unknown model",
            "unsupported parameter",
            "unsupported value",
            "模型不存在",
            "无可用渠道",
        ]),
    },
    Rule {
        meaning: Is(Config),
        under: NotServerErrors,
        words: Near(
            &["model"],
            &[
                "not found",
                "does not exist",
                "does not include",
                "decommissioned",
            ],
        ),
    },
    // What is not supported may be the size.
    Rule {
        meaning: BadRequest,
        under: NotServerErrors,
        words: Near(&["model"], &["not supported"]),
    },
    Rule {
        meaning: Is(Config),
        under: NotServerErrors,
        words: OneOf(&[
            "invalid model",
            "invalid endpoint",
            "missing session id",
            "unsupported country",
            "location is not supported",
            "no such route",
            "unexpected endpoint",
            "unknown endpoint",
        ]),
    },
    Rule {
        meaning: Is(Config),
        under: ClientErrors,
        words: OneOf(&["model error", "region error"]),
    },
];

pub const VAGUE_TYPES: &[Rule] = &[
    // Servers also put these types on unrelated errors.
    Rule {
        meaning: Is(Config),
        under: Missing,
        words: OneOf(&["not found error"]),
    },
    Rule {
        meaning: BadRequest,
        under: Missing,
        words: OneOf(&[
            "invalid request",
            "invalid parameter",
            "invalid prompt",
            "bad request",
        ]),
    },
];
