//! A reply's body is read with its compression undone.

use std::io;

use async_compression::tokio::bufread::{BrotliDecoder, GzipDecoder, ZlibDecoder, ZstdDecoder};
use futures_util::stream::BoxStream;
use futures_util::{StreamExt, TryStreamExt};
use http_body_util::BodyExt;
use hyper::body::{Body as _, Bytes, Incoming};
use hyper::header::{CONTENT_ENCODING, HeaderMap, TRANSFER_ENCODING};
use model::finding::Failure;
use model::reason::Reason;
use tokio::io::AsyncRead;
use tokio_util::io::{ReaderStream, StreamReader};

use super::connection::broken;

/// Each decoder holds a window of its own, so a reply may not stack them without end.
const MOST_CODINGS: usize = 4;
/// Servers write all of these when they compress nothing.
const PLAIN_CODINGS: [&str; 10] = [
    "",
    "identity",
    "chunked",
    "aws-chunked",
    "none",
    "binary",
    "7bit",
    "8bit",
    "utf-8",
    "utf8",
];
const DECODED_CHUNK: usize = 64 << 10;

type Chunks = BoxStream<'static, io::Result<Bytes>>;

pub struct Body {
    chunks: Chunks,
    unknown_coding: Option<String>,
}

impl Body {
    /// We ask for no compression, but caches and object stores send it all the same.
    pub(super) fn new(headers: &HeaderMap, body: Incoming) -> Self {
        // The reply to HEAD names a coding, and has nothing to decode.
        let codings = if body.is_end_stream() {
            Vec::new()
        } else {
            codings(headers)
        };
        let chunks = body
            .into_data_stream()
            .map_err(io::Error::other)
            .fuse()
            .boxed();
        Self::decoding(chunks, codings)
    }

    fn decoding(mut chunks: Chunks, codings: Vec<String>) -> Self {
        if codings.len() > MOST_CODINGS {
            return Self {
                chunks,
                unknown_coding: Some(codings.join(", ")),
            };
        }
        for name in codings.into_iter().rev() {
            let Some(compression) = Compression::named(&name) else {
                return Self {
                    chunks,
                    unknown_coding: Some(name),
                };
            };
            chunks = compression.undo(chunks);
        }
        Self {
            chunks,
            unknown_coding: None,
        }
    }

    /// Names the coding that the chunks still have, if it is one that we cannot undo.
    pub fn unknown_coding(&self) -> Option<&str> {
        self.unknown_coding.as_deref()
    }

    /// Returns `None` at the body's proper end. Damaged compression is `protocol`.
    pub async fn next_chunk(&mut self) -> Result<Option<Bytes>, Failure> {
        self.chunks.try_next().await.map_err(unreadable)
    }
}

fn unreadable(error: io::Error) -> Failure {
    match error.downcast::<hyper::Error>() {
        Ok(error) => broken(&error),
        Err(error) => {
            let summary = format!("the body cannot be decompressed: {error}");
            Failure::new(Reason::Protocol, summary)
        }
    }
}

/// Lists the codings in the order in which the server applied them.
fn codings(headers: &HeaderMap) -> Vec<String> {
    let of_content = headers.get_all(CONTENT_ENCODING);
    let of_transfer = headers.get_all(TRANSFER_ENCODING);
    let mut codings = Vec::new();
    for header in of_content.iter().chain(of_transfer) {
        for coding in String::from_utf8_lossy(header.as_bytes()).split(',') {
            let coding = coding.trim().to_ascii_lowercase();
            if !PLAIN_CODINGS.contains(&coding.as_str()) {
                codings.push(coding);
            }
        }
    }
    codings
}

#[derive(Clone, Copy)]
enum Compression {
    Gzip,
    Zstd,
    Deflate,
    Brotli,
}

impl Compression {
    fn named(coding: &str) -> Option<Self> {
        match coding {
            "gzip" | "x-gzip" => Some(Self::Gzip),
            "zstd" => Some(Self::Zstd),
            "deflate" => Some(Self::Deflate),
            "br" => Some(Self::Brotli),
            _ => None,
        }
    }

    fn undo(self, chunks: Chunks) -> Chunks {
        let compressed = StreamReader::new(chunks);
        match self {
            Self::Gzip => {
                let mut decoder = GzipDecoder::new(compressed);
                decoder.multiple_members(true);
                chunks_of(decoder)
            }
            Self::Zstd => {
                let mut decoder = ZstdDecoder::new(compressed);
                decoder.multiple_members(true);
                chunks_of(decoder)
            }
            Self::Deflate => chunks_of(ZlibDecoder::new(compressed)),
            Self::Brotli => chunks_of(BrotliDecoder::new(compressed)),
        }
    }
}

fn chunks_of(decoder: impl AsyncRead + Send + 'static) -> Chunks {
    ReaderStream::with_capacity(decoder, DECODED_CHUNK).boxed()
}
