//! Text is shortened between characters, never inside one.

use std::borrow::Cow;

/// Returns the start of `text`, up to `most` characters.
pub fn first_chars(text: &str, most: usize) -> &str {
    match text.char_indices().nth(most) {
        Some((end, _)) => &text[..end],
        None => text,
    }
}

/// Returns the start of `text`, up to `most` bytes.
pub fn first_bytes(text: &str, most: usize) -> &str {
    &text[..text.floor_char_boundary(most)]
}

/// Returns the end of `text`, up to `most` bytes.
pub fn last_bytes(text: &str, most: usize) -> &str {
    let start = text.len().saturating_sub(most);
    &text[text.ceil_char_boundary(start)..]
}

/// Keeps up to `most` characters, and adds `…` if that leaves any out.
pub fn chars_with_ellipsis(text: &str, most: usize) -> Cow<'_, str> {
    mark_if_shorter(first_chars(text, most), text)
}

/// Keeps up to `most` bytes, and adds `…` if that leaves any out.
pub fn bytes_with_ellipsis(text: &str, most: usize) -> Cow<'_, str> {
    mark_if_shorter(first_bytes(text, most), text)
}

fn mark_if_shorter<'a>(kept: &'a str, whole: &str) -> Cow<'a, str> {
    if kept.len() < whole.len() {
        Cow::Owned(format!("{kept}…"))
    } else {
        Cow::Borrowed(kept)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_cut_splits_a_character() {
        assert_eq!(first_chars("a汉字", 2), "a汉");
        assert_eq!(first_bytes("a汉字", 5), "a汉");
        assert_eq!(last_bytes("a汉字", 5), "字");
    }

    #[test]
    fn an_ellipsis_says_that_something_was_left_out() {
        assert_eq!(chars_with_ellipsis("a汉字", 2), "a汉…");
        assert_eq!(bytes_with_ellipsis("a汉字", 6), "a汉…");
    }

    #[test]
    fn text_that_fits_is_left_alone() {
        assert_eq!(chars_with_ellipsis("a汉字", 3), "a汉字");
        assert_eq!(bytes_with_ellipsis("a汉字", 7), "a汉字");
        assert_eq!(last_bytes("a汉字", usize::MAX), "a汉字");
    }
}
