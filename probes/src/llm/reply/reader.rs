//! The body of a successful reply is read from bytes, however they are chunked.

use model::finding::Failure;
use model::provider::Api;
use model::reason::Reason;

use super::event_stream::EventStream;
use super::gathered::Reply;
use super::limits::{LARGEST_STREAM, check_size, not_a_reply};
use super::wire::{Gatherer, Piece};
use crate::llm::provider_error::ReplyError;
use crate::llm::sse::{self, BYTE_ORDER_MARK};

/// Servers ignore `stream` and mislabel their content, so the first byte decides how a body is read.
enum Framing {
    /// Nothing has come but white space, or a byte-order mark or the start of one.
    Unknown {
        opening: Vec<u8>,
        received: usize,
    },
    Document(Vec<u8>),
    Stream(EventStream),
}

pub struct ReplyReader<W> {
    gatherer: Gatherer<W>,
    framing: Framing,
}

impl<W: FnMut(Piece)> ReplyReader<W> {
    /// `watch` sees each JSON value, and never a comment that only keeps a stream alive.
    pub fn new(api: Api, watch: W) -> Self {
        Self {
            gatherer: Gatherer::new(api, watch),
            framing: Framing::Unknown {
                opening: Vec::new(),
                received: 0,
            },
        }
    }

    /// Lets the reply be as large as a stream may be, since real work may bring images.
    pub fn allow_large_reply(&mut self) {
        self.gatherer.largest_reply = LARGEST_STREAM;
    }

    /// This is for a stream that is passed on as it is. Other parsers accept half a surrogate pair, or `-Infinity`.
    pub fn tolerate_odd_events(&mut self) {
        self.gatherer.tolerates_odd_events = true;
    }

    pub fn is_stream(&self) -> bool {
        matches!(self.framing, Framing::Stream(_))
    }

    pub fn reply(&self) -> &Reply {
        &self.gatherer.reply
    }

    /// What came before an error is in the reply too.
    pub fn into_reply(self) -> Reply {
        self.gatherer.reply
    }

    pub fn feed(&mut self, chunk: &[u8]) -> Result<(), ReplyError> {
        match &mut self.framing {
            Framing::Unknown { opening, received } => {
                *received += chunk.len();
                check_size(*received, LARGEST_STREAM)?;
                opening.extend_from_slice(chunk.trim_ascii_start());
                if BYTE_ORDER_MARK.starts_with(opening) {
                    return Ok(());
                }
                let opening = std::mem::take(opening);
                self.begin(&opening)
            }
            Framing::Document(bytes) => {
                bytes.extend_from_slice(chunk);
                Ok(check_size(bytes.len(), self.gatherer.largest_reply)?)
            }
            Framing::Stream(stream) => stream.feed(chunk, &mut self.gatherer),
        }
    }

    /// Says whether the reply is a complete answer. `connection` is an error if it broke before the body's end.
    pub fn finish(&mut self, connection: Result<(), Failure>) -> Result<(), ReplyError> {
        match &mut self.framing {
            Framing::Unknown { .. } => {
                connection?;
                return Err(Failure::new(Reason::Empty, "HTTP 200 with an empty body").into());
            }
            Framing::Document(bytes) => {
                connection?;
                absorb_document(bytes, &mut self.gatherer)?;
            }
            Framing::Stream(stream) => stream.finish(connection, &mut self.gatherer)?,
        }
        self.reply().check()
    }

    fn begin(&mut self, opening: &[u8]) -> Result<(), ReplyError> {
        let opening = opening.strip_prefix(BYTE_ORDER_MARK).unwrap_or(opening);
        self.framing = if sse::could_open_stream(opening) {
            Framing::Stream(EventStream::default())
        } else {
            Framing::Document(Vec::new())
        };
        self.feed(opening)
    }
}

fn absorb_document(
    bytes: &[u8],
    gatherer: &mut Gatherer<impl FnMut(Piece)>,
) -> Result<(), ReplyError> {
    let value = match serde_json::from_slice(bytes) {
        Ok(value) => value,
        Err(error) if error.is_eof() => {
            let summary = "the reply ends in the middle of its JSON";
            return Err(Failure::new(Reason::Cut, summary).into());
        }
        Err(_) => return Err(not_a_reply(bytes).into()),
    };
    gatherer.absorb(&value, b"")?;
    if !gatherer.reply.is_recognised {
        return Err(not_a_reply(bytes).into());
    }
    gatherer.reply.is_terminated = true;
    Ok(())
}
