//! Errors that show their line.

use std::ops::Range;
use std::path::Path;

pub struct Mistake {
    place: Option<Range<usize>>,
    message: String,
}

impl From<toml::de::Error> for Mistake {
    fn from(error: toml::de::Error) -> Self {
        Self { place: error.span(), message: error.message().to_owned() }
    }
}

impl Mistake {
    pub fn at(place: Range<usize>, message: impl Into<String>) -> Self {
        Self { place: Some(place), message: message.into() }
    }

    /// For an unknown key in a table that also takes `keys`.
    pub fn also_expecting(mut self, keys: &[&str]) -> Self {
        if self.message.starts_with("unknown field") {
            keys.iter().for_each(|key| self.message += &format!(", `{key}`"));
        }
        self
    }

    pub fn show(&self, path: &Path, text: &str) -> String {
        let message = self.reworded();
        let Some(before) = self.place.as_ref().and_then(|place| text.get(..place.start)) else {
            return format!("{}: {message}", path.display());
        };
        let number = before.matches('\n').count() + 1;
        let line = text.lines().nth(number - 1).unwrap_or_default();
        let shown: String = match line.split_once('=') {
            Some((key, _)) if may_hold_secret(line) => format!("{key}= …"),
            _ => line.chars().take(200).collect(),
        };
        // serde quotes the value that it refused.
        let message = match (message.split_once('"'), message.rsplit_once('"')) {
            (Some((start, _)), Some((_, end))) if may_hold_secret(line) && message.starts_with("invalid") => {
                format!("{start}…{end}")
            }
            _ => message,
        };
        format!("{}, line {number}: {message}\n  {number} | {shown}", path.display())
    }

    /// serde lists the alternatives in backticks, after the unknown word.
    fn reworded(&self) -> String {
        let mut quoted = self.message.split('`').skip(1).step_by(2);
        let what = [("unknown field", "key"), ("unknown variant", "value")]
            .into_iter()
            .find(|(start, _)| self.message.starts_with(start));
        let (Some((_, what)), Some(unknown)) = (what, quoted.next()) else {
            return self.message.replace("missing field", "missing key");
        };
        let known: Vec<_> = quoted.collect();
        match did_you_mean(unknown, known.iter().copied()) {
            hint if hint.is_empty() => format!("unknown {what} `{unknown}`; expected one of {}", known.join(", ")),
            hint => format!("unknown {what} `{unknown}`{hint}"),
        }
    }
}

pub fn did_you_mean<'a>(typed: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    let scored =
        known.into_iter().map(|known| (strsim::jaro_winkler(&typed.to_lowercase(), &known.to_lowercase()), known));
    let best = scored.filter(|(score, _)| *score > 0.84).max_by(|a, b| a.0.total_cmp(&b.0));
    best.map_or(String::new(), |(_, known)| format!("; did you mean `{known}`?"))
}

/// Whether the name of a variable, header or parameter says that its value is secret.
fn looks_secret(name: &str) -> bool {
    let name = name.to_ascii_lowercase();
    ["key", "token", "secret", "passw", "auth", "cookie", "credential", "webhook"]
        .iter()
        .any(|word| name.contains(word))
}

fn may_hold_secret(line: &str) -> bool {
    let is_harmless = line.trim_start().starts_with("tokens_per_day") || line.contains(" tokens");
    (looks_secret(line) && !is_harmless)
        || line.contains("ping_url")
        || (line.contains("://") && line.contains(['@', '?']))
}
