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

/// On a command line a bare number is seconds, as it is for `timeout` and `sleep`.
pub fn parse_duration(text: &str) -> Result<Duration, String> {
    let seconds = text
        .trim()
        .parse()
        .ok()
        .and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    match seconds.map_or_else(|| humantime::parse_duration(text.trim()), Ok) {
        // "5M" is five months to the library, and five minutes to whoever typed it.
        Ok(_) if text.trim().ends_with('M') => {
            Err("write minutes as `m`, and months as days".into())
        }
        Ok(duration) if duration <= LONGEST => Ok(duration),
        Ok(_) => Err("a duration can be 100 years at most".into()),
        Err(_) => Err(r#"expected a duration such as "500ms", "90s", "5m" or "2h""#.into()),
    }
}

pub fn parse_limit(text: &str) -> Result<Duration, String> {
    parse_duration(text).and_then(|limit| {
        if limit.is_zero() {
            Err("it must be longer than zero".into())
        } else {
            Ok(limit)
        }
    })
}

fn duration<'de, D: Deserializer<'de>>(
    deserializer: D,
    parse: fn(&str) -> Result<Duration, String>,
) -> Result<Duration, D::Error> {
    match Value::deserialize(deserializer)? {
        Value::String(text) if text.trim() == "0" || text.trim().parse::<f64>().is_err() => {
            parse(&text)
        }
        _ => Err(r#"a duration needs quotes and a unit, as in "90s""#.into()),
    }
    .map_err(de::Error::custom)
}

impl<'de> Deserialize<'de> for Span {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        duration(deserializer, parse_duration).map(Self)
    }
}

impl<'de> Deserialize<'de> for Limit {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        duration(deserializer, parse_limit).map(Self)
    }
}

/// How long records are kept, such as "90d".
#[derive(Clone, Copy, Debug, JsonSchema)]
#[schemars(with = "String")]
pub struct Retention(pub Duration);

impl<'de> Deserialize<'de> for Retention {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        // Three months typed as "3m" would erase the history.
        let parse = |text: &str| {
            if text.trim().ends_with(['m', 'M']) {
                Err(r#"`m` could be minutes or months; write days, as in "90d""#.into())
            } else {
                parse_limit(text)
            }
        };
        duration(deserializer, parse).map(Self)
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
