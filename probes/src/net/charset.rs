//! A body as UTF-8, from the charset that it declares.

use encoding_rs::{Decoder, Encoding, UTF_8};
use hyper::header::{CONTENT_TYPE, HeaderMap};

/// How far into a page a browser looks for its declaration.
const DECLARATION_BYTES: usize = 1024;
const BYTE_ORDER_MARK_BYTES: usize = 3;

/// What a reply's headers say about its text.
pub struct ContentType {
    charset: Option<String>,
    is_markup: bool,
}

impl ContentType {
    pub fn of(headers: &HeaderMap) -> Self {
        let value = headers
            .get(CONTENT_TYPE)
            .map(|value| String::from_utf8_lossy(value.as_bytes()).to_lowercase());
        let value = value.unwrap_or_default();
        let is_markup = value.is_empty() || value.contains("html") || value.contains("xml");
        Self {
            charset: attribute(&value, "charset"),
            is_markup,
        }
    }

    /// How much of the body `transcoder` needs to see.
    pub fn opening_bytes(&self) -> usize {
        if self.is_markup && self.charset.is_none() {
            DECLARATION_BYTES
        } else {
            BYTE_ORDER_MARK_BYTES
        }
    }

    /// A byte-order mark comes before the header, and the header before the page's own declaration.
    /// The error is the name of a charset that we do not know.
    pub fn transcoder(&self, opening: &[u8]) -> Result<Transcoder, String> {
        let named = |label: String| encoding_named(&label).ok_or(label);
        let encoding = if let Some((encoding, _)) = Encoding::for_bom(opening) {
            encoding
        } else if let Some(label) = self.charset.clone() {
            named(label)?
        } else if let Some(label) = declared_in(opening).filter(|_| self.is_markup) {
            // A declaration that could be read as ASCII is not in UTF-16, whatever it says.
            named(label)?.output_encoding()
        } else {
            UTF_8
        };
        Ok(Transcoder::from(encoding))
    }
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
    pub fn convert(&mut self, bytes: &[u8], is_last: bool) -> Vec<u8> {
        let room = self
            .decoder
            .max_utf8_buffer_length(bytes.len())
            .expect("a chunk is far smaller than memory");
        let mut text = String::with_capacity(room);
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

    /// The charset's name, if some of the body was not valid in it.
    pub fn malformed_as(&self) -> Option<&'static str> {
        self.has_malformed_bytes
            .then(|| self.decoder.encoding().name())
    }
}

/// Servers also send the names that Python, Java and MySQL use.
fn encoding_named(label: &str) -> Option<&'static Encoding> {
    let label = match label.replace(['-', '_'], "").as_str() {
        "utf8" | "utf8sig" | "utf8mb3" | "utf8mb4" | "binary" => "utf-8",
        "latin1" => "latin1",
        "cp936" | "ms936" => "gbk",
        "cp932" => "shift_jis",
        "cp949" | "ms949" => "euc-kr",
        "cp950" | "ms950" => "big5",
        _ => label,
    };
    Encoding::for_label_no_replacement(label.as_bytes())
}

/// The charset in an XML declaration or a `<meta>` tag.
fn declared_in(opening: &[u8]) -> Option<String> {
    let opening =
        String::from_utf8_lossy(&opening[..opening.len().min(DECLARATION_BYTES)]).to_lowercase();
    let mut pieces = opening.split("<!--");
    let mut uncommented = pieces.next()?.to_owned();
    uncommented.extend(
        pieces
            .filter_map(|piece| piece.split_once("-->"))
            .map(|(_, after)| after),
    );
    uncommented
        .split('<')
        .filter_map(|tag| tag.split_once('>'))
        .find_map(|(tag, _)| match tag.split_whitespace().next()? {
            "?xml" => attribute(tag, "encoding"),
            "meta" => attribute(tag, "charset"),
            _ => None,
        })
}

fn attribute(text: &str, name: &str) -> Option<String> {
    let (_, after_name) = text.split_once(name)?;
    let value = after_name
        .trim_start()
        .strip_prefix('=')?
        .trim_start_matches([' ', '"', '\'']);
    let value = value.split([' ', '"', '\'', ';', ',', '/']).next()?;
    (!value.is_empty()).then(|| value.to_owned())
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
            let converted: Vec<u8> = bytes.chunks(chunk).flat_map(|bytes| transcoder.convert(bytes, false)).collect();
            prop_assert_eq!(converted, page.as_bytes());
        }
    }
}
