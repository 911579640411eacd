//! A provider's count of input tokens may show that it dropped some of the input.

use std::ops::RangeInclusive;

/// A lower count is a gateway's mistake, not a truncation.
const SMALLEST_WINDOW: u64 = 200;
/// A server that cuts at its window reports a few tokens more or less, for its template.
const WINDOW_SLACK: u64 = 8;
/// Chinese and Japanese are written with these, and with no spaces.
const IDEOGRAPHS: RangeInclusive<char> = '\u{3040}'..='\u{9fff}';

/// A context window is a power of two.
pub fn is_at_window(tokens: u64) -> bool {
    (10..40).any(|power| tokens.abs_diff(1 << power) < WINDOW_SLACK)
}

/// This measures text that we did not write, in units that every tokenizer must spend tokens on.
#[derive(Default)]
pub struct TextSize {
    pub chars: u64,
    words: u64,
    letters: u64,
    ideographs: u64,
}

impl TextSize {
    pub fn add(&mut self, text: &str) {
        let mut is_in_word = false;
        for letter in text.chars() {
            self.chars += 1;
            if letter.is_whitespace() {
                is_in_word = false;
            } else if IDEOGRAPHS.contains(&letter) {
                self.ideographs += 1;
            } else if letter.is_alphanumeric() {
                self.letters += 1;
                if !is_in_word {
                    self.words += 1;
                }
                is_in_word = true;
            }
        }
    }

    /// Tokenizers split at spaces, so a word is a token at least. The margins are wide, since a wrong verdict would
    /// keep a unit from ever finishing. They are narrower for a count that stops at a window's edge.
    pub fn is_more_than(&self, tokens_read: u64) -> bool {
        let fewest_tokens = if is_at_window(tokens_read) {
            self.words.max(self.letters / 7) + self.ideographs / 2
        } else {
            (self.words * 4 / 5).max(self.letters / 10) + self.ideographs / 3
        };
        (SMALLEST_WINDOW..fewest_tokens).contains(&tokens_read)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_count_that_no_tokenizer_could_give_is_a_truncation() {
        let prose = "The committee considered several alternatives before it decided. ".repeat(345);
        let chinese = "委员会在决定之前考虑了几种方案。".repeat(600);
        let ruled = format!("{}\n", "-".repeat(99)).repeat(900);
        for (text, tokens_read, is_truncated) in [
            (&prose, 2050, true),
            (&prose, 1500, true),
            (&prose, 3450, false),
            (&prose, 4096, false),
            (&prose, 9, false),
            (&chinese, 4096, true),
            (&chinese, 4800, false),
            (&ruled, 2048, false),
        ] {
            let mut size = TextSize::default();
            size.add(text);
            assert_eq!(
                size.is_more_than(tokens_read),
                is_truncated,
                "{tokens_read} of {text:.20}"
            );
        }
    }
}
