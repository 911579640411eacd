//! Errors that show their line and key, and never a value: any value may be a secret.

use std::cell::OnceCell;
use std::ops::Range;
use std::path::Path;

use model::text::suggest::did_you_mean;

const LONGEST_KEY: usize = 60;

#[derive(Clone)]
pub struct Mistake {
    place: Option<Range<usize>>,
    message: String,
}

impl From<toml::de::Error> for Mistake {
    fn from(error: toml::de::Error) -> Self {
        Self {
            place: error.span(),
            message: error.message().to_owned(),
        }
    }
}

impl Mistake {
    pub fn at(place: Range<usize>, message: impl Into<String>) -> Self {
        Self {
            place: Some(place),
            message: message.into(),
        }
    }

    /// For an unknown key in a table that also takes `keys`.
    pub fn also_expecting(mut self, keys: &[&str]) -> Self {
        if self.message.starts_with("unknown field") {
            keys.iter()
                .for_each(|key| self.message += &format!(", `{key}`"));
        }
        self
    }

    pub fn start(&self) -> Option<usize> {
        self.place.as_ref().map(|place| place.start)
    }

    /// serde and the regex library quote what they refused.
    fn reworded(&self) -> String {
        let message = self.message.as_str();
        let quotes_value =
            message.starts_with("invalid type") || message.starts_with("invalid value");
        let mut quoted = message.split('`').skip(1).step_by(2);
        if message.starts_with("unknown field") {
            let key = quoted.next().unwrap_or_default();
            let shown = if is_key(key) {
                format!(" `{key}`")
            } else {
                String::new()
            };
            format!(
                "unknown key{shown}{}",
                alternatives(key, &quoted.collect::<Vec<_>>())
            )
        } else if let Some(rest) = message.strip_prefix("unknown variant `") {
            let (value, known) = rest.rsplit_once("`, expected").unwrap_or((rest, ""));
            format!(
                "unknown value{}",
                alternatives(
                    value,
                    &known.split('`').skip(1).step_by(2).collect::<Vec<_>>()
                )
            )
        } else if let Some((_, expected)) =
            message.rsplit_once(", expected ").filter(|_| quotes_value)
        {
            format!("expected {expected}")
        } else if let Some((_, cause)) = message.rsplit_once("\nerror: ") {
            format!("this pattern is not valid: {cause}")
        } else {
            message.replace("missing field", "missing key")
        }
    }
}

/// The file in which mistakes are placed.
pub struct Source<'a> {
    path: &'a Path,
    text: &'a str,
    line_starts: OnceCell<Vec<usize>>,
}

impl<'a> Source<'a> {
    pub fn new(path: &'a Path, text: &'a str) -> Self {
        Self {
            path,
            text,
            line_starts: OnceCell::new(),
        }
    }

    pub fn describe(&self, mistake: &Mistake) -> String {
        let message = mistake.reworded();
        let Some(start) = mistake.start() else {
            return format!("{}: {message}", self.path.display());
        };
        let after_newlines = self
            .text
            .match_indices('\n')
            .map(|(newline, _)| newline + 1);
        let line_starts = self
            .line_starts
            .get_or_init(|| [0].into_iter().chain(after_newlines).collect());
        let number = line_starts.partition_point(|line_start| *line_start <= start);
        let line = self.text[line_starts[number - 1]..]
            .lines()
            .next()
            .unwrap_or_default();
        format!(
            "{}, line {number}: {message}\n  {number} | {}",
            self.path.display(),
            without_value(line.trim())
        )
    }
}

fn without_value(line: &str) -> String {
    let header = line
        .strip_prefix('[')
        .and_then(|_| line.split_inclusive(']').next());
    if let Some(header) = header.filter(|header| is_key(header.trim_matches(['[', ']']))) {
        return format!("{header}{}", if line.starts_with("[[") { "]" } else { "" });
    }
    let Some(separator) = line.find(['=', ':']) else {
        return "…".to_owned();
    };
    let (key, value) = line.split_at(separator + 1);
    // A pasted token may end in `=`, and an address has a `:`.
    let has_value = !value.trim_matches('=').is_empty() && !value.starts_with("//");
    if has_value && is_key(key[..separator].trim()) {
        format!("{key} …")
    } else {
        "…".to_owned()
    }
}

fn is_key(text: &str) -> bool {
    let is_plain = text
        .chars()
        .all(|letter| letter.is_alphanumeric() || "_-.".contains(letter));
    is_plain && text.len() <= LONGEST_KEY && !text.is_empty()
}

fn alternatives(typed: &str, known: &[&str]) -> String {
    match did_you_mean(typed, known.iter().copied()) {
        hint if hint.is_empty() => format!("; expected one of {}", known.join(", ")),
        hint => hint,
    }
}
