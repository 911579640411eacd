//! The one place where secrets are taken out of text.

mod escapes;
pub mod find;

use std::collections::BTreeSet;
use std::ops::Range;

use memchr::memmem;
use serde::{Deserialize, Serialize};

use crate::text::cut;

const MASK: &str = "[redacted]";
/// Shorter values would mask ordinary text and protect nothing.
const SHORTEST_SECRET: usize = 4;
/// An address inside JSON inside JSON is as deep as echoes go.
const ESCAPE_LAYERS: usize = 3;
/// How many times longer than a secret its escaped spelling may be.
const LONGEST_SPELLING: usize = 8;
const LONGEST_LINE: usize = 500;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Redactor {
    secrets: BTreeSet<Vec<u8>>,
}

impl<S: AsRef<str>> Extend<S> for Redactor {
    fn extend<Secrets: IntoIterator<Item = S>>(&mut self, secrets: Secrets) {
        for secret in secrets {
            self.add(secret.as_ref());
        }
    }
}

impl Redactor {
    pub fn add(&mut self, secret: &str) {
        // A secret may be written with escapes, or hold what only looks like one.
        let unescaped = escapes::undo(secret.as_bytes()).map(|unescaped| unescaped.bytes);
        let spellings = [secret.as_bytes().to_vec()].into_iter().chain(unescaped);
        self.secrets
            .extend(spellings.filter(|spelling| spelling.len() >= SHORTEST_SECRET));
    }

    /// How many bytes must be kept beyond a cut to recognise a secret that lies across it.
    pub fn margin(&self) -> usize {
        self.secrets.iter().map(Vec::len).max().unwrap_or(0) * LONGEST_SPELLING
    }

    /// One short line. Redaction comes first, so that no cut leaves part of a secret.
    pub fn line(&self, text: &str) -> String {
        let line = self
            .text(text)
            .split_whitespace()
            .collect::<Vec<_>>()
            .join(" ");
        cut::chars_with_ellipsis(&line, LONGEST_LINE).into_owned()
    }

    pub fn text(&self, text: &str) -> String {
        self.part(text.as_bytes(), 0..text.len())
    }

    /// `bytes[part]` as text, masking also the secrets that reach into it from outside.
    pub fn part(&self, bytes: &[u8], part: Range<usize>) -> String {
        let mut found = self.places(bytes, ESCAPE_LAYERS);
        found.retain(|&(start, end)| start < part.end && end > part.start);
        found.sort_unstable();
        let (mut text, mut position) = (String::new(), part.start);
        for (start, end) in found {
            if start >= position || text.is_empty() {
                text += &String::from_utf8_lossy(&bytes[position..start.max(position)]);
                text += MASK;
            }
            position = position.max(end).min(part.end);
        }
        text + &String::from_utf8_lossy(&bytes[position..part.end])
    }

    /// Where each secret starts and ends, as it is or under up to `layers` of escapes.
    fn places(&self, bytes: &[u8], layers: usize) -> Vec<(usize, usize)> {
        let mut places = Vec::new();
        for secret in &self.secrets {
            places.extend(
                memmem::find_iter(bytes, secret).map(|start| (start, start + secret.len())),
            );
        }
        if layers > 0
            && !self.secrets.is_empty()
            && let Some(unescaped) = escapes::undo(bytes)
        {
            let inner = self.places(&unescaped.bytes, layers - 1);
            places.extend(
                inner
                    .into_iter()
                    .map(|(start, end)| (unescaped.origins[start], unescaped.origins[end])),
            );
        }
        places
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn redactor(secrets: &[&str]) -> Redactor {
        let mut redactor = Redactor::default();
        secrets.iter().for_each(|secret| redactor.add(secret));
        redactor
    }

    #[test]
    fn encoded_and_overlapping_secrets_are_masked() {
        let redactor = redactor(&["sk/a+b=", "abcdef", "defghi"]);
        assert_eq!(
            redactor.text(r"sk/a+b= sk%2Fa%2Bb%3D sk\/a+b= abcdefghi."),
            "[redacted] [redacted] [redacted] [redacted]."
        );
    }

    proptest! {
        #![proptest_config(ProptestConfig::with_cases(256))]

        #[test]
        fn a_secret_is_masked_however_its_letters_are_escaped(
            secret in "[A-Z]{2}[ -~é汉😀]{0,12}[A-Z]{2}",
            style in 0..4usize,
            in_json: bool,
        ) {
            let escape = |letter: char| -> String {
                match style {
                    _ if letter.is_ascii_alphanumeric() => letter.into(),
                    0 => letter.to_string().bytes().map(|byte| format!("%{byte:02x}")).collect(),
                    1 => format!("&#{};", u32::from(letter)),
                    2 => letter.encode_utf16(&mut [0; 2]).iter().map(|unit| format!("\\u{unit:04X}")).collect(),
                    _ => letter.into(),
                }
            };
            let echo: String = secret.chars().map(escape).collect();
            let echo = if in_json { serde_json::json!(echo).to_string() } else { format!("\"{echo}\"") };
            prop_assert_eq!(redactor(&[&secret]).text(&echo), "\"[redacted]\"");
        }
    }

    #[test]
    fn a_shells_quoting_hides_nothing() {
        let redactor = redactor(&["it's a pw", "pässwort"]);
        assert_eq!(
            redactor.text(r#"'it'"'"'s a pw' $'p\303\244sswort'"#),
            "'[redacted]' $'[redacted]'"
        );
    }

    #[test]
    fn no_cut_shows_part_of_a_secret() {
        let (redactor, text) = (redactor(&["SECRET"]), b"aa SECRET bb SECRET");
        for start in 0..text.len() {
            for end in start..=text.len() {
                let shown = redactor.part(text, start..end);
                assert!(!shown.contains(char::is_uppercase), "{shown}");
            }
        }
    }
}
