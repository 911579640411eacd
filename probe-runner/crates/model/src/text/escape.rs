//! Text from outside stays text in a terminal and in a shell.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::Regex;

/// Makes control characters visible, so that text cannot move the cursor, start a line or reorder what follows.
pub fn plain(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for letter in text.chars() {
        if letter == '\t' {
            shown.push_str("    ");
        } else if disturbs_layout(letter) {
            shown.extend(letter.escape_unicode());
        } else if letter.is_control() {
            shown.extend(letter.escape_default());
        } else {
            shown.push(letter);
        }
    }
    shown
}

/// These separate lines, change the direction of writing, or are not allowed in XML.
fn disturbs_layout(letter: char) -> bool {
    matches!(letter, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{fffe}' | '\u{ffff}')
}

pub fn without_colours(text: &str) -> Cow<'_, str> {
    static SEQUENCE: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"\x1b\[[0-9;?]*[A-Za-z]").expect("the pattern is valid"));
    if text.contains('\x1b') {
        SEQUENCE.replace_all(text, "")
    } else {
        Cow::Borrowed(text)
    }
}

pub fn plain_lines(text: &str) -> String {
    text.lines().map(plain).collect::<Vec<_>>().join("\n")
}

pub fn shell_line<'a>(words: impl IntoIterator<Item = &'a str>) -> String {
    shlex::try_join(words).unwrap_or_else(|_| "(a command that holds a NUL)".to_owned())
}
