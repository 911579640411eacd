//! Connection strings, forms and command lines hold secrets as `name=value`.

use super::names;
use crate::text::cut;

const LONGEST_VALUE: usize = 4096;

pub fn secrets_in(text: &str) -> Vec<&str> {
    let mut secrets = Vec::new();
    for (equals, _) in text.match_indices('=') {
        let left = &text[..equals];
        let mut right = &text[equals + 1..];
        // A space after the sign ends an empty value, unless there is one before it too.
        if left.ends_with(' ') {
            right = right.trim_start_matches(' ');
        }
        let name = name_ending(left.trim_end_matches(' '));
        let values = values_starting(cut::first_bytes(right, LONGEST_VALUE));
        secrets.extend(
            values
                .into_iter()
                .filter(|value| names::is_secret(name, value)),
        );
    }
    secrets
}

fn name_ending(text: &str) -> &str {
    let is_in_name = |letter: char| letter.is_ascii_alphanumeric() || matches!(letter, '_' | '-');
    let before_name = text.trim_end_matches(is_in_name);
    &text[before_name.len()..]
}

/// Where a value that is not quoted could end at a space or at a `;`, it is given both ways.
fn values_starting(text: &str) -> Vec<&str> {
    if let Some(value) = quoted(text) {
        return vec![value];
    }
    let first_end = text
        .find([' ', '\n', '&', ';', '"', '\''])
        .unwrap_or(text.len());
    let mut values = vec![&text[..first_end]];
    if let Some((value, _)) = text.split_once(';') {
        values.push(value);
    }
    values
}

fn quoted(text: &str) -> Option<&str> {
    let closing = match text.chars().next()? {
        quote @ ('"' | '\'') => quote,
        '{' => '}',
        _ => return None,
    };
    let (value, _) = text[1..].split_once(closing)?;
    Some(value)
}
