//! A record keeps a bounded excerpt of each stream.

use crate::redact::Redactor;

const HEAD: usize = 4 << 10;
const TAIL: usize = 4 << 10;

/// The first and last bytes of a stream, with enough beyond each cut to recognise a secret that lies across it.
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
        let room = HEAD + TAIL + self.margin - self.head.len();
        self.head.extend_from_slice(&bytes[..bytes.len().min(room)]);
        let keep = TAIL + self.margin;
        self.tail
            .extend_from_slice(&bytes[bytes.len().saturating_sub(keep)..]);
        if self.tail.len() > 2 * keep {
            self.tail.drain(..self.tail.len() - keep);
        }
        self.total += bytes.len();
    }

    pub fn is_truncated(&self) -> bool {
        self.total > HEAD + TAIL
    }

    pub fn text(&self) -> String {
        if !self.is_truncated() {
            return self.redactor.part(&self.head, 0..self.total);
        }
        let head = self.redactor.part(&self.head, 0..HEAD);
        let tail = self
            .redactor
            .part(&self.tail, self.tail.len() - TAIL..self.tail.len());
        format!(
            "{head}\n[{} bytes left out]\n{tail}",
            self.total - HEAD - TAIL
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_secret_across_a_cut_or_a_chunk_is_masked() {
        let mut redactor = Redactor::default();
        redactor.add("TOPSECRET");
        for (shift, chunk) in
            (0..12).flat_map(|shift| [1, 7, 5000, 70_000].map(|chunk| (shift, chunk)))
        {
            let text = format!(
                "{}TOPSECRET{}TOPSECRET{}",
                "a".repeat(HEAD - shift),
                "b".repeat(20_000),
                "c".repeat(TAIL - shift)
            );
            let mut excerpt = Excerpt::new(&redactor);
            text.as_bytes()
                .chunks(chunk)
                .for_each(|bytes| excerpt.push(bytes));
            let kept = excerpt.text();
            assert!(
                !kept.contains(char::is_uppercase) && kept.starts_with('a') && kept.ends_with('c')
            );
        }
    }
}
