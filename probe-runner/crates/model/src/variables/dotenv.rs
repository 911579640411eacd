//! A `.env` file has the grammar of python-dotenv, with which Hermes reads the same file.
//!
//! The Rust crates expand a bare `$A`, which corrupts keys, and quote the offending line in errors, which leaks them.

use std::collections::HashMap;

use super::reference::{self, Reference};

/// This bounds all expansions together, since each line can double a value.
const LONGEST_EXPANSION: usize = 4 << 20;

#[derive(Debug, thiserror::Error)]
pub enum SyntaxError {
    #[error("the quote on line {line} is never closed")]
    UnclosedQuote { line: usize },
    #[error("references up to line {line} expand to over 4 MiB")]
    TooLong { line: usize },
}

/// `look_up` gives a reference its value, from its name and from what an earlier line has assigned to that name.
pub fn parse(
    text: &str,
    look_up: impl Fn(&str, Option<String>) -> Option<String>,
) -> Result<HashMap<String, String>, SyntaxError> {
    let text = text.replace("\r\n", "\n").replace('\r', "\n");
    let mut reader = Reader {
        rest: &text,
        line: 1,
    };
    let mut values = HashMap::<String, String>::new();
    let mut expanded_length = 0;
    while let Some(assignment) = reader.next_assignment()? {
        let value = reference::expand(&assignment.value, |Reference { name, default, .. }| {
            let known = look_up(name, values.get(name).cloned());
            let value = known.unwrap_or_else(|| default.unwrap_or_default().to_owned());
            expanded_length += value.len();
            if expanded_length > LONGEST_EXPANSION {
                return Err(SyntaxError::TooLong {
                    line: assignment.line,
                });
            }
            Ok(value)
        })?;
        values.insert(assignment.name.to_owned(), value);
    }
    Ok(values)
}

struct Assignment<'a> {
    line: usize,
    name: &'a str,
    /// Its quotes are gone, but its references are still there.
    value: String,
}

struct Reader<'a> {
    rest: &'a str,
    /// `rest` starts on the line with this number.
    line: usize,
}

impl<'a> Reader<'a> {
    /// Comments, and lines with no `=`, are passed over.
    fn next_assignment(&mut self) -> Result<Option<Assignment<'a>>, SyntaxError> {
        while !self.rest.is_empty() {
            let assignment = self.read_assignment()?;
            self.skip_rest_of_line();
            if assignment.is_some() {
                return Ok(assignment);
            }
        }
        Ok(None)
    }

    fn read_assignment(&mut self) -> Result<Option<Assignment<'a>>, SyntaxError> {
        let line = self.line;
        let Some((left, right)) = self.rest_of_line().split_once('=') else {
            return Ok(None);
        };
        if left.trim_start().starts_with('#') {
            return Ok(None);
        }
        self.skip(left.len() + "=".len());
        let value = match right.trim_start().chars().next() {
            Some(quote @ ('"' | '\'')) => self
                .read_quoted(quote)
                .ok_or(SyntaxError::UnclosedQuote { line })?,
            _ => without_comment(right).trim().to_owned(),
        };
        Ok(Some(Assignment {
            line,
            name: name_in(left),
            value,
        }))
    }

    /// Reads from the next `quote` to the one that closes it, which may be lines later.
    fn read_quoted(&mut self, quote: char) -> Option<String> {
        let (_, quoted) = self.rest.split_once(quote)?;
        let (value, after) = unquote(quoted, quote)?;
        self.skip(self.rest.len() - after.len());
        Some(value)
    }

    fn rest_of_line(&self) -> &'a str {
        up_to(self.rest, "\n")
    }

    fn skip_rest_of_line(&mut self) {
        let with_newline = self.rest_of_line().len() + 1;
        self.skip(with_newline.min(self.rest.len()));
    }

    fn skip(&mut self, length: usize) {
        let (skipped, rest) = self.rest.split_at(length);
        self.line += skipped.matches('\n').count();
        self.rest = rest;
    }
}

/// The name may follow `export`, and may be quoted.
fn name_in(left: &str) -> &str {
    let last_word = left.split_whitespace().last().unwrap_or_default();
    last_word.trim_matches('\'')
}

/// A `#` starts a comment only after a space or a tab.
fn without_comment(value: &str) -> &str {
    up_to(up_to(value, " #"), "\t#")
}

fn up_to<'a>(text: &'a str, end: &str) -> &'a str {
    text.split_once(end).map_or(text, |(before, _)| before)
}

/// Gives the value up to the closing quote, and what follows it.
fn unquote(text: &str, quote: char) -> Option<(String, &str)> {
    let mut value = String::new();
    let mut letters = text.chars();
    loop {
        let letter = letters.next()?;
        if letter == quote {
            return Some((value, letters.as_str()));
        }
        if letter != '\\' {
            value.push(letter);
            continue;
        }
        let escaped = letters.next()?;
        match meaning_of_escape(escaped, quote) {
            Some(meaning) => value.push(meaning),
            None => value.extend(['\\', escaped]),
        }
    }
}

fn meaning_of_escape(escaped: char, quote: char) -> Option<char> {
    match (quote, escaped) {
        ('"', 'n') => Some('\n'),
        ('"', 't') => Some('\t'),
        ('"', '"') | ('\'', '\'') | (_, '\\') => Some(escaped),
        _ => None,
    }
}
