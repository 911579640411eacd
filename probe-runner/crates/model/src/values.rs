//! Values with a grammar of their own.

use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, de};
use serde_json::Value;

const LONGEST: Duration = Duration::from_secs(100 * 365 * 86_400);

/// A duration such as "500ms", "90s", "1h30m" or "90d".
#[derive(Clone, Copy, Debug, JsonSchema)]
#[schemars(with = "String")]
pub struct Span(pub Duration);

/// A duration that is not zero, such as "90s" or "1h30m".
#[derive(Clone, Copy, Debug, JsonSchema)]
#[schemars(with = "String")]
pub struct Limit(pub Duration);

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum DurationError {
    #[error(r#"expected a duration such as "500ms", "90s", "5m" or "2h""#)]
    Malformed,
    #[error("write minutes as `m`, and months as days")]
    CapitalM,
    #[error(r#"`m` could be minutes or months; write days, as in "90d""#)]
    MinutesOrMonths,
    #[error("a duration can be 100 years at most")]
    TooLong,
    #[error("it must be longer than zero")]
    Zero,
    #[error(r#"a duration needs quotes and a unit, as in "90s""#)]
    NoUnit,
}

/// On a command line a bare number is seconds, as it is for `timeout` and `sleep`.
pub fn parse_duration(text: &str) -> Result<Duration, DurationError> {
    let text = text.trim();
    let duration = bare_seconds(text)
        .or_else(|| humantime::parse_duration(text).ok())
        .ok_or(DurationError::Malformed)?;
    // "5M" is five months to the library, and five minutes to whoever typed it.
    if text.ends_with('M') {
        return Err(DurationError::CapitalM);
    }
    if duration > LONGEST {
        return Err(DurationError::TooLong);
    }
    Ok(duration)
}

fn bare_seconds(text: &str) -> Option<Duration> {
    Duration::try_from_secs_f64(text.parse().ok()?).ok()
}

pub fn parse_limit(text: &str) -> Result<Duration, DurationError> {
    let limit = parse_duration(text)?;
    if limit.is_zero() {
        return Err(DurationError::Zero);
    }
    Ok(limit)
}

fn parse_retention(text: &str) -> Result<Duration, DurationError> {
    // Three months typed as "3m" would erase the history.
    if text.trim().ends_with(['m', 'M']) {
        return Err(DurationError::MinutesOrMonths);
    }
    parse_limit(text)
}

/// In a file, every duration but zero needs a unit.
fn deserialize_duration<'de, D: Deserializer<'de>>(
    deserializer: D,
    parse: fn(&str) -> Result<Duration, DurationError>,
) -> Result<Duration, D::Error> {
    let value = Value::deserialize(deserializer)?;
    let duration = match value.as_str() {
        Some(text) if !lacks_unit(text.trim()) => parse(text),
        _ => Err(DurationError::NoUnit),
    };
    duration.map_err(de::Error::custom)
}

fn lacks_unit(text: &str) -> bool {
    text != "0" && text.parse::<f64>().is_ok()
}

impl<'de> Deserialize<'de> for Span {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserialize_duration(deserializer, parse_duration).map(Self)
    }
}

impl<'de> Deserialize<'de> for Limit {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserialize_duration(deserializer, parse_limit).map(Self)
    }
}

/// How long records are kept, such as "90d".
#[derive(Clone, Copy, Debug, JsonSchema)]
#[schemars(with = "String")]
pub struct Retention(pub Duration);

impl<'de> Deserialize<'de> for Retention {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserialize_duration(deserializer, parse_retention).map(Self)
    }
}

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
        let value = Value::deserialize(deserializer)?;
        let count = value
            .as_u64()
            .or_else(|| crate::text::parse::count(value.as_str()?.trim_end_matches("tokens")));
        count
            .map(Self)
            .ok_or_else(|| de::Error::custom(r#"expected a count such as 500000 or "10M""#))
    }
}

/// A program and its arguments, or one string for `sh -c`.
#[derive(Clone, Debug, JsonSchema)]
#[schemars(with = "crate::expect::Several<String>")]
pub struct CommandLine(pub Vec<String>);

impl<'de> Deserialize<'de> for CommandLine {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let words = match Value::deserialize(deserializer)? {
            Value::String(script) if !script.trim().is_empty() => {
                Some(vec!["sh".into(), "-c".into(), script])
            }
            list => serde_json::from_value::<Vec<String>>(list)
                .ok()
                .filter(|words| !words.is_empty()),
        };
        words.map(Self).ok_or_else(|| {
            de::Error::custom(
                "expected a list of strings, or one string for the shell; it cannot be empty",
            )
        })
    }
}
