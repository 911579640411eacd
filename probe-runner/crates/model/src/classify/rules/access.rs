//! These rules tell a refused key from a firewall.

use crate::classify::rule::Meaning::Is;
use crate::classify::rule::Statuses::{Any, ClientErrors, NotServerErrors, Only};
use crate::classify::rule::Words::{Near, OneOf};
use crate::classify::rule::{Phrases, Rule};
use crate::reason::Reason::{Auth, HttpStatus};

const KEY: Phrases = &[
    "api key",
    "apikey",
    "subscription key",
    "access token",
    "security token",
    "bearer token",
];

pub const RULES: &[Rule] = &[
    // The numbers are Cloudflare's.
    Rule {
        meaning: Is(HttpStatus),
        under: Only(403),
        words: OneOf(&["firewall", "1010", "1020"]),
    },
    Rule {
        meaning: Is(Auth),
        under: Any,
        words: OneOf(&[
            "invalid api key",
            "incorrect api key",
            "api key not valid",
            "api key invalid",
        ]),
    },
    Rule {
        meaning: Is(Auth),
        under: NotServerErrors,
        words: Near(
            KEY,
            &[
                "invalid",
                "incorrect",
                "expired",
                "revoked",
                "missing",
                "disabled",
                "leaked",
                "wrong",
            ],
        ),
    },
    Rule {
        meaning: Is(Auth),
        under: NotServerErrors,
        words: OneOf(&[
            "authentication error",
            "authentication failed",
            "auth error",
            "auth failure",
            "unauthorized",
            "unauthenticated",
            "permission error",
        ]),
    },
    Rule {
        meaning: Is(Auth),
        under: ClientErrors,
        words: OneOf(&["authentication", "access denied", "permission denied"]),
    },
];
