//! A record keeps a bounded excerpt of each stream.

use crate::redact::Redactor;

const HEAD: usize = 4 << 10;
const TAIL: usize = 4 << 10;

/// It holds a stream's first and last bytes, with enough beyond each cut to recognise a secret that lies across it.
pub struct Excerpt<'a> {
    redactor: &'a Redactor,
    margin: usize,
    head: Vec<u8>,
    tail: Vec<u8>,
    total: usize,
}

impl<'a> Excerpt<'a> {
    pub fn new(redactor: &'a Redactor) -> Self {
        Self {
            redactor,
            margin: redactor.margin(),
            head: Vec::new(),
            tail: Vec::new(),
            total: 0,
        }
    }

    pub fn push(&mut self, bytes: &[u8]) {
        self.push_to_head(bytes);
        self.push_to_tail(bytes);
        self.total += bytes.len();
    }

    /// The head has room for all of a stream that is not truncated.
    fn push_to_head(&mut self, bytes: &[u8]) {
        let room = HEAD + TAIL + self.margin - self.head.len();
        self.head.extend_from_slice(&bytes[..bytes.len().min(room)]);
    }

    fn push_to_tail(&mut self, bytes: &[u8]) {
        let needed = TAIL + self.margin;
        let start = bytes.len().saturating_sub(needed);
        self.tail.extend_from_slice(&bytes[start..]);
        // It grows to twice its size first, so that small writes do not each move all of it.
        if self.tail.len() > 2 * needed {
            self.tail.drain(..self.tail.len() - needed);
        }
    }

    pub fn is_truncated(&self) -> bool {
        self.total > HEAD + TAIL
    }

    pub fn text(&self) -> String {
        if !self.is_truncated() {
            return self.redactor.part(&self.head, 0..self.total);
        }
        let head = self.redactor.part(&self.head, 0..HEAD);
        let end = self.tail.len();
        let tail = self.redactor.part(&self.tail, end - TAIL..end);
        let left_out = self.total - HEAD - TAIL;
        format!("{head}\n[{left_out} bytes left out]\n{tail}")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn excerpt_of(text: &str, chunk: usize) -> String {
        let mut redactor = Redactor::default();
        redactor.add("TOPSECRET");
        let mut excerpt = Excerpt::new(&redactor);
        for bytes in text.as_bytes().chunks(chunk) {
            excerpt.push(bytes);
        }
        excerpt.text()
    }

    #[test]
    fn a_secret_across_a_cut_or_a_chunk_is_masked() {
        for shift in 0..12 {
            let head = "a".repeat(HEAD - shift);
            let middle = "b".repeat(20_000);
            let tail = "c".repeat(TAIL - shift);
            let text = format!("{head}TOPSECRET{middle}TOPSECRET{tail}");
            for chunk in [1, 7, 5000, 70_000] {
                let kept = excerpt_of(&text, chunk);
                assert!(!kept.contains(char::is_uppercase));
                assert!(kept.starts_with('a'));
                assert!(kept.ends_with('c'));
            }
        }
    }
}
