//! The one place where secrets are taken out of text.

use std::ops::Range;

use memchr::memmem;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

const MASK: &str = "[redacted]";
/// Shorter values, such as a port number, would mask ordinary text and protect nothing.
const SHORTEST_SECRET: usize = 4;
const URL_RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~');

#[derive(Clone, Default)]
pub struct Redactor {
    secrets: Vec<String>,
}

impl Redactor {
    /// Adds a secret, with the spellings in which servers and programs echo one.
    pub fn add(&mut self, secret: &str) {
        if secret.len() < SHORTEST_SECRET || self.secrets.iter().any(|known| known == secret) {
            return;
        }
        let quoted = serde_json::Value::from(secret).to_string();
        let json = &quoted[1..quoted.len() - 1];
        let percent = utf8_percent_encode(secret, URL_RESERVED).to_string();
        for spelling in [secret, json, &json.replace('/', "\\/"), &percent] {
            if !self.secrets.iter().any(|known| known == spelling) {
                self.secrets.push(spelling.to_owned());
            }
        }
    }

    /// How many bytes must be kept beyond a cut to recognise a secret that lies across it.
    pub fn margin(&self) -> usize {
        self.secrets.iter().map(String::len).max().unwrap_or(0)
    }

    pub fn text(&self, text: &str) -> String {
        self.part(text.as_bytes(), 0..text.len())
    }

    /// `bytes[part]` as text, masking also the secrets that reach into it from outside.
    pub fn part(&self, bytes: &[u8], part: Range<usize>) -> String {
        let mut found: Vec<_> = (self.secrets.iter())
            .flat_map(|secret| memmem::find_iter(bytes, secret).map(|start| (start, start + secret.len())))
            .filter(|&(start, end)| start < part.end && end > part.start)
            .collect();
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
}

#[cfg(test)]
mod tests {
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
