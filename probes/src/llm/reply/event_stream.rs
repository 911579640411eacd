//! A streamed reply is read event by event.

use model::finding::Failure;
use serde_json::Value;

use super::limits::{LARGEST_STREAM, check_size, not_a_reply};
use super::wire::{Gatherer, Piece};
use crate::llm::provider_error::ReplyError;
use crate::llm::sse::{Event, Parser};

#[derive(Clone, Copy, PartialEq)]
enum Wholeness {
    Whole,
    /// The end of the connection may have cut the event short.
    PerhapsCut,
}

#[derive(Default)]
pub struct EventStream {
    parser: Parser,
    received: usize,
    /// The first event that is no keep-alive is quoted, should the stream prove to be no model's.
    sample: Option<Vec<u8>>,
}

impl EventStream {
    pub fn feed(
        &mut self,
        bytes: &[u8],
        gatherer: &mut Gatherer<impl FnMut(Piece)>,
    ) -> Result<(), ReplyError> {
        self.received += bytes.len();
        let events = self.parser.feed(bytes);
        self.absorb_events(events, Wholeness::Whole, gatherer)?;
        if !gatherer.reply.is_terminated {
            check_size(self.received, LARGEST_STREAM)?;
            check_size(self.parser.pending(), gatherer.largest_reply)?;
            check_size(gatherer.reply.size(), gatherer.largest_reply)?;
        }
        Ok(())
    }

    /// A connection that breaks after the provider has finished does no harm.
    pub fn finish(
        &mut self,
        connection: Result<(), Failure>,
        gatherer: &mut Gatherer<impl FnMut(Piece)>,
    ) -> Result<(), ReplyError> {
        let events = self.parser.finish();
        self.absorb_events(events, Wholeness::PerhapsCut, gatherer)?;
        let reply = &gatherer.reply;
        if !reply.has_ended() {
            connection?;
        }
        let is_from_a_model = reply.is_recognised || reply.has_output();
        if !is_from_a_model && let Some(sample) = &self.sample {
            return Err(not_a_reply(sample).into());
        }
        Ok(())
    }

    fn absorb_events(
        &mut self,
        events: Vec<Event>,
        wholeness: Wholeness,
        gatherer: &mut Gatherer<impl FnMut(Piece)>,
    ) -> Result<(), ReplyError> {
        for event in events {
            if gatherer.reply.is_terminated {
                break;
            }
            absorb_event(&event, wholeness, gatherer)?;
            if self.sample.is_none() && !gatherer.reply.is_terminated && !is_keep_alive(&event) {
                self.sample = Some(event.data);
            }
        }
        Ok(())
    }
}

/// An event usually holds one value. It holds more when a server leaves out the blank line between events.
fn absorb_event(
    event: &Event,
    wholeness: Wholeness,
    gatherer: &mut Gatherer<impl FnMut(Piece)>,
) -> Result<(), ReplyError> {
    let mut values = serde_json::Deserializer::from_slice(&event.data).into_iter::<Value>();
    loop {
        let unread = event.data[values.byte_offset()..].trim_ascii_start();
        if unread.starts_with(b"[DONE]") {
            gatherer.reply.is_terminated = true;
            return Ok(());
        }
        match values.next() {
            Some(Ok(value)) => gatherer.absorb(&value, &event.name)?,
            Some(Err(_)) => return absorb_text(event, wholeness, gatherer),
            None => return Ok(()),
        }
    }
}

/// Takes in an event that is not JSON.
fn absorb_text(
    event: &Event,
    wholeness: Wholeness,
    gatherer: &mut Gatherer<impl FnMut(Piece)>,
) -> Result<(), ReplyError> {
    if event.name == b"error" {
        let words = Value::from(String::from_utf8_lossy(&event.data));
        return gatherer.absorb(&words, &event.name);
    }
    let follows_the_answer = gatherer.reply.finish_reason.is_some();
    if wholeness == Wholeness::PerhapsCut || is_keep_alive(event) || follows_the_answer {
        return Ok(());
    }
    let is_like_an_object =
        event.data.starts_with(b"{") && event.data.trim_ascii_end().ends_with(b"}");
    if gatherer.tolerates_odd_events && is_like_an_object {
        gatherer.reply.unkept_pieces += 1;
        return Ok(());
    }
    Err(not_a_reply(&event.data).into())
}

/// A bare word in place of JSON is a keep-alive too.
fn is_keep_alive(event: &Event) -> bool {
    let is_in_word = |byte: &u8| byte.is_ascii_alphabetic() || b" -_".contains(byte);
    event.name == b"ping" || event.data.iter().all(is_in_word)
}
