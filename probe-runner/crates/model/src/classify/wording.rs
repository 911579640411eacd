//! An error's text is read as whole words, so that "failover due" does not hold "overdue".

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
/// Chinese puts no space after its punctuation.
const CHINESE_STOPS: [char; 5] = ['。', '，', '；', '：', '！'];
const ASCII_STOPS: [char; 6] = ['.', ',', ';', ':', '!', '?'];

/// The words are kept in lower case, clause by clause. `rate_limit_error` and `RateLimitError` are both
/// "rate limit error", and each Chinese character is a word.
pub struct Wording {
    clauses: Vec<Vec<String>>,
}

impl Wording {
    pub fn of(text: &str) -> Self {
        let pieces = providers_own(text)
            .split_whitespace()
            .filter(|token| !token.contains("://"))
            .flat_map(|token| token.split_inclusive(CHINESE_STOPS));
        let mut clauses = Vec::new();
        let mut clause = Vec::new();
        for piece in pieces {
            clause.extend(parse::words(piece));
            if piece.ends_with(ASCII_STOPS) || piece.ends_with(CHINESE_STOPS) {
                clauses.push(clause);
                clause = Vec::new();
            }
        }
        clauses.push(clause);
        Self { clauses }
    }

    pub fn is_empty(&self) -> bool {
        self.clauses.iter().all(Vec::is_empty)
    }

    /// Phrases are written as the words are kept: in lower case, with one space after each that is not Chinese.
    pub fn has(&self, phrases: &[&str]) -> bool {
        self.clauses.iter().any(|clause| contains(clause, phrases))
    }

    /// Says whether one clause has a phrase from each list, close together and in either order.
    pub fn has_near(&self, subjects: &[&str], predicates: &[&str]) -> bool {
        self.clauses.iter().any(|clause| {
            places(clause, subjects).any(|subject| contains(around(clause, subject), predicates))
        })
    }
}

fn providers_own(text: &str) -> &str {
    let lower = text.to_ascii_lowercase();
    let foreign_starts = FOREIGN_STARTS.iter().filter_map(|start| lower.find(start));
    &text[..foreign_starts.min().unwrap_or(text.len())]
}

/// Gives the words within which a phrase is near `subject`. After it, there is room for a phrase of two words.
fn around(clause: &[String], subject: Range<usize>) -> &[String] {
    let start = subject.start.saturating_sub(NEAR + 1);
    let end = clause.len().min(subject.end + NEAR + 2);
    &clause[start..end]
}

fn contains(words: &[String], phrases: &[&str]) -> bool {
    places(words, phrases).next().is_some()
}

fn places(words: &[String], phrases: &[&str]) -> impl Iterator<Item = Range<usize>> {
    (0..words.len()).flat_map(move |start| {
        phrases
            .iter()
            .filter_map(move |phrase| length_at_start(&words[start..], phrase))
            .map(move |length| start..start + length)
    })
}

/// Says how many words the phrase takes, if `words` start with it.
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
