//! A job that fails keeps the end of its output. It may print secrets that we never loaded, so those are looked for.

use crate::expect::Stream;
use crate::record::Output;
use crate::redact::{Redactor, find};
use crate::text::cut;

const KEPT: usize = 4 << 10;
/// This much is held, so that a secret is recognised even if it began, or was named, before the part that is kept.
pub const HELD: usize = 32 << 10;

#[derive(Default)]
pub struct Tails {
    stdout: Vec<u8>,
    stderr: Vec<u8>,
}

impl Tails {
    pub fn push(&mut self, stream: Stream, bytes: &[u8]) {
        let tail = match stream {
            Stream::Stdout => &mut self.stdout,
            Stream::Stderr => &mut self.stderr,
        };
        tail.extend_from_slice(&bytes[bytes.len().saturating_sub(HELD)..]);
        // It grows to twice its size first, so that small writes do not each move all of it.
        if tail.len() > 2 * HELD {
            tail.drain(..tail.len() - HELD);
        }
    }

    pub fn to_output(&self, known: &Redactor) -> Output {
        let mut redactor = known.clone();
        for tail in [&self.stdout, &self.stderr] {
            redactor.extend(find::in_output(&String::from_utf8_lossy(tail)));
        }
        let kept = |tail: &[u8]| {
            let start = tail.len().saturating_sub(KEPT);
            cut::last_bytes(&redactor.part(tail, start..tail.len()), 2 * KEPT).to_owned()
        };
        Output {
            stdout: kept(&self.stdout),
            stderr: kept(&self.stderr),
            truncated: self.stdout.len().max(self.stderr.len()) > KEPT,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_key_across_the_cut_is_masked_and_the_end_is_kept() {
        for shift in 0..30 {
            let filler = "b".repeat(KEPT - shift);
            let text = format!(
                "{} sk-ZZZZYYYYXXXXWWWW12345678 {filler}",
                "a ".repeat(HELD * 2)
            );
            let mut tails = Tails::default();
            for bytes in text.as_bytes().chunks(1000) {
                tails.push(Stream::Stderr, bytes);
            }
            let output = tails.to_output(&Redactor::default());
            assert!(
                !output
                    .stderr
                    .contains(|letter: char| letter.is_uppercase() || letter.is_numeric())
            );
            assert!(output.stderr.ends_with(&filler));
            assert!(output.truncated);
        }
    }
}
