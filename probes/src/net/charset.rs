//! A body is converted to UTF-8 from the charset that it declares.

use encoding_rs::{Decoder, Encoding, UTF_8};
use hyper::header::{CONTENT_TYPE, HeaderMap};

/// A browser looks this far into a page for its declaration.
const DECLARATION_BYTES: usize = 1024;
const BYTE_ORDER_MARK_BYTES: usize = 3;

#[derive(Debug, thiserror::Error)]
#[error("the body's charset `{0}` is not one that we know")]
pub struct UnknownCharset(String);

/// This is what a reply's headers say about its text.
pub struct ContentType {
    charset: Option<String>,
    is_markup: bool,
}

impl ContentType {
    pub fn of(headers: &HeaderMap) -> Self {
        let value = match headers.get(CONTENT_TYPE) {
            Some(value) => String::from_utf8_lossy(value.as_bytes()).to_lowercase(),
            None => String::new(),
        };
        let is_markup = value.is_empty() || value.contains("html") || value.contains("xml");
        Self {
            charset: attribute(&value, "charset"),
            is_markup,
        }
    }

    /// Says how much of the body `transcoder` needs to see.
    pub fn opening_bytes(&self) -> usize {
        if self.is_markup && self.charset.is_none() {
            DECLARATION_BYTES
        } else {
            BYTE_ORDER_MARK_BYTES
        }
    }

    pub fn transcoder(&self, opening: &[u8]) -> Result<Transcoder, UnknownCharset> {
        self.encoding(opening).map(Transcoder::from)
    }

    /// A byte-order mark comes before the header, and the header before the page's own declaration.
    fn encoding(&self, opening: &[u8]) -> Result<&'static Encoding, UnknownCharset> {
        if let Some((encoding, _)) = Encoding::for_bom(opening) {
            return Ok(encoding);
        }
        if let Some(label) = &self.charset {
            return encoding_named(label);
        }
        if self.is_markup
            && let Some(label) = declared_in(opening)
        {
            // A declaration that could be read as ASCII is not in UTF-16, whatever it says.
            return Ok(encoding_named(&label)?.output_encoding());
        }
        Ok(UTF_8)
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Input {
    Continues,
    Ends,
}

pub struct Transcoder {
    decoder: Decoder,
    has_malformed_bytes: bool,
    has_nul: bool,
}

impl From<&'static Encoding> for Transcoder {
    fn from(encoding: &'static Encoding) -> Self {
        Self {
            decoder: encoding.new_decoder_with_bom_removal(),
            has_malformed_bytes: false,
            has_nul: false,
        }
    }
}

impl Default for Transcoder {
    fn default() -> Self {
        Self::from(UTF_8)
    }
}

impl Transcoder {
    pub fn convert(&mut self, bytes: &[u8]) -> Vec<u8> {
        self.decode(bytes, Input::Continues)
    }

    /// Gives up what was held for a character that the body did not complete.
    pub fn finish(&mut self) -> Vec<u8> {
        self.decode(&[], Input::Ends)
    }

    fn decode(&mut self, bytes: &[u8], input: Input) -> Vec<u8> {
        let room = self
            .decoder
            .max_utf8_buffer_length(bytes.len())
            .expect("a chunk is far smaller than memory");
        let mut text = String::with_capacity(room);
        let is_last = input == Input::Ends;
        let (_, _, is_malformed) = self.decoder.decode_to_string(bytes, &mut text, is_last);
        self.has_malformed_bytes |= is_malformed;
        self.has_nul |= text.contains('\0');
        // A binary body stays as it is, so that a pattern can still look for its bytes.
        if self.has_malformed_bytes && self.decoder.encoding() == UTF_8 {
            bytes.to_vec()
        } else {
            text.into_bytes()
        }
    }

    pub fn has_nul(&self) -> bool {
        self.has_nul
    }

    /// Names the charset, if some of the body was not valid in it.
    pub fn malformed_as(&self) -> Option<&'static str> {
        self.has_malformed_bytes
            .then(|| self.decoder.encoding().name())
    }
}

/// Servers also send the names that Python, Java and MySQL use.
fn encoding_named(label: &str) -> Result<&'static Encoding, UnknownCharset> {
    let standard_label = match label.replace(['-', '_'], "").as_str() {
        "utf8" | "utf8sig" | "utf8mb3" | "utf8mb4" | "binary" => "utf-8",
        "latin1" => "latin1",
        "cp936" | "ms936" => "gbk",
        "cp932" => "shift_jis",
        "cp949" | "ms949" => "euc-kr",
        "cp950" | "ms950" => "big5",
        _ => label,
    };
    Encoding::for_label_no_replacement(standard_label.as_bytes())
        .ok_or_else(|| UnknownCharset(label.to_owned()))
}

/// Finds the charset in an XML declaration or a `<meta>` tag.
fn declared_in(opening: &[u8]) -> Option<String> {
    let opening = &opening[..opening.len().min(DECLARATION_BYTES)];
    let markup = String::from_utf8_lossy(opening).to_lowercase();
    without_comments(&markup)
        .split('<')
        .filter_map(|piece| piece.split_once('>'))
        .find_map(|(tag, _)| declared_by(tag))
}

fn without_comments(markup: &str) -> String {
    let mut pieces = markup.split("<!--");
    let mut kept = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        if let Some((_, after_comment)) = piece.split_once("-->") {
            kept.push_str(after_comment);
        }
    }
    kept
}

fn declared_by(tag: &str) -> Option<String> {
    match tag.split_whitespace().next()? {
        "?xml" => attribute(tag, "encoding"),
        "meta" => attribute(tag, "charset"),
        _ => None,
    }
}

fn attribute(text: &str, name: &str) -> Option<String> {
    let (_, after_name) = text.split_once(name)?;
    let value = after_name
        .trim_start()
        .strip_prefix('=')?
        .trim_start_matches([' ', '"', '\'']);
    let value = value.split([' ', '"', '\'', ';', ',', '/']).next()?;
    if value.is_empty() {
        return None;
    }
    Some(value.to_owned())
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig::with_cases(128))]

        #[test]
        fn text_comes_back_from_any_charset_in_any_chunks(
            text in "[a-z 日本中]{0,40}",
            label in prop::sample::select(vec!["utf-8", "GBK", "Shift_JIS", "big5", "euc-kr"]),
            declaration in prop::sample::select(vec![
                "<meta charset=@>",
                "<META http-equiv='Content-Type' content='text/html; charset=@'/>",
                "<?xml version=\"1.0\" encoding=\"@\"?>",
            ]),
            chunk in 1..9usize,
        ) {
            let page = declaration.replace('@', label) + &text;
            let (bytes, ..) = Encoding::for_label(label.as_bytes()).unwrap().encode(&page);
            let mut transcoder = ContentType::of(&HeaderMap::new()).transcoder(&bytes).unwrap();
            let mut converted = Vec::new();
            for piece in bytes.chunks(chunk) {
                converted.extend(transcoder.convert(piece));
            }
            prop_assert_eq!(converted, page.as_bytes());
        }
    }
}
