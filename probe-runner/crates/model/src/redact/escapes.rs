//! Servers and programs echo a secret in too many spellings to list them, so the escapes are undone instead.

use std::ops::Range;

/// A `\uXXXX` is this long.
const UTF16_ESCAPE: usize = 6;
const LONGEST_ENTITY: usize = "&#x10ffff;".len();

pub struct Unescaped {
    pub bytes: Vec<u8>,
    /// Each byte came from this place in the original text. One more entry stands for the end.
    origins: Vec<usize>,
}

impl Unescaped {
    /// Gives the part of the original text that `place` came from.
    pub fn origin_of(&self, place: Range<usize>) -> Range<usize> {
        self.origins[place.start]..self.origins[place.end]
    }

    fn push(&mut self, meaning: Meaning, origin: usize) {
        match meaning {
            Meaning::Byte(byte) => self.bytes.push(byte),
            Meaning::Letter(letter) => self.bytes.extend(letter.encode_utf8(&mut [0; 4]).bytes()),
        }
        self.origins.resize(self.bytes.len(), origin);
    }
}

/// Undoes one layer of URL, HTML, JSON, Python and shell escapes. It gives nothing if there are none.
pub fn undo(text: &[u8]) -> Option<Unescaped> {
    let has_escapes = (0..text.len()).any(|start| escape_at(&text[start..]).is_some());
    if !has_escapes {
        return None;
    }
    let mut unescaped = Unescaped {
        bytes: Vec::with_capacity(text.len()),
        origins: Vec::with_capacity(text.len()),
    };
    let mut position = 0;
    while position < text.len() {
        let spelling = escape_at(&text[position..]).unwrap_or(Spelling::of_byte(text[position], 1));
        unescaped.push(spelling.meaning, position);
        position += spelling.length;
    }
    unescaped.origins.push(text.len());
    Some(unescaped)
}

/// So many bytes of the text stand for one meaning.
struct Spelling {
    meaning: Meaning,
    length: usize,
}

#[derive(Clone, Copy)]
enum Meaning {
    Byte(u8),
    Letter(char),
}

impl Spelling {
    fn of_byte(byte: u8, length: usize) -> Self {
        let meaning = Meaning::Byte(byte);
        Self { meaning, length }
    }

    fn of_letter(letter: char, length: usize) -> Self {
        let meaning = Meaning::Letter(letter);
        Self { meaning, length }
    }
}

/// Reads the escape that `text` starts with.
fn escape_at(text: &[u8]) -> Option<Spelling> {
    match text {
        [b'+', ..] => Some(Spelling::of_byte(b' ', 1)),
        [b'%', ..] => numbered_byte(text, 1..3, 16),
        [b'&', ..] => entity(text),
        // A shell has two ways to put a quote inside quotes.
        [b'\'', b'\\', b'\'', b'\'', ..] => Some(Spelling::of_byte(b'\'', 4)),
        [b'\'', b'"', b'\'', b'"', b'\'', ..] => Some(Spelling::of_byte(b'\'', 5)),
        [b'\\', b'0'..=b'3', ..] => numbered_byte(text, 1..4, 8),
        [b'\\', b'x', ..] => numbered_byte(text, 2..4, 16),
        [b'\\', b'u', ..] => utf16(text),
        [b'\\', escaped, ..] => Some(Spelling::of_byte(after_backslash(*escaped)?, 2)),
        _ => None,
    }
}

fn after_backslash(escaped: u8) -> Option<u8> {
    match escaped {
        b'n' => Some(b'\n'),
        b'r' => Some(b'\r'),
        b't' => Some(b'\t'),
        b' ' => Some(b' '),
        other => other.is_ascii_punctuation().then_some(other),
    }
}

/// The escape ends with its digits.
fn numbered_byte(text: &[u8], digits: Range<usize>, radix: u32) -> Option<Spelling> {
    let length = digits.end;
    let byte = number(text.get(digits)?, radix)?;
    Some(Spelling::of_byte(byte as u8, length))
}

fn entity(text: &[u8]) -> Option<Spelling> {
    let end = text
        .iter()
        .take(LONGEST_ENTITY)
        .position(|byte| *byte == b';')?;
    let letter = match &text[1..end] {
        b"amp" => '&',
        b"lt" => '<',
        b"gt" => '>',
        b"quot" => '"',
        b"apos" => '\'',
        [b'#', b'x' | b'X', digits @ ..] => char::from_u32(number(digits, 16)?)?,
        [b'#', digits @ ..] => char::from_u32(number(digits, 10)?)?,
        _ => return None,
    };
    Some(Spelling::of_letter(letter, end + 1))
}

/// A letter outside the basic plane takes two escapes.
fn utf16(text: &[u8]) -> Option<Spelling> {
    let (escapes, _) = text.as_chunks::<UTF16_ESCAPE>();
    let units = escapes
        .iter()
        .map_while(|escape| number(escape.strip_prefix(b"\\u")?, 16))
        .map(|unit| unit as u16);
    let letter = char::decode_utf16(units).next()?.ok()?;
    Some(Spelling::of_letter(
        letter,
        UTF16_ESCAPE * letter.len_utf16(),
    ))
}

fn number(digits: &[u8], radix: u32) -> Option<u32> {
    // The library would accept a sign.
    if digits.starts_with(b"+") {
        return None;
    }
    u32::from_str_radix(str::from_utf8(digits).ok()?, radix).ok()
}
