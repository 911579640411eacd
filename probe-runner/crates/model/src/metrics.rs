//! A run measures numbers, each under a name.

pub const FIRST_TOKEN_MS: &str = "first_token_ms";
