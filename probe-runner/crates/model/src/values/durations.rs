//! Durations are read from the command line and from the configuration.

use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, de};
use serde_json::Value;

const LONGEST: Duration = Duration::from_hours(100 * 365 * 24);

/// A duration such as "500ms", "90s", "1h30m" or "90d".
#[derive(Clone, Copy, Debug, JsonSchema)]
#[schemars(with = "String")]
pub struct Span(pub Duration);

/// A duration that is not zero, such as "90s" or "1h30m".
#[derive(Clone, Copy, Debug, JsonSchema)]
#[schemars(with = "String")]
pub struct Limit(pub Duration);

/// How long records are kept, such as "90d".
#[derive(Clone, Copy, Debug, JsonSchema)]
#[schemars(with = "String")]
pub struct Retention(pub Duration);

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

impl<'de> Deserialize<'de> for Retention {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserialize_duration(deserializer, parse_retention).map(Self)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_bare_number_on_a_command_line_is_seconds() {
        assert_eq!(parse_duration(" 1.5 "), Ok(Duration::from_millis(1500)));
    }

    #[test]
    fn a_limit_is_refused_with_its_fault() {
        for (text, error) in [
            ("soon", DurationError::Malformed),
            ("-1", DurationError::Malformed),
            ("5M", DurationError::CapitalM),
            ("101years", DurationError::TooLong),
            ("0s", DurationError::Zero),
        ] {
            assert_eq!(parse_limit(text), Err(error), "{text}");
        }
    }

    #[test]
    fn in_a_file_only_zero_needs_no_unit() {
        for (written, is_read) in [
            (json!("90s"), true),
            (json!("0"), true),
            (json!("90"), false),
            (json!(90), false),
        ] {
            assert_eq!(Span::deserialize(&written).is_ok(), is_read, "{written}");
        }
    }

    #[test]
    fn a_retention_is_never_in_minutes() {
        assert_eq!(parse_retention("3m"), Err(DurationError::MinutesOrMonths));
    }
}
