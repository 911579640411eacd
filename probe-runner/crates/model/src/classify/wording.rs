//! An error's text as whole words, so that "failover due" does not hold "overdue".

use std::ops::Range;

use crate::text::parse;

/// Two phrases speak of each other only with at most this many words between them.
const NEAR: usize = 4;
/// What follows one of these is an echo of the request, or the page of something in front of the provider.
const FOREIGN_STARTS: [&str; 5] = [
    "<html",
    "<!doctype",
    "'input':",
    "\"input\":",
    "input_value=",
];

/// Lower-case words, clause by clause. `rate_limit_error` and `RateLimitError` are both "rate limit error", and each
/// Chinese character is a word.
pub struct Wording(Vec<Vec<String>>);

impl Wording {
    pub fn of(text: &str) -> Self {
        let lower = text.to_ascii_lowercase();
        let end = FOREIGN_STARTS
            .iter()
            .filter_map(|start| lower.find(start))
            .min()
            .unwrap_or(text.len());
        let mut clauses = vec![Vec::new()];
        for token in text[..end]
            .split_whitespace()
            .filter(|token| !token.contains("://"))
        {
            for piece in token.split_inclusive(['。', '，', '；', '：', '！']) {
                clauses
                    .last_mut()
                    .expect("there is always a clause")
                    .extend(parse::words(piece));
                if piece.ends_with(['.', ',', ';', ':', '!', '?', '。', '，', '；', '：', '！'])
                {
                    clauses.push(Vec::new());
                }
            }
        }
        Self(clauses)
    }

    pub fn is_empty(&self) -> bool {
        self.0.iter().all(Vec::is_empty)
    }

    /// Phrases are written as the words are kept: in lower case, with one space after each that is not Chinese.
    pub fn has(&self, phrases: &[&str]) -> bool {
        self.0
            .iter()
            .any(|clause| places(clause, phrases).next().is_some())
    }

    /// Whether one clause has a phrase from each list, close together and in either order.
    pub fn has_near(&self, subjects: &[&str], predicates: &[&str]) -> bool {
        self.0.iter().any(|clause| {
            places(clause, subjects).any(|subject| {
                let around = subject.start.saturating_sub(NEAR + 1)
                    ..clause.len().min(subject.end + NEAR + 2);
                places(&clause[around], predicates).next().is_some()
            })
        })
    }
}

fn places(clause: &[String], phrases: &[&str]) -> impl Iterator<Item = Range<usize>> {
    (0..clause.len()).flat_map(move |start| {
        let lengths = phrases
            .iter()
            .filter_map(move |phrase| length_at_start(&clause[start..], phrase));
        lengths.map(move |length| start..start + length)
    })
}

/// How many words the phrase takes, if `words` start with it.
fn length_at_start(words: &[String], phrase: &str) -> Option<usize> {
    let mut rest = phrase;
    for (index, word) in words.iter().enumerate() {
        rest = rest.strip_prefix(word.as_str())?;
        if rest.is_empty() {
            return Some(index + 1);
        }
        if word.is_ascii() {
            rest = rest.strip_prefix(' ')?;
        }
    }
    None
}
