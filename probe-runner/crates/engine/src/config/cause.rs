//! A cause says what is wrong and never shows a value, since any value may be a secret.
//!
//! serde, toml and the regex library give only prose, which quotes what they refused. It is parsed here, once.

use std::fmt::{self, Display, Formatter};

use model::text::suggest::did_you_mean;

const LONGEST_KEY: usize = 60;

#[derive(Clone)]
pub enum Cause {
    UnknownKey {
        key: String,
        known: Vec<String>,
    },
    /// The value is kept only to find the known one that is nearest to it.
    UnknownValue {
        value: String,
        known: Vec<String>,
    },
    UnexpectedValue {
        expected: String,
    },
    InvalidPattern {
        why: String,
    },
    /// This message quotes no value, so it is shown as it is.
    Other(String),
}

impl Cause {
    pub fn from_library_message(message: &str) -> Self {
        if message.starts_with("unknown field") {
            let mut names = in_backticks(message);
            let key = names.next().unwrap_or_default();
            let known = names.collect();
            return Self::UnknownKey { key, known };
        }
        if let Some(rest) = message.strip_prefix("unknown variant `") {
            let (value, listed) = rest.rsplit_once("`, expected").unwrap_or((rest, ""));
            return Self::UnknownValue {
                value: value.to_owned(),
                known: in_backticks(listed).collect(),
            };
        }
        let quotes_value =
            message.starts_with("invalid type") || message.starts_with("invalid value");
        if quotes_value && let Some((_, expected)) = message.rsplit_once(", expected ") {
            return Self::UnexpectedValue {
                expected: expected.to_owned(),
            };
        }
        if let Some((_, why)) = message.rsplit_once("\nerror: ") {
            return Self::InvalidPattern {
                why: why.to_owned(),
            };
        }
        Self::Other(message.replace("missing field", "missing key"))
    }
}

impl Display for Cause {
    fn fmt(&self, formatter: &mut Formatter) -> fmt::Result {
        match self {
            Self::UnknownKey { key, known } => {
                write!(formatter, "unknown key")?;
                if looks_like_key(key) {
                    write!(formatter, " `{key}`")?;
                }
                formatter.write_str(&alternatives(key, known))
            }
            Self::UnknownValue { value, known } => {
                write!(formatter, "unknown value{}", alternatives(value, known))
            }
            Self::UnexpectedValue { expected } => write!(formatter, "expected {expected}"),
            Self::InvalidPattern { why } => write!(formatter, "this pattern is not valid: {why}"),
            Self::Other(message) => formatter.write_str(message),
        }
    }
}

/// Anything else may be a secret that was pasted in the wrong place.
pub fn looks_like_key(text: &str) -> bool {
    let is_plain = text
        .chars()
        .all(|letter| letter.is_alphanumeric() || "_-.".contains(letter));
    is_plain && !text.is_empty() && text.len() <= LONGEST_KEY
}

fn in_backticks(text: &str) -> impl Iterator<Item = String> {
    text.split('`').skip(1).step_by(2).map(str::to_owned)
}

fn alternatives(typed: &str, known: &[String]) -> String {
    let hint = did_you_mean(typed, known.iter().map(String::as_str));
    if hint.is_empty() {
        format!("; expected one of {}", known.join(", "))
    } else {
        hint
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_librarys_message_is_reworded_without_the_value() {
        for (message, shown) in [
            (
                "unknown field `timeuot`, expected `timeout` or `tags`",
                "unknown key `timeuot`; did you mean `timeout`?",
            ),
            (
                "unknown field `Bearer hunter2`, expected `url` or `tags`",
                "unknown key; expected one of url, tags",
            ),
            (
                "unknown variant `hunter2`, expected `chat` or `messages`",
                "unknown value; expected one of chat, messages",
            ),
            (
                "invalid type: string \"hunter2, expected \", expected u32",
                "expected u32",
            ),
            (
                "regex parse error:\n    (hunter2\n    ^\nerror: unclosed group",
                "this pattern is not valid: unclosed group",
            ),
            ("missing field `url`", "missing key `url`"),
            ("duplicate key", "duplicate key"),
        ] {
            assert_eq!(Cause::from_library_message(message).to_string(), shown);
        }
    }
}
