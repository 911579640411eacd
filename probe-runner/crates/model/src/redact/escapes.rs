//! Text with its escapes undone. Servers and programs echo a secret in too many spellings to list them.

/// Bytes, each with the place in the original text that it came from.
pub struct Unescaped {
    pub bytes: Vec<u8>,
    /// One for each byte, and one for the end.
    pub origins: Vec<usize>,
}

/// Undoes one layer of URL, HTML, JSON, Python and shell escapes. `None` if there are none.
pub fn undo(text: &[u8]) -> Option<Unescaped> {
    let mut position = 0;
    (0..text.len()).find(|start| escape_at(&text[*start..]).is_some())?;
    let mut unescaped = Unescaped {
        bytes: Vec::with_capacity(text.len()),
        origins: Vec::with_capacity(text.len()),
    };
    while position < text.len() {
        let (meaning, length) =
            escape_at(&text[position..]).unwrap_or((Meaning::Byte(text[position]), 1));
        match meaning {
            Meaning::Byte(byte) => unescaped.bytes.push(byte),
            Meaning::Letter(letter) => unescaped
                .bytes
                .extend(letter.encode_utf8(&mut [0; 4]).bytes()),
        }
        unescaped.origins.resize(unescaped.bytes.len(), position);
        position += length;
    }
    unescaped.origins.push(text.len());
    Some(unescaped)
}

enum Meaning {
    Byte(u8),
    Letter(char),
}

/// The escape that `text` starts with, and its length.
fn escape_at(text: &[u8]) -> Option<(Meaning, usize)> {
    match text {
        [b'+', ..] => Some((Meaning::Byte(b' '), 1)),
        [b'%', digits @ ..] => Some((Meaning::Byte(number(digits.get(..2)?, 16)? as u8), 3)),
        [b'&', ..] => entity(text),
        [b'\'', b'\\', b'\'', b'\'', ..] => Some((Meaning::Byte(b'\''), 4)),
        [b'\'', b'"', b'\'', b'"', b'\'', ..] => Some((Meaning::Byte(b'\''), 5)),
        [b'\\', b'0'..=b'3', ..] => Some((Meaning::Byte(number(text.get(1..4)?, 8)? as u8), 4)),
        [b'\\', b'x', digits @ ..] => Some((Meaning::Byte(number(digits.get(..2)?, 16)? as u8), 4)),
        [b'\\', b'u', ..] => utf16(text),
        [b'\\', b'n', ..] => Some((Meaning::Byte(b'\n'), 2)),
        [b'\\', b'r', ..] => Some((Meaning::Byte(b'\r'), 2)),
        [b'\\', b't', ..] => Some((Meaning::Byte(b'\t'), 2)),
        [b'\\', quoted, ..] if quoted.is_ascii_punctuation() || *quoted == b' ' => {
            Some((Meaning::Byte(*quoted), 2))
        }
        _ => None,
    }
}

fn entity(text: &[u8]) -> Option<(Meaning, usize)> {
    let end = text
        .iter()
        .take("&#x10ffff;".len())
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
    Some((Meaning::Letter(letter), end + 1))
}

/// A letter outside the basic plane takes two escapes.
fn utf16(text: &[u8]) -> Option<(Meaning, usize)> {
    let units = text
        .chunks_exact(6)
        .map_while(|escape| number(escape.strip_prefix(b"\\u")?, 16));
    let letter = char::decode_utf16(units.map(|unit| unit as u16))
        .next()?
        .ok()?;
    Some((Meaning::Letter(letter), 6 * letter.len_utf16()))
}

fn number(digits: &[u8], radix: u32) -> Option<u32> {
    u32::from_str_radix(
        str::from_utf8(digits)
            .ok()
            .filter(|digits| !digits.starts_with('+'))?,
        radix,
    )
    .ok()
}
