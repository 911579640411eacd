//! A request has a size, in characters or in tokens.

use schemars::JsonSchema;
use serde::Deserialize;

use crate::text::parse;

pub const LARGEST_CHARS: u64 = 32_000_000;

/// The prose that a probe sends is made of short words so that this usual estimate holds for it.
const CHARS_PER_TOKEN: u64 = 4;

/// How much to send: "80k chars", "130k tokens", or "auto" for what the Hermes jobs really send.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
#[schemars(with = "String")]
pub enum Size {
    Chars(u64),
    Auto,
}

impl Size {
    pub const DEFAULT_CHARS: u64 = 80_000;
    pub const SMALLEST_CHARS: u64 = 400;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum SizeError {
    #[error(r#"expected a size such as "80k chars", "130k tokens" or "auto""#)]
    Malformed,
    #[error("a size must be between 1 and {LARGEST_CHARS} chars")]
    OutOfRange,
}

impl std::str::FromStr for Size {
    type Err = SizeError;

    fn from_str(text: &str) -> Result<Self, SizeError> {
        let text = text.trim().to_ascii_lowercase();
        if text == "auto" {
            return Ok(Self::Auto);
        }
        let chars = parse_chars(&text).ok_or(SizeError::Malformed)?;
        if !(1..=LARGEST_CHARS).contains(&chars) {
            return Err(SizeError::OutOfRange);
        }
        Ok(Self::Chars(chars.max(Self::SMALLEST_CHARS)))
    }
}

impl TryFrom<String> for Size {
    type Error = SizeError;

    fn try_from(text: String) -> Result<Self, SizeError> {
        text.parse()
    }
}

/// A count with no unit is a count of characters.
fn parse_chars(text: &str) -> Option<u64> {
    if let Some(tokens) = strip_unit(text, &["tokens", "token"]) {
        return parse::count(tokens).map(chars_for);
    }
    let chars = strip_unit(text, &["characters", "chars", "char"]).unwrap_or(text);
    parse::count(chars)
}

fn strip_unit<'a>(text: &'a str, units: &[&str]) -> Option<&'a str> {
    units.iter().find_map(|unit| text.strip_suffix(unit))
}

pub fn tokens_in(chars: u64) -> u64 {
    chars.div_ceil(CHARS_PER_TOKEN)
}

pub fn chars_for(tokens: u64) -> u64 {
    tokens.saturating_mul(CHARS_PER_TOKEN)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sizes_are_read_as_people_type_them() {
        for text in [
            "80k chars",
            "80K",
            "80000",
            "80,000 characters",
            " 20k tokens ",
            "0.08M chars",
        ] {
            assert_eq!(text.parse(), Ok(Size::Chars(80_000)), "{text}");
        }
    }

    #[test]
    fn a_doubtful_or_impossible_size_is_refused() {
        for text in ["", "big", "80.000", "8,0", "-1", "0", "1000M chars", "80kb"] {
            assert!(text.parse::<Size>().is_err(), "{text}");
        }
    }
}
