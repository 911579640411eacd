//! A shell's script is read only as far as its words are plain enough to be repeated.

use std::ffi::OsString;

const OPERATORS: &str = ";&|<>()";
const WORD_ENDINGS: [char; 6] = [' ', '\t', '\n', ';', '&', '|'];

/// This is a script, split after the plain words that it starts with.
pub struct FirstCommand<'a> {
    /// Their quotes are still on.
    pub words: Vec<OsString>,
    pub rest: &'a str,
}

impl<'a> FirstCommand<'a> {
    pub fn of(script: &'a str) -> Self {
        let mut words = Vec::new();
        let mut rest = script.trim_start();
        loop {
            let from_word = rest.trim_start_matches([' ', '\t']);
            let (word, after_word) = from_word.split_at(word_length(from_word));
            let is_whole = after_word.is_empty() || after_word.starts_with(WORD_ENDINGS);
            if !is_whole || !is_plain(word) {
                return Self { words, rest };
            }
            words.push(word.into());
            rest = after_word;
        }
    }
}

/// A word ends at the first space or operator that is outside quotes.
fn word_length(text: &str) -> usize {
    let mut open_quote = None;
    for (index, letter) in text.char_indices() {
        if let Some(quote) = open_quote {
            if letter == quote {
                open_quote = None;
            }
        } else if matches!(letter, '"' | '\'') {
            open_quote = Some(letter);
        } else if letter.is_whitespace() || OPERATORS.contains(letter) {
            return index;
        }
    }
    text.len()
}

fn is_plain(word: &str) -> bool {
    // The sweep would run it a second time.
    let runs_a_command = word.contains('`') || word.contains("$(");
    // We do not follow what these mean.
    let is_comment_or_escaped = word.starts_with('#') || word.contains('\\');
    !word.is_empty() && !runs_a_command && !is_comment_or_escaped
}
