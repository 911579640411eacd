//! Each JSON value of a reply goes to the reader of its wire, unless it is an error.

use model::provider::Api;
use serde_json::Value;

use super::gathered::Reply;
use super::limits::LARGEST_REPLY;
use super::{chat, messages, responses};
use crate::llm::provider_error::{self, ReplyError};

/// This is one stream event, or a whole reply.
#[derive(Clone, Copy)]
pub struct Piece<'a> {
    pub value: &'a Value,
    /// This is the value's own `type`, or else the name of its event.
    pub event_type: &'a str,
    pub is_error: bool,
    /// This is the reply with the piece in it.
    pub reply: &'a Reply,
}

/// This gathers a reply value by value, and shows each to `watch`.
pub struct Gatherer<W> {
    pub reply: Reply,
    /// This holds for one event, one whole reply, or the text gathered from a stream.
    pub largest_reply: usize,
    /// Nobody needs what an event holds, so one that is not quite JSON only counts as output.
    pub tolerates_odd_events: bool,
    api: Api,
    watch: W,
}

impl<W: FnMut(Piece)> Gatherer<W> {
    pub fn new(api: Api, watch: W) -> Self {
        Self {
            reply: Reply::default(),
            largest_reply: LARGEST_REPLY,
            tolerates_odd_events: false,
            api,
            watch,
        }
    }

    /// Takes in one stream event, or a whole reply.
    pub fn absorb(&mut self, value: &Value, event_name: &[u8]) -> Result<(), ReplyError> {
        let event_type = match value["type"].as_str() {
            Some(event_type) => event_type,
            None => str::from_utf8(event_name).unwrap_or_default(),
        };
        let reply = &mut self.reply;
        let error = provider_error::inside_success(value, event_name);
        if error.is_some() {
            reply.note_id_and_model(value);
        } else {
            match self.api {
                Api::Chat => chat::absorb(reply, value),
                Api::Messages => messages::absorb(reply, event_type, value),
                Api::Responses => responses::absorb(reply, event_type, value),
            }
        }
        (self.watch)(Piece {
            value,
            event_type,
            is_error: error.is_some(),
            reply,
        });
        error.map_or(Ok(()), Err)
    }
}
