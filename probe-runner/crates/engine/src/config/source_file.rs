//! A mistake is shown with its line and key, and never with a value, since any value may be a secret.

use std::cell::OnceCell;
use std::path::Path;

use super::cause::looks_like_key;
use super::mistake::Mistake;

/// This is the file as it was written.
pub struct SourceFile<'a> {
    path: &'a Path,
    pub text: &'a str,
    /// These are found once, since a file may have thousands of mistakes, and most have none.
    line_starts: OnceCell<Vec<usize>>,
}

struct NumberedLine<'a> {
    number: usize,
    text: &'a str,
}

impl<'a> SourceFile<'a> {
    pub fn new(path: &'a Path, text: &'a str) -> Self {
        Self {
            path,
            text,
            line_starts: OnceCell::new(),
        }
    }

    /// The first line gives the place and the cause, and the second quotes the file.
    pub fn describe(&self, mistake: &Mistake) -> String {
        let path = self.path.display();
        let cause = &mistake.cause;
        let Some(start) = mistake.start else {
            return format!("{path}: {cause}");
        };
        let NumberedLine { number, text } = self.line_at(start);
        let quoted = without_value(text.trim());
        format!("{path}, line {number}: {cause}\n  {number} | {quoted}")
    }

    fn line_at(&self, offset: usize) -> NumberedLine<'a> {
        let starts = self.line_starts.get_or_init(|| line_starts(self.text));
        let number = starts.partition_point(|start| *start <= offset);
        let rest = &self.text[starts[number - 1]..];
        NumberedLine {
            number,
            text: rest.lines().next().unwrap_or_default(),
        }
    }
}

fn line_starts(text: &str) -> Vec<usize> {
    let mut starts = vec![0];
    starts.extend(text.match_indices('\n').map(|(newline, _)| newline + 1));
    starts
}

fn without_value(line: &str) -> String {
    if let Some(header) = plain_header(line) {
        return header;
    }
    match key_with_separator(line) {
        Some(key) => format!("{key} …"),
        None => "…".to_owned(),
    }
}

fn plain_header(line: &str) -> Option<String> {
    if !line.starts_with('[') {
        return None;
    }
    let header = line.split_inclusive(']').next()?;
    if !looks_like_key(header.trim_matches(['[', ']'])) {
        return None;
    }
    let second_bracket = if line.starts_with("[[") { "]" } else { "" };
    Some(format!("{header}{second_bracket}"))
}

fn key_with_separator(line: &str) -> Option<&str> {
    let separator = line.find(['=', ':'])?;
    let key = line[..separator].trim();
    let value = &line[separator + 1..];
    // A pasted token may end in `=`, and an address has a `:`.
    let has_value = !value.trim_matches('=').is_empty() && !value.starts_with("//");
    (has_value && looks_like_key(key)).then_some(&line[..=separator])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_line_is_quoted_without_its_value() {
        for (line, quoted) in [
            ("[probes.api] # hunter2", "[probes.api]"),
            ("[[notify]]", "[[notify]]"),
            ("[\"Bearer hunter2\"]", "…"),
            ("token = \"hunter2\"", "token = …"),
            ("token: hunter2", "token: …"),
            ("aHVudGVyMg==", "…"),
            ("https://example.com/hunter2", "…"),
            ("hunter2", "…"),
        ] {
            assert_eq!(without_value(line), quoted);
        }
    }
}
