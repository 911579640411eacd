//! The redactor masks the secrets that it has been told of.

use std::collections::BTreeSet;
use std::fmt;
use std::ops::Range;

use memchr::memmem;
use serde::{Deserialize, Serialize};

use super::escapes;
use crate::text::cut;

const MASK: &str = "[redacted]";
/// Shorter values would mask ordinary text and protect nothing.
const SHORTEST_SECRET: usize = 4;
/// An address inside JSON inside JSON is as deep as echoes go.
const ESCAPE_LAYERS: usize = 3;
/// A secret's escaped spelling may be this many times longer than the secret.
const LONGEST_SPELLING: usize = 8;
const LONGEST_LINE: usize = 500;

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Redactor {
    secrets: BTreeSet<Vec<u8>>,
}

impl Redactor {
    pub fn add(&mut self, secret: &str) {
        // A secret may be written with escapes, or hold what only looks like one.
        self.add_spelling(secret.as_bytes());
        if let Some(unescaped) = escapes::undo(secret.as_bytes()) {
            self.add_spelling(&unescaped.bytes);
        }
    }

    fn add_spelling(&mut self, spelling: &[u8]) {
        if spelling.len() >= SHORTEST_SECRET {
            self.secrets.insert(spelling.to_vec());
        }
    }

    /// This many bytes must be kept beyond a cut to recognise a secret that lies across it.
    pub fn margin(&self) -> usize {
        self.secrets.iter().map(Vec::len).max().unwrap_or(0) * LONGEST_SPELLING
    }

    /// Makes one short line. Redaction comes first, so that no cut leaves part of a secret.
    pub fn line(&self, text: &str) -> String {
        let redacted = self.text(text);
        let words: Vec<_> = redacted.split_whitespace().collect();
        cut::chars_with_ellipsis(&words.join(" "), LONGEST_LINE).into_owned()
    }

    pub fn text(&self, text: &str) -> String {
        self.part(text.as_bytes(), 0..text.len())
    }

    /// Gives `bytes[part]` as text, masking also the secrets that reach into it from outside.
    pub fn part(&self, bytes: &[u8], part: Range<usize>) -> String {
        let mut places = self.places(bytes, ESCAPE_LAYERS);
        places.retain(|place| place.start < part.end && place.end > part.start);
        places.sort_unstable_by_key(|place| (place.start, place.end));

        let mut text = String::new();
        let mut position = part.start;
        for place in places {
            let overlaps_last_mask = place.start < position && !text.is_empty();
            if !overlaps_last_mask {
                text += &String::from_utf8_lossy(&bytes[position..place.start.max(position)]);
                text += MASK;
            }
            position = place.end.clamp(position, part.end);
        }
        text + &String::from_utf8_lossy(&bytes[position..part.end])
    }

    /// Finds each secret, as it is or under up to `layers` of escapes.
    fn places(&self, bytes: &[u8], layers: usize) -> Vec<Range<usize>> {
        let mut places = Vec::new();
        for secret in &self.secrets {
            for start in memmem::find_iter(bytes, secret) {
                places.push(start..start + secret.len());
            }
        }
        if layers > 0
            && !self.secrets.is_empty()
            && let Some(unescaped) = escapes::undo(bytes)
        {
            for place in self.places(&unescaped.bytes, layers - 1) {
                places.push(unescaped.origin_of(place));
            }
        }
        places
    }
}

impl<S: AsRef<str>> Extend<S> for Redactor {
    fn extend<Secrets: IntoIterator<Item = S>>(&mut self, secrets: Secrets) {
        for secret in secrets {
            self.add(secret.as_ref());
        }
    }
}

impl fmt::Debug for Redactor {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("Redactor(..)")
    }
}
