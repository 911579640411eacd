//! Patterns are compiled as they are read, so that a wrong one is a mistake in the configuration.

use std::collections::BTreeMap;

use regex::bytes::{Regex, RegexBuilder};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize, Serializer};

/// These escapes name letters outside ASCII.
const UNICODE_ESCAPES: [&str; 4] = [r"\p", r"\u", r"\U", r"\x{"];

/// A regular expression. `^` and `$` match at line ends.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
#[schemars(with = "String")]
pub struct Pattern(pub Regex);

impl Pattern {
    pub(super) fn is_ascii(&self) -> bool {
        let text = self.0.as_str();
        text.is_ascii() && !UNICODE_ESCAPES.iter().any(|escape| text.contains(escape))
    }

    fn has_group(&self) -> bool {
        // The whole match counts as one.
        self.0.captures_len() > 1
    }
}

impl std::str::FromStr for Pattern {
    type Err = regex::Error;

    fn from_str(pattern: &str) -> Result<Self, regex::Error> {
        RegexBuilder::new(pattern)
            .multi_line(true)
            .crlf(true)
            .build()
            .map(Self)
    }
}

impl TryFrom<String> for Pattern {
    type Error = regex::Error;

    fn try_from(pattern: String) -> Result<Self, regex::Error> {
        pattern.parse()
    }
}

impl Serialize for Pattern {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.0.as_str())
    }
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(try_from = "BTreeMap<String, f64>")]
pub struct Minimums(pub(super) Vec<Minimum>);

/// The pattern's first group must capture a number of at least `least`.
#[derive(Clone, Debug)]
pub(super) struct Minimum {
    pub pattern: Pattern,
    pub least: f64,
}

#[derive(Debug, thiserror::Error)]
pub enum MinimumError {
    #[error(r"each pattern needs a group around the number, as in 'items=(\d+)'")]
    NoGroup,
    #[error(transparent)]
    Malformed(#[from] regex::Error),
}

impl TryFrom<BTreeMap<String, f64>> for Minimums {
    type Error = MinimumError;

    fn try_from(written: BTreeMap<String, f64>) -> Result<Self, MinimumError> {
        let mut minimums = Vec::new();
        for (text, least) in written {
            let pattern: Pattern = text.parse()?;
            if !pattern.has_group() {
                return Err(MinimumError::NoGroup);
            }
            minimums.push(Minimum { pattern, least });
        }
        Ok(Self(minimums))
    }
}

impl Serialize for Minimums {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let entries = self
            .0
            .iter()
            .map(|minimum| (&minimum.pattern, minimum.least));
        serializer.collect_map(entries)
    }
}
