//! A number may be written as a string.

use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, de};
use serde_json::Value;

use crate::text::parse;

/// An id, written as a string or a number.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(untagged, expecting = "expected a string or a number")]
pub enum Id {
    Text(String),
    Number(i64),
}

impl std::fmt::Display for Id {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self {
            Self::Text(text) => text.fmt(formatter),
            Self::Number(number) => number.fmt(formatter),
        }
    }
}

/// A number, which may be written as "10M" or "500k".
#[derive(Clone, Copy, Debug, JsonSchema)]
#[schemars(with = "Value", extend("type" = ["string", "integer"]))]
pub struct Count(pub u64);

impl<'de> Deserialize<'de> for Count {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let count = match Value::deserialize(deserializer)? {
            Value::String(text) => parse::count(text.trim_end_matches("tokens")),
            other => other.as_u64(),
        };
        count
            .map(Self)
            .ok_or_else(|| de::Error::custom(r#"expected a count such as 500000 or "10M""#))
    }
}
